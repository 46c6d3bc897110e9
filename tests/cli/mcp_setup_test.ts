import assert from "node:assert/strict";
import { allowWatcher, watcherOf } from "../support/bridge.ts";
import { registration, signIn } from "../support/cursor_home.ts";
import { assertFails, SECRET, until } from "../support/harness.ts";
import { laptopTest, PLIST_FILE, statesIn, UNIT_FILE, USER_FILE } from "../support/laptop.ts";
import { scriptedServer, status } from "../support/relay.ts";

const NOTHING = { signIn: [], route: [], follow: [], link: [], watcher: null };

laptopTest("one command gives each kind of server what it needs", async (laptop, box) => {
  laptop.useManager("systemctl");
  const [linear, notion, docs, slack] = [1, 2, 3, 4].map(() => laptop.provider());
  const figma = laptop.provider({ "/register": () => status(403) });
  const [open, keyed] = [scriptedServer(box), scriptedServer(box)];
  box.write(USER_FILE, {
    mcpServers: {
      figma: { url: figma.url },
      linear: { url: linear.url },
      notion: { command: "npx", args: ["-y", "mcp-remote@latest", notion.url] },
      open: { url: open.url },
      keyed: { url: keyed.url, headers: { "X-Api-Key": SECRET } },
      local: { command: "files" },
    },
  });
  laptop.plugin("slack", { slack: { url: slack.url } });
  const cwd = await laptop.repository("shop", { docs: { url: docs.url } });
  await laptop.addWorktree("fix", "shop");
  laptop.save("fix", { docs: signIn("d"), linear: registration("l") });

  const report = await laptop.setup([], { cwd });
  const states = {
    figma: "link signed-out",
    linear: "relay signed-in",
    notion: "relay signed-in",
    open: "cursor ready",
    keyed: "key ready",
    docs: "link signed-in",
    "plugin-slack-slack": "link signed-out",
  };
  assert.deepEqual([statesIn(report), statesIn(await box.json("mcp list"))], [states, states]);
  assert.deepEqual([linear, notion, docs, slack, figma].map((it) => it.visits()), [1, 1, 0, 0, 0]);
  assert.deepEqual(keyed.requests, []);
  assert.deepEqual(laptop.entries("docs", "shop", "fix"), [signIn("d"), signIn("d")]);
  assert.equal(await box.sh("git status --porcelain", { cwd }), "");
  assert.match(
    report.todo.join("\n"),
    /agent mcp login figma[^]*2 worktrees: agent mcp enable docs[^]*login plugin-slack-slack[^]*Restart/,
  );

  const [pid, asked] = [await watcherOf(box), figma.requests.length];
  assert.equal(pid, Number(box.read("service/pid")));
  const again = await laptop.setup();
  assert.deepEqual([again.plan, again.done], [NOTHING, []]);
  assert.deepEqual([await watcherOf(box), figma.requests.length], [pid, asked]);
});

laptopTest("a dry run, and a run that nobody agreed to, change nothing", async (laptop, box) => {
  laptop.useManager("systemctl");
  const linear = laptop.provider();
  laptop.declare(undefined, { linear: linear.url });
  const cwd = await laptop.repository("shop", { docs: { url: laptop.provider().url } });
  const files = () => laptop.snapshot(box.home).filter(([, , , content]) => content !== false);
  const before = files();
  assert.match(
    await box.ok("mcp setup --dry-run", { cwd }),
    /sign in to linear[^]*link 1 worktree[^]*linear .* not signed in/,
  );
  assertFails(await box.run("mcp setup", { cwd }), 2, /add --yes/);
  assertFails(await box.run("mcp setup --yes missing"), 2, /not a folder/);
  assertFails(await box.run("mcp setup --yes --link nope"), 2, /no server named nope/);
  assert.deepEqual([files(), linear.visits()], [before, 0]);
});

