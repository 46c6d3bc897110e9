// Projects that come to the bridge with a file of their own, or from another place.
import assert from "node:assert/strict";
import { homeTest, registration, signIn, tokensOnly } from "../support/cursor_home.ts";
import { assertFails } from "../support/harness.ts";

const TREES = ["w1", "w2", "w3", "w4"];

function signInEach(home, entriesOf) {
  for (const name of TREES) {
    home.worktree(name, "shop");
    home.save(name, entriesOf(name));
  }
}

homeTest("four worktrees that each signed in are adopted, and unlink gives back", async (home) => {
  signInEach(home, (name) => ({ linear: signIn(name) }));
  for (const name of TREES) {
    const { status, stdout } = await home.run("link", name, "--adopt");
    assert.equal(status, 0);
    const using = name === "w4" ? /goes on using its own/ : /now uses the sign-in made in \S+\/w4;/;
    assert.match(stdout, using);
  }
  home.change("w2", { linear: signIn("w4", 1) });
  await home.settle();
  assert.deepEqual(home.entries("linear", ...TREES), Array(4).fill(signIn("w4", 1)));
  await home.box.ok("bridge unlink --all");
  assert.deepEqual(home.entries("linear", ...TREES), [
    ...["w1", "w2", "w3"].map((name) => signIn(name)),
    signIn("w4", 1),
  ]);
});

homeTest("at a fixed client, an adopted worktree keeps its account", async (home) => {
  signInEach(home, (name) => ({ slack: tokensOnly(name) }));
  for (const name of TREES) await home.link(name, "--adopt");
  home.change("w1", { slack: tokensOnly("w1", 1) });
  await home.settle();
  assert.deepEqual(
    home.entries("slack", ...TREES),
    TREES.map((name) => tokensOnly(name, +(name === "w1"))),
  );
});

homeTest("adopting an older sign-in as the first command shares the latest", async (home) => {
  home.save("old", { linear: signIn("old") });
  home.save("main", { linear: signIn("a") });
  assert.equal((await home.link("old", "--adopt")).result, "linked");
  await home.settle();
  assert.deepEqual([home.master.linear, home.auth("old").linear], [signIn("a"), signIn("old")]);
});

homeTest(
  "a launch says so when a file without tokens keeps the sign-ins out",
  async (home, box) => {
    home.save("main", { linear: signIn("a") });
    home.save("tree", { linear: registration("r") });
    const said = /nothing is shared here.*without tokens[^]*link --adopt/;
    assert.match((await home.run("prepare", "tree")).stdout, said);
    const result = await home.run("run", "tree", "--", "true");
    assertFails(result, 0, said);
    await box.sh(/cursor-id bridge link .*/.exec(result.stderr)[0]);
    assert.deepEqual(home.auth("tree"), { linear: signIn("a") });
  },
);

async function moves(box, options) {
  const { stdout } = await box.run("doctor --only bridge --json", options);
  return JSON.parse(stdout).findings.filter(({ id }) => id === "project-moved");
}

for (const name of ["main", "tree"]) {
  for (const to of ["work/renamed", "far/away"]) {
    homeTest(`doctor says what to run when ${name} is moved to ${to}`, async (home, box) => {
      home.workspace("main");
      await home.share();
      await box.sh(`mkdir far; mv work/${name} ${to}`);
      const options = { cwd: box.path(to === "far/away" ? to : "home") };
      const [found] = await moves(box, options);
      await home.sync();
      assert.deepEqual(await moves(box, options), [found]);
      await box.sh(found.fix);
      assert.deepEqual([await moves(box, options), home.auth(`../${to}`)], [[], {
        linear: signIn("a"),
      }]);
    });
  }
}

for (const isMember of [false, true]) {
  homeTest(`a moved repository keeps its own account (member: ${isMember})`, async (home, box) => {
    home.workspace("own");
    home.save("own", { linear: signIn("own") });
    await home.share();
    if (isMember) await home.link("own", "--adopt");
    await box.sh("mv work/own work/moved");
    home.worktree("branch", "moved");
    for (const name of ["moved", "branch"]) await home.link(name);
    await home.settle();
    assert.deepEqual(home.entries("linear", "moved", "branch", "tree"), [
      signIn("own"),
      signIn("own"),
      signIn("a"),
    ]);
  });
}
