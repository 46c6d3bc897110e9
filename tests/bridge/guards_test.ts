// Checks that keep a token from the wrong project or URL, each in a case where no other would.
import assert from "node:assert/strict";
import { decide } from "../../lib/bridge/decide/decide.ts";
import { link } from "../../lib/bridge/link.ts";
import { observe } from "../../lib/bridge/observe/observe.ts";
import { sync } from "../../lib/bridge/sync.ts";
import { workspaceAt } from "../../lib/cursor/workspace.ts";
import { bridgeIn } from "../support/bridge.ts";
import { homeTest, registration, signIn, tokensOnly } from "../support/cursor_home.ts";
import { interceptRenames } from "../support/renames.js";

const [GOOD, OTHER, THIRD] = ["good", "other", "third"].map((host) => `https://${host}.test/mcp`);

async function join(home, name, options = {}) {
  const workspace = workspaceAt(home.workspace(name));
  return (await link(bridgeIn(home.box), workspace, { allowEmpty: true, ...options })).result;
}

function syncNow(home, options = {}) {
  return sync(bridgeIn(home.box), options);
}

function signInAt(home, name, url, entry = signIn(name)) {
  home.declare(name, { linear: url });
  home.save(name, { linear: entry });
}

homeTest("consent covers neither another server nor a sign-in for a third URL", async (home) => {
  home.declare("main", { linear: GOOD, notion: GOOD });
  home.declare("tree", { linear: OTHER, notion: OTHER });
  home.save("main", { linear: signIn("a") });
  await join(home, "tree", { trustEndpoints: true });
  home.change("main", { notion: signIn("n") });
  signInAt(home, "third", THIRD);
  await syncNow(home);
  assert.deepEqual(home.auth("tree"), { linear: signIn("a") });
});

for (const key of ["", "&key=${UNSET}"]) {
  homeTest(`an unset variable does not make another query fit ?tenant=a${key}`, async (home) => {
    signInAt(home, "main", `${GOOD}?tenant=a${key}`);
    home.declare("tree", { linear: `${GOOD}?tenant=b&key=\${UNSET}` });
    assert.equal(await join(home, "tree"), "refused");
  });
}

homeTest("a sign-in for an unknown URL does not follow an edit of that line", async (home) => {
  signInAt(home, "main", "${UNSET}/mcp");
  await join(home, "bystander");
  for (const name of ["main", "tree"]) home.declare(name, { linear: OTHER });
  assert.equal(await join(home, "tree"), "refused");
  assert.equal(await join(home, "main", { adopt: true }), "refused");
});

homeTest("of two folders with one slug, both must have the right URL", async (home) => {
  signInAt(home, "main", GOOD);
  home.declare("a-b", { linear: GOOD });
  home.declare("a_b", { linear: OTHER });
  await join(home, "a-b");
  assert.equal(await join(home, "a_b"), "refused");
  assert.deepEqual(home.auth("a-b"), {});
});

homeTest("a reboot ends the doubt only about what was saved after it", async (home, box) => {
  home.saving = "by rename";
  for (const name of ["a", "b"]) {
    home.save(name, { slack: tokensOnly(name) });
    await join(home, "tree");
  }
  const bootedAtMs = Date.now() + 60_000;
  const request = { kind: "sync" };
  for (const [seconds, kind] of [[-10, "doubtful"], [10, "refreshed"]]) {
    home.save("tree", { slack: tokensOnly("a", 1) }, { at: bootedAtMs / 1000 + seconds });
    const snapshot = { ...observe(bridgeIn(box), request, "full"), bootedAtMs };
    assert.deepEqual(decide(snapshot, request).changes.map(({ kind }) => kind), [kind]);
  }
});

homeTest("a task's own file is not shared by trying to link it", async (home) => {
  await join(home, "tree");
  home.save("kandev-tasks/7", { linear: signIn("task"), docs: registration("task") });
  assert.equal(await join(home, "kandev-tasks/7"), "kept");
  assert.deepEqual(home.master, {});
});

homeTest(
  "an exclusion takes back the sign-in of a project that has been deleted",
  async (home, box) => {
    home.saving = "by rename";
    for (const name of ["tree", "private/app"]) await join(home, name);
    home.save("private/app", { linear: signIn("p") });
    Deno.removeSync(home.workspace("private/app"), { recursive: true });
    await syncNow(home);
    assert.deepEqual(home.master, { linear: signIn("p") });
    await syncNow(home, { excludeRoots: [box.path("work/private")] });
    assert.deepEqual(home.master, {});
  },
);

homeTest(
  "an excluded worktree's sign-in stays out of its repository once it is deleted",
  async (home, box) => {
    home.config({ exclude_roots: [box.path("work/private")] });
    home.worktree("private/tree", "shop");
    for (const name of ["shop", "private/tree"]) await join(home, name);
    home.save("private/tree", { linear: signIn("p") });
    Deno.removeSync(home.workspace("private/tree"), { recursive: true });
    for (let i = 0; i < 2; i++) await syncNow(home);
    assert.deepEqual(home.auth("shop"), {});
  },
);

homeTest("a member whose link is gone may still have saved through it", async (home) => {
  for (const name of ["a", "b"]) await join(home, name);
  home.declare("b", { linear: OTHER });
  signInAt(home, "a", GOOD);
  Deno.removeSync(home.authPath("a"));
  await syncNow(home);
  assert.deepEqual(home.auth("b"), {});
});

homeTest("so may a workspace that a format 1 ledger lists as departed", async (home, box) => {
  home.declare("a", { linear: GOOD });
  home.declare("b", { linear: OTHER });
  home.symlink("b", box.write(home.masterPath, { linear: signIn("a") }));
  const empty = { servers: [], published: [], launches: [], excludedRoots: [], consents: [] };
  const [workspaces, departed] = [[home.workspace("b")], [home.workspace("a")]];
  box.write(home.ledgerPath, { version: 1, ...empty, workspaces, departed });
  await syncNow(home);
  assert.deepEqual(home.auth("b"), {});
});

homeTest("consent is not given for another folder with the same slug", async (home) => {
  await join(home, "a-b");
  home.declare("a-b", { linear: OTHER });
  signInAt(home, "main", GOOD);
  await join(home, "a_b", { trustEndpoints: true });
  assert.deepEqual(home.auth("a-b"), {});
});

homeTest("an excluded project's sign-ins cannot be adopted", async (home, box) => {
  home.config({ exclude_roots: [box.path("work/private")] });
  home.save("private/app", { linear: signIn("p") });
  assert.equal(await join(home, "private/app", { adopt: true }), "refused");
});

homeTest("the master waits for a link that must go first", async (home, box) => {
  home.declare("tree", { linear: OTHER });
  await join(home, "tree");
  signInAt(home, "main", GOOD);
  box.defer(interceptRenames({
    before: (...names) => assert.ok(!names.includes(home.authPath("tree")), "the disk is full"),
  }));
  await assert.rejects(syncNow(home), /the disk is full/);
  assert.deepEqual(home.auth("tree"), {});
});
