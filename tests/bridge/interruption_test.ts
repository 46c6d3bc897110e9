import assert from "node:assert/strict";
import { link } from "../../lib/bridge/link.ts";
import { carryOut, sync } from "../../lib/bridge/sync.ts";
import { workspaceAt } from "../../lib/cursor/workspace.ts";
import { unlink } from "../../lib/bridge/unlink.ts";
import { Sandbox } from "../support/harness.ts";
import { interceptRenames } from "../support/renames.js";
import { bridgeIn } from "../support/bridge.ts";
import {
  bothWaysTest,
  homeTest,
  signIn,
  TestHome,
  WAYS_OF_SAVING,
} from "../support/cursor_home.ts";

bothWaysTest(
  "a file that Cursor saves in the middle of a sync is observed again",
  async (home, box) => {
    await home.share();
    home.change("tree", { linear: signIn("a", 1) });
    home.change("main", { notion: signIn("n") });
    const bridge = bridgeIn(box);
    let plans = 0;
    await carryOut(bridge, { kind: "sync" }, () => {
      if (++plans === 1) home.change("tree", { linear: signIn("a", 2) });
    });
    assert.equal(plans, 2);
    const expected = { linear: signIn("a", 2), notion: signIn("n") };
    assert.deepEqual([home.master, home.auth("tree"), home.auth("main")], Array(3).fill(expected));
    assert.deepEqual(home.leftovers(), []);
  },
);

homeTest(
  "a master that Cursor has emptied but not yet written is waited for",
  async (home, box) => {
    await home.share();
    using cursor = Deno.openSync(home.authPath("tree"), { write: true, truncate: true });
    const bridge = bridgeIn(box);
    const syncing = carryOut(bridge, { kind: "sync" });
    cursor.writeSync(Buffer.from(JSON.stringify({ linear: signIn("a", 1) })));
    await syncing;
    assert.deepEqual(home.auth("main"), { linear: signIn("a", 1) });
  },
);

for (const name of ["main", "tree", "partial"]) {
  homeTest(`${name}'s save in place, just after the last check, is kept`, async (home, box) => {
    home.declare("partial", { old: "https://elsewhere.test/mcp" });
    await home.share({ linear: signIn("a"), docs: signIn("d"), old: signIn("o") });
    await home.run("link", "partial");
    home.change(name === "tree" ? "main" : "tree", { linear: signIn("a", 1) });

    const target = Deno.realPathSync(home.authPath(name));
    const undo = interceptRenames({
      before(to) {
        if (to !== target) return;
        undo();
        home.change(name, { docs: signIn("d", 1) });
      },
    });
    box.defer(undo);
    await sync(bridgeIn(box));
    await sync(bridgeIn(box));
    for (
      const [server, entry] of Object.entries({ linear: signIn("a", 1), docs: signIn("d", 1) })
    ) {
      assert.deepEqual(home.entries(server, "main", "tree", "partial"), Array(3).fill(entry));
    }
    assert.deepEqual(home.leftovers(), []);
  });
}

/** Runs `work` as if killed after that many renames. Returns false if it needed no more. */
async function isKilled(survived, work) {
  let renames = 0;
  const undo = interceptRenames({ before: () => assert.ok(renames++ < survived, "killed") });
  try {
    await work();
  } catch (error) {
    assert.match(error.message, /killed/);
  } finally {
    undo();
  }
  return renames > survived;
}

const OPERATIONS = {
  "an adoption": (home) =>
    link(bridgeIn(home.box), workspaceAt(home.workspace("own")), { adopt: true }),
  "a watcher's stop": (home) => carryOut(bridgeIn(home.box), { kind: "stop" }),
  "an unlink": (home) => unlink(bridgeIn(home.box), workspaceAt(home.workspace("tree"))),
};

for (const [name, operation] of Object.entries(OPERATIONS)) {
  for (const saving of WAYS_OF_SAVING) {
    Deno.test(`${name} that is killed at any rename loses nothing (${saving})`, async () => {
      let survived = 0;
      for (let wasKilled = true; wasKilled; survived++) {
        const box = new Sandbox();
        try {
          const home = Object.assign(new TestHome(box), { saving });
          const join = (name) => link(bridgeIn(box), workspaceAt(home.workspace(name)));
          home.save("main", { linear: signIn("a"), old: signIn("o") });
          home.declare("partial", { old: "https://elsewhere.test/mcp" });
          for (const name of ["tree", "next", "partial"]) await join(name);
          home.change("tree", { linear: signIn("a", 1) });
          home.change("main", { docs: signIn("d") });
          home.save("own", { notion: signIn("n") });

          wasKilled = await isKilled(survived, () => operation(home));
          await sync(bridgeIn(box));
          const partial = { docs: signIn("d"), linear: signIn("a", 1), notion: signIn("n") };
          assert.deepEqual(
            [home.auth("next"), home.auth("partial"), home.auth("main").linear],
            [{ ...partial, old: signIn("o") }, partial, signIn("a", 1)],
            `after ${survived} renames`,
          );
        } finally {
          await box.close();
        }
      }
      assert.ok(survived > 4);
    });
  }
}
