// Agents that keep what they loaded, while accounts at a fixed client change around them.
import assert from "node:assert/strict";
import { bothWaysTest, homeTest, tokensOnly } from "../support/cursor_home.ts";

function slack(account, generation) {
  return { slack: tokensOnly(account, generation) };
}

function assertHolds(home, expected) {
  const names = Object.keys(expected);
  assert.deepEqual(
    home.entries("slack", ...names),
    names.map((name) => tokensOnly(...expected[name])),
  );
}

/** Signs out and in again in a project, with one short command for each. */
async function switchByHand(home, name, account) {
  for (const entries of [{ slack: undefined }, slack(account)]) {
    home.change(name, entries);
    await home.settle();
  }
}

bothWaysTest("an agent started after a switch has its refreshes passed on", async (home) => {
  await home.share(slack("a"));
  await home.link("next");
  home.save("other", slack("b"));
  await home.settle();
  const agent = home.startAgent("tree");
  for (const generation of [1, 2]) {
    agent(slack("b", generation));
    assert.deepEqual(await home.settle(), ["slack refreshed"]);
    assertHolds(home, { main: ["a"], other: ["b", generation], next: ["b", generation] });
  }
});

bothWaysTest("after two switches, each agent's refresh reaches its own account", async (home) => {
  await home.share(slack("a"));
  home.save("second", slack("b"));
  await home.settle();
  const onB = home.startAgent("tree");
  home.save("third", slack("c"));
  await home.settle();
  const onC = home.startAgent("tree");
  onB(slack("b", 1));
  await home.settle();
  assertHolds(home, { main: ["a"], second: ["b", 1], third: ["c"], tree: ["c"] });
  onC(slack("c", 1));
  await home.settle();
  assertHolds(home, { main: ["a"], second: ["b", 1], third: ["c", 1], tree: ["c", 1] });
});

for (const where of ["main", "tree"]) {
  bothWaysTest(`after a switch by hand in ${where}, refreshes go on`, async (home) => {
    await home.share(slack("a"));
    await home.link("next");
    await switchByHand(home, where, "b");
    home.change(where, slack("b", 1));
    await home.settle();
    assertHolds(home, { next: ["b", 1] });
  });

  bothWaysTest(`an agent that signs in again in ${where} stays shared`, async (home) => {
    await home.share(slack("a"));
    await home.link("next");
    home.change(where, { slack: undefined });
    await home.settle();
    const agent = home.startAgent(where);
    for (const generation of [0, 1]) {
      agent(slack("b", generation));
      await home.settle();
      assertHolds(home, { next: ["b", generation] });
    }
  });
}

bothWaysTest("a source's old agent does not replace the members' account", async (home, box) => {
  home.trust("main");
  await home.share(slack("a"));
  const old = home.startAgent("main");
  await switchByHand(home, "main", "b");
  for (let generation = 1; generation <= 6; generation++) {
    old(slack("a", generation));
    await home.settle();
    assertHolds(home, { main: ["a", generation], tree: ["b"] });
  }
  const { findings } = JSON.parse((await box.run("doctor --only bridge --json")).stdout);
  const { path, fix } = findings.find(({ id }) => id === "tokens-in-doubt");
  assert.equal(path, home.authPath("main"));
  await box.sh(fix);
  assertHolds(home, { main: ["b"], tree: ["b"] });
});

bothWaysTest("an agent that loaded no account cannot overwrite another's", async (home) => {
  await home.share(slack("a"));
  home.change("tree", { slack: undefined });
  await home.settle();
  const agent = home.startAgent("tree");
  home.save("other", slack("b"));
  await home.settle();
  agent(slack("c"));
  await home.settle();
  assertHolds(home, { other: ["b"], tree: ["c"] });
});

homeTest("a source is marked only while it has members to supply", async (home, box) => {
  const stored = () => JSON.parse(box.read(home.authPath("main")));
  await home.share(slack("a"));
  await switchByHand(home, "main", "b");
  assert.deepEqual(Object.keys(stored()).sort(), ["cursor-id mark: slack", "slack"]);
  assert.doesNotMatch(await box.ok("bridge status"), /mark/);
  await box.ok("bridge unlink --all");
  assert.deepEqual(stored(), slack("b"));
  await switchByHand(home, "main", "c");
  assert.deepEqual(stored(), slack("c"));
});

/** Leaves `main` signed in to the account "b", and marked. */
async function markedSource(home) {
  await home.share(slack("a"));
  await switchByHand(home, "main", "b");
}

function markedFiles(home) {
  return home.snapshot().filter(([, , , text]) => /cursor-id mark/.test(text)).map(([path]) =>
    path
  );
}

for (const command of ["bridge sync", "mcp setup --undo --yes"]) {
  homeTest(`${command} removes a mark that a running agent has put back`, async (home, box) => {
    await markedSource(home);
    const agent = home.startAgent("main");
    await box.ok("bridge unlink --all");
    agent(slack("b", 1));
    await box.ok(command);
    assert.deepEqual([markedFiles(home), home.auth("main")], [[], slack("b", 1)]);
  });
}

homeTest("unlink removes the mark beside a sign-in that no sync has seen", async (home, box) => {
  await home.share(slack("a"));
  home.change("main", { slack: undefined });
  await home.settle();
  home.change("main", slack("b"));
  await box.ok("bridge unlink --all");
  assert.deepEqual([markedFiles(home), home.auth("main")], [[], slack("b")]);
});

homeTest("a mark from an earlier ledger names no other account", async (home, box) => {
  await home.share(slack("a"));
  home.save("second", slack("b"));
  await home.settle();
  const onB = home.startAgent("tree");
  await box.ok("mcp setup --undo --yes");
  Deno.removeSync(home.authPath("main"));
  await home.link("tree");
  home.save("third", slack("c"));
  await home.settle();
  onB(slack("b", 1));
  await home.settle();
  assertHolds(home, { third: ["c"] });
});