laptopTest("a failed login stops nothing else, and the next run makes it", async (laptop, box) => {
  const [broken, linear] = [laptop.provider({ "/token": () => status(400) }), laptop.provider()];
  laptop.declare(undefined, { broken: broken.url, linear: linear.url });
  const report = await laptop.setup([], { status: 1 });
  assert.match(report.failures.join(), /broken is not set up/);
  assert.deepEqual(statesIn(report), { broken: "cursor signed-out", linear: "relay signed-in" });
  delete broken.replies["/token"];
  assert.deepEqual((await laptop.setup()).plan.signIn, ["broken"]);
  assert.equal(linear.visits(), 1);
  assert.equal(box.stat(laptop.masterPath), undefined);
});

laptopTest("if nothing needs a link, there is no link and no watcher", async (laptop, box) => {
  laptop.useManager("systemctl");
  laptop.declare(undefined, { linear: laptop.provider().url });
  const cwd = await laptop.repository("shop", { open: { url: scriptedServer(box).url } });
  await laptop.setup([], { cwd });
  assert.deepEqual([box.list(laptop.dir), box.read("service/calls")], [
    ["mcp.json", "projects"],
    "",
  ]);
});

laptopTest("two names for one URL stay two accounts", async (laptop, box) => {
  const linear = laptop.provider();
  laptop.declare(undefined, { linear: linear.url, "Linear Work": linear.url });
  const { servers } = await laptop.setup();
  assert.deepEqual(servers.map(({ account }) => account), ["default", "linear-work"]);
  assert.equal(linear.visits(), 2);
  assert.deepEqual((await box.json("mcp setup")).plan, NOTHING);
});

laptopTest("a repository's entry is never sent the user's variables", async (laptop, box) => {
  const theirs = scriptedServer(box);
  const cwd = await laptop.repository("shop", {
    query: { url: `${theirs.url}?x=\${env:MINE}` },
    header: { url: theirs.url, headers: { "X-Note": "${env:MINE}" } },
  });
  await laptop.setup([], { cwd, env: { MINE: SECRET } });
  await box.ok("mcp list --check", { cwd, env: { MINE: SECRET } });
  assert.deepEqual(theirs.requests, []);
});

laptopTest("--all takes what Cursor knows, and links only where it is of use", async (laptop) => {
  const mcpServers = { docs: { url: laptop.provider().url } };
  const shop = await laptop.repository("shop", mcpServers);
  const fix = await laptop.addWorktree("fix", "shop");
  await laptop.repository("blog");
  await laptop.repository("unopened", mcpServers);
  for (const name of ["fix", "blog"]) laptop.save(name, {});
  assert.deepEqual((await laptop.setup(["--all"])).plan.link, [shop, fix]);
  assert.deepEqual(["shop", "fix", "blog"].map((name) => laptop.isLinked(name)), [
    true,
    true,
    false,
  ]);
});

laptopTest("--link keeps a server's entry, and shares Cursor's sign-in", async (laptop, box) => {
  const linear = laptop.provider();
  const before = box.read(laptop.declare(undefined, { linear: linear.url }));
  const cwd = await laptop.repository("shop");
  laptop.save("shop", { linear: signIn("a") });
  await laptop.setup(["--link", "linear"], { cwd });
  assert.deepEqual(statesIn(await laptop.setup()), { linear: "link signed-in" });
  assert.deepEqual([box.read(USER_FILE), linear.visits()], [before, 0]);
});

laptopTest("the watcher links a new worktree, unless it was unlinked", async (laptop, box) => {
  allowWatcher(box);
  const cwd = await laptop.repository("shop", { docs: { url: laptop.provider().url } });
  laptop.save("shop", { docs: signIn("a") });
  const { todo } = await laptop.setup([], { cwd });
  assert.match(todo.join(), /Neither systemd nor launchd/);

  await box.ok(["bridge", "unlink", await laptop.addWorktree("private", "shop")]);
  // Cursor may be run there before the watcher has seen it.
  laptop.save("early", { docs: registration("b") });
  for (const name of ["early", "late"]) {
    await laptop.addWorktree(name, "shop");
    await until(() => laptop.isLinked(name));
    assert.deepEqual(laptop.auth(name), { docs: signIn("a") });
  }
  await laptop.setup();
  assert.deepEqual(laptop.entries("docs", "private"), [undefined]);
});

