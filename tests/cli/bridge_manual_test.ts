// The examples of docs/bridge.md, as a reader would run them.
import assert from "node:assert/strict";
import { allowWatcher, stopWatcher, watcherOf } from "../support/bridge.ts";
import { homeTest, signIn } from "../support/cursor_home.ts";
import { until } from "../support/harness.ts";
import { documented } from "../support/programs.ts";

const example = (marker) => documented("docs/bridge.md", marker);

homeTest(
  "the page's commands work, from the first sign-in to a restart",
  async (home, box) => {
    allowWatcher(box);
    const signedIn = box.write("signed-in.json", { linear: signIn("a"), bank: signIn("b") });
    const agent = `#!/bin/sh
    [ $# = 0 ] || { mkdir -p ${home.projectDir("main")}; cp ${signedIn} ${
      home.authPath("main")
    }; }`;
    box.write("bin/agent", agent, 0o755);
    const run = (marker, name = "tree") => box.sh(example(marker), { cwd: home.workspace(name) });

    assert.match(await run("agent mcp login"), /linear +has tokens[^]*running as process/);
    home.save("own", { notion: signIn("n") });
    await box.ok(["bridge", "link", "--adopt", home.workspace("own")]);
    home.declare("proxied", { linear: "https://proxy.test/mcp" });
    await run("--trust-endpoints", "proxied");
    assert.deepEqual(home.entries("linear", "tree", "own", "proxied"), Array(3).fill(signIn("a")));

    home.config(example("never_share"));
    await until(() => !home.master.bank);
    await stopWatcher(await watcherOf(box));
    await box.sh("cursor-id bridge run -- agent", { cwd: home.workspace("tree") });
    assert.deepEqual(home.auth("tree"), { linear: signIn("a"), notion: signIn("n") });
    assert.match(await box.ok("doctor --only bridge"), /exclusion-unmatched[^]*clients/);
    await box.ok("bridge forget linear");
    assert.deepEqual(home.entries("linear", "tree", "own", "main"), [
      undefined,
      undefined,
      signIn("a"),
    ]);
  },
);

homeTest("the reference's config is the default one", async (home, box) => {
  await home.share();
  const before = await box.json("bridge status");
  home.config(documented("docs/reference/bridge.md", "profiles"));
  assert.deepEqual(await box.json("bridge status"), before);
});
