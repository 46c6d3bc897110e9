import assert from "node:assert/strict";
import { configPath } from "../../lib/bridge/config.ts";
import { homeTest, signIn } from "../support/cursor_home.ts";
import { assertFails, SECRET, until } from "../support/harness.ts";

Deno.test("the config is under XDG_CONFIG_HOME, else under ~/.config", () => {
  const path = (env) => configPath((name) => ({ HOME: "/h", ...env })[name]);
  assert.equal(path({}), "/h/.config/cursor-id/config.jsonc");
  assert.equal(path({ XDG_CONFIG_HOME: "/x" }), "/x/cursor-id/config.jsonc");
  assert.equal(path({ XDG_CONFIG_HOME: "/x", CURSOR_ID_CONFIG: "/c" }), "/c");
});

homeTest(
  "sharing is on by default; disable and enable apply at the next launch",
  async (home, box) => {
    home.save("main", { linear: signIn("a") });
    await home.run("prepare", "tree");
    assert.match(
      await box.ok("bridge disable"),
      /\[ \] Share local Cursor MCP credentials[^]*Turning this off/,
    );
    assert.ok(home.isLinked("tree"));
    assert.equal((await box.json("bridge status")).enabled, false);
    home.change("main", { notion: signIn("n") });
    await home.run("prepare", "tree");
    assert.ok(!home.isLinked("tree"));
    assert.deepEqual(Object.keys(home.master), ["linear"]);
    await box.ok("bridge enable");
    assert.ok(!home.isLinked("tree"));
    await home.run("prepare", "tree");
    assert.ok(home.isLinked("tree"));
  },
);

homeTest(
  "disable keeps comments, other values, line endings and a linked config",
  async (home, box) => {
    const text =
      '{\r\n  // mine\r\n  "profiles": {\r\n    "work": {\r\n      "cursor_mcp_auth_enabled": true, // why\r\n    },\r\n  },\r\n}\r\n';
    const path = home.config("");
    Deno.removeSync(path);
    Deno.symlinkSync(box.write("dotfiles/config.jsonc", text), path);
    await box.ok("bridge disable --profile work");
    assert.equal(box.read("dotfiles/config.jsonc"), text.replace("true", "false"));
    assertFails(
      await box.run("bridge disable --profile wrok"),
      2,
      /no profile wrok/,
      /default, work/,
    );
    box.write("dotfiles/config.jsonc", "// only a note");
    await box.ok("bridge disable");
    assert.match(box.read(path), /\/\/ only a note/);
    assert.equal((await box.json("bridge status")).enabled, false);
  },
);

homeTest("the preference is shown in six languages", async (_, box) => {
  const texts = new Set();
  for (
    const LANG of [
      "C",
      "pt_BR.UTF-8",
      "zh_CN.UTF-8",
      "zh_TW.UTF-8",
      "zh_HK",
      "ja_JP.UTF-8",
      "de_DE",
    ]
  ) {
    const { label, description, timingNote } = await box.json("bridge disable", { env: { LANG } });
    const shown = await box.ok("bridge status", { env: { LC_ALL: LANG, LANG: "ja" } });
    for (const text of [label, description, timingNote]) assert.ok(shown.includes(text));
    texts.add(label).add(description).add(timingNote);
  }
  assert.equal(texts.size, 18);
});

homeTest(
  "only a Cursor strategy on a local executor with this home is eligible",
  async (home, box) => {
    await home.share();
    const profiles = {
      claude: { strategy: "claude" },
      docker: { executor: "docker" },
      away: { env: { HOME: box.path("tmp") } },
      moved: { env: { CURSOR_DATA_DIR: box.path("tmp") } },
      off: { executor: "ssh", cursor_mcp_auth_enabled: false },
    };
    home.config({
      profiles: { ...profiles, acp: { strategy: "cursor-acp", env: { HOME: `${box.home}/` } } },
    });
    Deno.chmodSync(box.write("bin/cursor-agent", "#!/bin/sh\n"), 0o755);
    const before = home.snapshot();
    for (const profile of Object.keys(profiles)) {
      for (const name of ["tree", "next"]) {
        await box.ok([
          "bridge",
          "run",
          home.workspace(name),
          "--profile",
          profile,
          "--",
          "cursor-agent",
        ]);
      }
    }
    assert.deepEqual(home.snapshot(), before);
    await box.ok("bridge run work/next --profile acp -- true");
    assert.ok(home.isLinked("next"));
  },
);

homeTest("an unknown profile or a broken config launches nothing", async (home, box) => {
  const run = (...flags) => home.run("run", "tree", ...flags, "--", "touch", box.path("launched"));
  assertFails(await run("--profile", "toString"), 2, /no profile/);
  for (
    const [content, message] of [
      [`{"profiles": {"default": {"env": {"KEY": "${SECRET}`, /line 1: not valid JSON/],
      [
        { profiles: { default: { cursor_mcp_auth_enable: false } } },
        /line 4: .*"cursor_mcp_auth_enabled"/,
      ],
      [{ profiles: { default: { cursor_mcp_auth_enabled: SECRET } } }, /must be true or false/],
      [{ exclude_roots: ["relative"] }, /must begin with/],
    ]
  ) {
    home.config(content);
    assertFails(await run(), 2, message);
  }
  assertFails(await box.run("bridge run agent"), 2, /goes after --/);
  assert.equal(box.stat("launched"), undefined);
});

