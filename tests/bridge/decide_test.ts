import assert from "node:assert/strict";
import { decide } from "../../lib/bridge/decide/decide.ts";
import { ledgerAfter } from "../../lib/bridge/decide/ledger_after.ts";
import { eventsOf } from "../../lib/bridge/events.ts";
import { linkAll } from "../../lib/bridge/link.ts";
import { observe } from "../../lib/bridge/observe/observe.ts";
import { unlink } from "../../lib/bridge/unlink.ts";
import { workspaceAt } from "../../lib/cursor/workspace.ts";
import { bridgeIn, deeplyFrozen } from "../support/bridge.ts";
import { homeTest, signIn } from "../support/cursor_home.ts";
import { restoreHome } from "../support/recorded_home.ts";

/** Runs `work`, and returns the functions of Deno and the clock that it called. */
function callsOf(work) {
  const calls = [];
  const spied = Object.entries(Object.getOwnPropertyDescriptors(Deno))
    // The user's id is a constant of the process.
    .filter(([name, { value, writable }]) =>
      writable && typeof value === "function" && name !== "uid"
    )
    .map(([name, { value }]) => [Deno, name, value]).concat([[Date, "now", Date.now]]);
  for (const [owner, name, real] of spied) {
    owner[name] = (...args) => (calls.push(name), real(...args));
  }
  try {
    work();
  } finally {
    for (const [owner, name, real] of spied) owner[name] = real;
  }
  return calls;
}

homeTest("decide reads no file or clock, and leaves a frozen snapshot as it was", (home, box) => {
  restoreHome(box, "format_2_everything");
  home.change("tree", { linear: signIn("a", 3), figma: signIn("new") });
  const workspaces = ["first", "main", "fresh"].map((name) => workspaceAt(home.workspace(name)));
  for (
    const request of [
      { kind: "sync" },
      { kind: "link", workspaces },
      { kind: "link", workspaces, adopt: true, trustEndpoints: true, restarted: true },
      { kind: "unlink", slugs: "all" },
      { kind: "forget", server: "linear" },
      { kind: "stop" },
    ]
  ) {
    const bridge = bridgeIn(box);
    let snapshot;
    assert.ok(callsOf(() => snapshot = observe(bridge, request, "full")).includes("readFileSync"));
    const before = Deno.inspect(snapshot, { depth: Infinity, iterableLimit: Infinity });
    deeplyFrozen([snapshot, request]);
    const calls = callsOf(() => {
      const decision = decide(snapshot, request);
      assert.ok(decision.changes.length > 0, request.kind);
      const settled = new Set(decision.places.keys());
      ledgerAfter(decision, { settled, writtenBack: decision.writeBacks });
    });
    assert.deepEqual(calls, []);
    assert.equal(Deno.inspect(snapshot, { depth: Infinity, iterableLimit: Infinity }), before);
  }
});

homeTest("one request links many worktrees, and each keeps its own sign-in", async (home, box) => {
  const names = Array.from({ length: 30 }, (_, i) => `w${i}`);
  for (const name of names) {
    home.worktree(name, "shop");
    home.save(name, { linear: signIn(name) });
  }
  home.save("broken", "{");
  const workspaces = [...names, "broken"].map((name) => workspaceAt(home.workspace(name)));
  const { events } = await linkAll(bridgeIn(box), workspaces, { adopt: true });
  assert.deepEqual(
    eventsOf(events, "link").map(({ result }) => result),
    ["refused", ...names.map(() => "linked")],
  );
  assert.deepEqual(home.entries("linear", ...names), names.map(() => signIn("w29")));
  await unlink(bridgeIn(box), "all");
  assert.deepEqual(home.entries("linear", ...names), names.map((name) => signIn(name)));
});
