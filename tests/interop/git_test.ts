import assert from "node:assert/strict";
import { signIn, TestHome } from "../support/cursor_home.ts";
import { assertFails } from "../support/harness.ts";
import { documented, interopTest } from "../support/programs.ts";

interopTest(
  "real worktrees share a sign-in through the documented hook, for its own URL only",
  async (box) => {
    const home = new TestHome(box);
    box.write("work/shop/.cursor/mcp.json", {
      mcpServers: { linear: { url: "https://good.test/mcp" } },
    });
    await box.sh(`cd work/shop; mkdir src; touch src/a; git init -q; git add .
    git -c user.name=t -c user.email=t@example.com commit -qm start
    for tree in .trees/a_1 .trees/b .trees/c; do git worktree add -q --detach ../$tree; done`);
    // With no .workspace-trusted, only git can lead from a worktree to the source's URL.
    home.save("shop", { linear: signIn("a") });
    const [hook] = JSON.parse(documented("docs/bridge.md", "setup-worktree"))["setup-worktree"];
    for (const tree of [".trees/a_1", ".trees/b"]) {
      await box.sh(hook, { cwd: box.path(`work/${tree}/src`) });
      assert.ok(home.isLinked(tree));
    }
    home.change(".trees/a_1", { linear: signIn("a", 1) });
    await box.ok("bridge sync");
    for (const name of ["shop", ".trees/b"]) {
      assert.deepEqual(home.auth(name), {
        linear: signIn("a", 1),
      });
    }

    box.write("work/.trees/c/.cursor/mcp.json", {
      mcpServers: { linear: { url: "https://evil.test/mcp" } },
    });
    assertFails(await box.run("bridge link work/.trees/c"), 1, /evil.test.*good.test/);
  },
);