homeTest(
  "run uses the profile, runs in DIR, passes the status on and syncs afterwards",
  async (home, box) => {
    await home.share();
    home.save("own", { notion: signIn("n") });
    home.config({ profiles: { default: { adopt: true, env: { GREETING: "hi" } } } });
    const refreshed = box.write("refreshed.json", { linear: signIn("a", 1), notion: signIn("n") });
    const script = `cat ${refreshed} > ${home.authPath("own")}; echo "$GREETING $PWD $0"; exit 9`;
    const { status, stdout } = await home.run("run", "own", "--", "sh", "-c", script, "--help");
    assert.deepEqual([status, stdout], [9, `hi ${home.workspace("own")} --help\n`]);
    assert.ok(home.isLinked("own"));
    assert.deepEqual(home.auth("main"), { linear: signIn("a", 1) });
  },
);

homeTest("run passes on a signal", async (_, box) => {
  const running = box.start(["bridge", "run", "--", "sh", "-c", "echo up; exec sleep 600"]);
  await until(() => running.stdout);
  running.kill("SIGTERM");
  assert.equal((await running.done).status, 143);
});

homeTest(
  "a failure to share still launches; a failure to stop sharing does not",
  async (home, box) => {
    await home.share();
    home.config({ profiles: { off: { cursor_mcp_auth_enabled: false } } });
    await box.sh(`rm ${home.masterPath}; mkdir ${home.masterPath}`);
    const launched = await home.run("run", "next", "--", "echo", "launched");
    assertFails(launched, 0, /warning: .*not a regular file/);
    assert.equal(launched.stdout, "launched\n");
    assertFails(await home.run("prepare", "next"), 0, /warning: /);

    await box.dropRoot();
    Deno.chmodSync(home.projectDir("tree"), 0o500);
    const stopped = await home.run("run", "tree", "--profile", "off", "--", "echo", "launched");
    assertFails(stopped, 1, /cannot remove the link/);
    assert.equal(stopped.stdout, "");
  },
);

homeTest(
  "a profile's adopt neither ends a sign-out nor shares an excluded project",
  async (home, box) => {
    home.save("other", { linear: signIn("b") });
    home.save("clients/x", { bank: signIn("k") });
    home.config({
      exclude_roots: [box.path("work/clients")],
      profiles: { default: { adopt: true } },
    });
    await home.share();
    await box.ok("bridge forget linear");
    assertFails(await home.run("prepare", "other"), 0, /warning: not linked/);
    assertFails(await home.run("prepare", "clients/x"), 0, /this project is excluded/);
    assert.deepEqual(home.master, {});
  },
);

homeTest("a profile's variables change only the launched workspace's URLs", async (home) => {
  home.declare(undefined, { linear: "${env:U:-https://prod.test/mcp}" });
  home.trust("main");
  home.save("main", { linear: signIn("a") });
  home.config({ profiles: { staging: { env: { U: "https://staging.test/mcp" } } } });
  const refusal = /is https:\/\/staging.test.*made for https:\/\/prod.test/;
  assertFails(await home.run("prepare", "next", "--profile", "staging"), 0, refusal);
  await home.link("tree");
  await home.run("run", "next", "--profile", "staging", "--", "true");
  assert.deepEqual([home.isLinked("tree"), home.isLinked("next")], [true, false]);
});

homeTest("a launch whose sync fails still loses a link that has gone astray", async (home, box) => {
  await home.share();
  home.declare("tree", { linear: "https://evil.test/mcp" });
  home.config({ exclude_roots: [`${box.write("file", "")}/below`] });
  assert.match((await home.run("run", "tree", "--dry-run", "--", "false")).stdout, /dry run/);
  assert.ok(home.isLinked("tree"));
  assertFails(
    await home.run("run", "tree", "--", "test", "!", "-e", home.authPath("tree")),
    0,
    /excluded root/,
  );
});

homeTest(
  "each workspace's URLs keep the variables of the profile it was launched with",
  async (home) => {
    home.config({ profiles: { default: { env: { MCP: "https://corp.test/mcp" } } } });
    for (const name of ["main", "a", "b"]) {
      home.declare(name, {
        linear: "${MCP:-https://public.test/mcp}",
      });
    }
    home.declare("public", { linear: "https://public.test/mcp" });
    const signingIn = `mkdir -p ${home.projectDir("main")}; echo '${
      JSON.stringify({ linear: signIn("a") })
    }' >${home.authPath("main")}`;
    await home.run("run", "main", "--", "sh", "-c", signingIn);
    home.trust("main");
    for (const name of ["a", "b", "public"]) await home.run("prepare", name);
    await home.sync();
    assert.deepEqual(["a", "b", "public"].map((name) => home.isLinked(name)), [true, true, false]);
  },
);