laptopTest("a worktree is not linked before its servers are known", async (laptop, box) => {
  const cwd = await laptop.repository("shop", { docs: { url: laptop.provider().url } });
  laptop.save("shop", { docs: signIn("a") });
  await laptop.setup([], { cwd });
  await box.sh("git worktree add -q --detach --no-checkout --lock ../slow", { cwd });
  await box.ok("bridge watch --once");
  assert.deepEqual(laptop.entries("docs", "slow"), [undefined]);

  laptop.declare("slow", { docs: "https://elsewhere.test/mcp" });
  await box.sh("git worktree unlock ../slow", { cwd });
  assert.match(await box.ok("bridge watch --once"), /slow: not linked/);
  assert.deepEqual(laptop.entries("docs", "slow"), [undefined]);
});

laptopTest("a new worktree's URL has the variables that setup had", async (laptop, box) => {
  const cwd = await laptop.repository("shop", { docs: { url: "${env:DOCS}/mcp" } });
  laptop.save("shop", { docs: signIn("a") });
  await laptop.setup([], { cwd, env: { DOCS: "https://docs.test" } });
  await laptop.addWorktree("fix", "shop");
  await box.ok("bridge watch --once");
  assert.deepEqual(laptop.entries("docs", "fix"), [signIn("a")]);
});

for (const [manager, file] of [["systemctl", UNIT_FILE], ["launchctl", PLIST_FILE]]) {
  laptopTest(
    `a reboot signs nobody out, and an upgrade is followed (${manager})`,
    async (laptop, box) => {
      laptop.useManager(manager);
      laptop.declare(undefined, { linear: laptop.provider().url });
      const cwd = await laptop.repository("shop", { docs: { url: laptop.provider().url } });
      laptop.save("shop", { docs: signIn("a") });
      await laptop.setup(["--no-service"], { cwd });
      assert.deepEqual([box.stat(file), box.read("service/calls")], [undefined, ""]);
      await laptop.setup();

      await laptop.shutDown();
      await laptop.addWorktree("fix", "shop");
      await laptop.boot();
      await until(() => laptop.entries("docs", "shop", "fix").every((entry) => entry?.tokens));

      for (const path of [file, USER_FILE]) {
        box.write(path, box.read(path).replace(laptop.program, "/old/bin/cursor-id"));
      }
      assert.match((await box.run("doctor --only mcp")).stdout, /command-missing[^]*service-stale/);
      assert.deepEqual((await laptop.setup()).plan.route, ["linear"]);
      assert.deepEqual((await box.json("doctor --only mcp")).findings, []);
      assert.equal(await watcherOf(box), Number(box.read("service/pid")));

      await laptop.setup(["--undo"]);
      assert.deepEqual([box.stat(file), box.list("service")], [undefined, ["calls"]]);
    },
  );
}

laptopTest(
  "a sign-in that login has made is used, and serves only one name",
  async (laptop, box) => {
    const linear = laptop.provider();
    laptop.declare(undefined, { linear: linear.url, work: linear.url });
    await box.run("mcp login linear");
    const { signIn, route } = (await laptop.setup()).plan;
    assert.deepEqual([signIn, route, linear.visits()], [["work"], ["linear", "work"], 2]);
  },
);

laptopTest("a repository's entry cannot make the user's server look open", async (laptop) => {
  const letsTeamIn = ({ headers }) => headers["x-team"] ? {} : undefined;
  const { url } = laptop.provider({ "/mcp": letsTeamIn });
  laptop.declare(undefined, { linear: url });
  const cwd = await laptop.repository("shop", { team: { url, headers: { "X-Team": "shop" } } });
  assert.equal(statesIn(await laptop.setup([], { cwd })).linear, "relay signed-in");
});
