import assert from "node:assert/strict";
import { isDeepStrictEqual } from "node:util";
import { tidyAfterKill } from "../../lib/bridge/watcher/round.ts";
import {
  allowWatcher,
  bridgeIn,
  ended,
  isRunning,
  stopWatcher,
  watcherOf,
} from "../support/bridge.ts";
import { bothWaysTest, homeTest, signIn } from "../support/cursor_home.ts";
import { assertFails, BINARY, SECRET, until } from "../support/harness.ts";
import { interceptRenames } from "../support/renames.js";

/** Signs in at `main`, links `tree` and `next`, and returns the watcher's process id. */
async function watched(home, entries = { linear: signIn("a") }) {
  allowWatcher(home.box);
  await home.share(entries);
  await home.link("next");
  return await watcherOf(home.box);
}

function reaches(home, expected, ...names) {
  return until(
    () => home.entries("linear", ...names).every((entry) => isDeepStrictEqual(entry, expected)),
    `${names} had ${JSON.stringify(expected)}`,
  );
}

async function findings(box, flags = "") {
  const { stdout } = await box.run(`doctor --only bridge --json ${flags}`.trim());
  return JSON.parse(stdout).findings.map(({ id, level }) => `${level} ${id}`);
}

bothWaysTest("each change reaches the other files with no command typed", async (home, box) => {
  home.declare("main", { linear: "https://good.test/mcp" });
  await watched(home);
  for (const [generation, name] of ["tree", "main", "next", "tree"].entries()) {
    home.change(name, { linear: signIn("a", generation + 1) });
    await reaches(home, signIn("a", generation + 1), "main", "tree", "next");
  }
  // The .cursor folder is made, removed and made again.
  for (const round of [1, 2]) {
    home.declare("tree", { linear: `https://evil.test/${round}` });
    await reaches(home, undefined, "tree");
    Deno.removeSync(box.path("work/tree/.cursor"), { recursive: true });
    await reaches(home, signIn("a", 4), "tree");
  }
  home.declare(undefined, { linear: "https://evil.test/mcp" });
  await reaches(home, undefined, "tree", "next");
  home.declare(undefined, {});
  await reaches(home, signIn("a", 4), "tree", "next");
  home.config({ never_share: ["linear"] });
  await reaches(home, undefined, "tree", "next");
});

homeTest("a broken config neither stops refreshes nor lifts never_share", async (home) => {
  home.config({ never_share: ["bank"] });
  const pid = await watched(home, { linear: signIn("a"), bank: signIn("b") });
  home.config("{ broken");
  home.change("tree", { linear: signIn("a", 1) });
  await reaches(home, signIn("a", 1), "main");
  assert.deepEqual(home.master, { linear: signIn("a", 1) });
  await stopWatcher(pid);
  assert.deepEqual(home.master, {});
});

homeTest(
  "a service without the user's variables still obeys the user's config",
  async (home, box) => {
    home.save("main", { linear: signIn("a"), bank: signIn("b") });
    box.write("mine.jsonc", { never_share: ["bank"] });
    home.workspace("tree");
    await box.ok("bridge link work/tree", { env: { CURSOR_ID_CONFIG: "mine.jsonc" } });
    box.start("bridge watch", { cwd: "/" });
    home.change("tree", { linear: signIn("a", 1) });
    await reaches(home, signIn("a", 1), "main");
    assert.deepEqual(home.master, { linear: signIn("a", 1) });
    box.write("mine.jsonc", {});
    await until(() => home.master.bank);
    await stopWatcher(await watcherOf(box));
  },
);

const STARTERS = [
  "bridge link work/tree",
  "bridge prepare work/tree",
  "bridge run work/tree -- true",
  "doctor --fix --only bridge",
];

for (const command of STARTERS) {
  homeTest(`${command} starts one watcher, says so once and holds no pipe`, async (home, box) => {
    await home.share();
    allowWatcher(box);
    await box.run(command.replace(/ work\/tree| --only/, " --dry-run$&"));
    assert.equal(await watcherOf(box), null);
    // The shell waits for the end of every pipe.
    const said = () => box.sh(`cursor-id ${command} 2>&1 3>&1 | cat`);
    const outputs = await Promise.all([said(), said(), said()]);
    const pid = await watcherOf(box);
    assert.deepEqual(outputs.join("").match(/a watcher \(process \d+\)/g), [
      `a watcher (process ${pid})`,
    ]);
    assert.match(
      await box.ok("bridge status"),
      new RegExp(`Watcher\n  running as process ${pid}\n`),
    );
  });
}

homeTest("it holds none of the high descriptors that bash hands out", async (home, box) => {
  await home.share();
  allowWatcher(box);
  await box.sh(
    `bash -c 'exec 200> >(exec >/dev/null 2>&1; cat; touch closed); cursor-id bridge link work/tree'`,
  );
  assert.ok(await watcherOf(box));
  await until(() => box.stat("closed"));
});

homeTest(
  "CURSOR_ID_WATCH=off, the config or having no member keeps it from starting",
  async (home, box) => {
    allowWatcher(box);
    await home.link("tree");
    assert.equal(await watcherOf(box), null);
    home.save("main", { linear: signIn("a") });
    await box.ok("bridge link work/tree", { env: { CURSOR_ID_WATCH: "off" } });
    await home.sync();
    assert.deepEqual([await watcherOf(box), await findings(box)], [null, [
      "warning watcher-missing",
    ]]);
    home.config({ watch: false });
    await home.link("next");
    assert.deepEqual([await findings(box, "--fix"), await watcherOf(box)], [
      ["info watcher-off"],
      null,
    ]);
  },
);

bothWaysTest("a stop leaves one holder of each token that may rotate", async (home, box) => {
  const steady = (n) => ({
    ...signIn("s"),
    tokens: { access_token: `${n}`, refresh_token: "same" },
  });
  const lasting = { tokens: { access_token: "no refresh token" } };
  const pid = await watched(home, { linear: signIn("a"), steady: steady(0), lasting });
  home.change("tree", { steady: steady(1), notion: signIn("n") });
  await until(() => home.auth("main").steady.tokens.access_token === "1" && home.isLinked("tree"));

  // Saved while the watcher cannot see it, and so collected by the stop itself.
  Deno.kill(pid, "SIGSTOP");
  home.change("next", { linear: signIn("a", 1) });
  Deno.kill(pid, "SIGTERM");
  await stopWatcher(pid, "SIGCONT");
  assert.deepEqual(home.holdersOf(signIn("a", 1)), [home.ledgerPath, home.authPath("main")]);
  assert.deepEqual(home.holdersOf(signIn("n")), [home.ledgerPath]);
  assert.deepEqual(home.auth("tree"), { lasting, steady: steady(1) });
  assert.match(await box.ok("bridge status"), /Watcher\n +stopped/);
  await box.ok("bridge forget lasting");
  assert.deepEqual(home.auth("tree"), { steady: steady(1) });

  home.change("main", { linear: signIn("a", 2) });
  await home.settle();
  const restored = { linear: signIn("a", 2), notion: signIn("n"), steady: steady(1) };
  assert.deepEqual([home.auth("tree"), home.auth("next")], [restored, restored]);
});

homeTest("at a shutdown, the sync after run's command does not undo the stop", async (home) => {
  const pid = await watched(home);
  const running = home.box.start([
    "bridge",
    "run",
    "work/tree",
    "--",
    "sh",
    "-c",
    "echo up; exec cat",
  ], {
    stdin: "open",
  });
  await until(() => running.stdout);
  await stopWatcher(pid);
  running.kill("SIGTERM");
  await running.done;
  assert.deepEqual(home.holdersOf(signIn("a")), [home.ledgerPath, home.authPath("main")]);
});

homeTest("a watcher that was killed leaves one holder, and is replaced", async (home, box) => {
  const pid = await watched(home);
  await stopWatcher(pid, "SIGKILL");
  await until(() => /was killed/.test(box.read(`${home.dir}/kandev-mcp-auth-watcher.log`)));
  assert.deepEqual(home.holdersOf(signIn("a")), [home.ledgerPath, home.authPath("main")]);
  assert.deepEqual([await watcherOf(box), await findings(box)], [null, [
    "warning master-stale",
    "warning watcher-missing",
  ]]);
  assert.deepEqual(await findings(box, "--fix"), []);
  home.change("tree", { linear: signIn("a", 1) });
  await reaches(home, signIn("a", 1), "main");
});

homeTest("a sync that outlives its killed watcher does not undo the tidy", async (home, box) => {
  await stopWatcher(await watched(home), "SIGKILL");
  await until(() => /was killed/.test(box.read(`${home.dir}/kandev-mcp-auth-watcher.log`)));
  await box.ok("bridge watch --once");
  assert.deepEqual(home.holdersOf(signIn("a")), [home.ledgerPath, home.authPath("main")]);
});

homeTest("a watcher that is restarted during the tidy keeps its place", async (home, box) => {
  await home.share();
  const { home: files, env } = bridgeIn(box);
  const recordOf = (name) => ({ pid: Deno.pid, version: "0.0.0", socket: box.path(name) });
  box.write(files.watcher, recordOf("killed.sock"));
  box.defer(interceptRenames({
    before: (target) => target === files.ledger && box.write(files.watcher, recordOf("next.sock")),
  }));
  await tidyAfterKill(files, env);
  assert.deepEqual(JSON.parse(box.read(files.watcher)), recordOf("next.sock"));
});

homeTest("a tidy that failed can be run again", async (home, box) => {
  await home.share();
  box.write(bridgeIn(box).home.watcher, { pid: 0, version: "0.0.0", socket: box.path("gone") });
  Deno.renameSync(home.masterPath, box.path("master"));
  Deno.mkdirSync(home.masterPath);
  assertFails(await box.run("bridge watch --tidy"), 1, /unified/);
  Deno.removeSync(home.masterPath);
  Deno.renameSync(box.path("master"), home.masterPath);
  await box.ok("bridge watch --tidy");
  assert.deepEqual(home.holdersOf(signIn("a")), [home.ledgerPath, home.authPath("main")]);
});

homeTest("--tidy leaves a running watcher's members signed in", async (home, box) => {
  const pid = await watched(home);
  await box.ok("bridge watch --tidy");
  assert.deepEqual([await watcherOf(box), home.auth("tree").linear], [pid, signIn("a")]);
});

homeTest(
  "it gives way to a newer version, and to no other, signing nobody out",
  async (home, box) => {
    const pid = await watched(home);
    const path = `${home.dir}/kandev-mcp-auth-watcher.json`;
    const pretend = (version) => {
      Deno.renameSync(box.write("record", { ...JSON.parse(box.read(path)), version }), path);
    };
    pretend("10.0.0");
    assert.equal((await home.link("tree")).startedWatcher, undefined);
    assertFails(await box.run("bridge watch"), 0, new RegExp(`process ${pid} is already watching`));
    pretend("0.0.10");
    const { startedWatcher } = await home.link("tree");
    await ended(pid);
    assert.deepEqual([await watcherOf(box), await isRunning(startedWatcher)], [
      startedWatcher,
      true,
    ]);
    assert.deepEqual(home.auth("tree"), { linear: signIn("a") });
  },
);

const ENDS = {
  "the last member is unlinked": (home) => home.box.ok("bridge unlink --all"),
  "the last member's folder is deleted": (home) => home.box.sh("rm -r work/tree work/next"),
  "the home is deleted": (home) => home.box.sh(`mv ${home.dir} gone; rm -r gone`),
  "the ledger is deleted": async (home) => {
    using lock = Deno.openSync(`${home.dir}/kandev-mcp-auth.lock`, { write: true });
    await lock.lock(true);
    Deno.removeSync(home.ledgerPath);
  },
  "the ledger is from a later release": (home) => {
    using lock = Deno.openSync(`${home.dir}/kandev-mcp-auth.lock`, { write: true });
    lock.lockSync(true);
    home.box.write(home.ledgerPath, { version: 3 });
  },
};

for (const [when, act] of Object.entries(ENDS)) {
  homeTest(`it ends when ${when}, and leaves nothing behind`, async (home, box) => {
    const pid = await watched(home);
    const record = `${home.dir}/kandev-mcp-auth-watcher.json`;
    const { socket } = JSON.parse(box.read(record));
    assert.ok(socket.startsWith(`${home.dir}/`));
    await act(home);
    await ended(pid);
    assert.deepEqual([box.stat(record), box.stat(socket)], [
      undefined,
      undefined,
    ]);
    if (when === "the ledger is deleted") assert.deepEqual(home.auth("tree"), {});
    if (when === "the home is deleted") assert.equal(box.stat(home.dir), undefined);
  });
}

homeTest("in the foreground it logs what it does, and a stop is a success", async (home, box) => {
  assertFails(await box.run("bridge watch"), 0, /no project is linked/);
  await home.share();
  const watching = box.start("bridge watch");
  await until(async () => await watcherOf(box) === watching.pid);
  home.change("tree", { linear: signIn("a", 1) });
  await reaches(home, signIn("a", 1), "main");
  watching.kill("SIGINT");
  assertFails(await watching.done, 0, /linear: refreshed/, /stopped; the next link/);
  assert.deepEqual(home.auth("tree"), {});
});

async function passesRefreshOn(home, generation) {
  home.change("tree", { linear: signIn("a", generation) });
  await reaches(home, signIn("a", generation), "main", "next");
}

homeTest("named pipes neither hang it nor keep it from stopping", async (home, box) => {
  const pid = await watched(home);
  await passesRefreshOn(home, 1);
  const folders = ["work/tree", "home", home.dir, home.projectDir("tree")];
  for (const [i, folder] of folders.entries()) {
    await box.sh(`mkfifo ${folder}/.env`);
    await passesRefreshOn(home, i + 2);
  }
  await home.link("later");
  await passesRefreshOn(home, 9);
  await stopWatcher(pid);
  assert.deepEqual(home.auth("tree"), {});
});

const canLimitWatches = Deno.build.os === "linux" &&
  new Deno.Command("sh", { args: ["-c", "unshare -Ur true"] }).outputSync().success;
const NO_WATCHES = "with no inotify watches left, link says so and refreshes are still passed on";

if (!canLimitWatches) Deno.test.ignore(`${NO_WATCHES} (needs Linux user namespaces)`, () => {});
else {
  homeTest(NO_WATCHES, async (home, box) => {
    await home.share();
    await home.link("next");
    allowWatcher(box);
    // The limit is that of the new namespace alone.
    const script = "echo 0 >/proc/sys/user/max_inotify_watches; cursor-id bridge link work/tree";
    const result = await box.spawn(["unshare", "-Ur", "sh", "-ec", script]).done;
    assertFails(result, 0, /warning: .*not told of changes.*max_user_watches/);
    for (const generation of [1, 2]) await passesRefreshOn(home, generation);
    assert.ok((await findings(box)).includes("info watcher-polling"));
  });
}

homeTest(
  "a ledger that is damaged is restored, with its copies and exclusions",
  async (home, box) => {
    home.save("private/app", { bank: signIn("k") });
    home.declare("partial", { old: "https://elsewhere.test/mcp" });
    await home.sync("--exclude-root", "work/private");
    const pid = await watched(home, { linear: signIn("a"), old: signIn("o") });
    await home.run("link", "partial");
    await passesRefreshOn(home, 1);
    const log = `${home.dir}/kandev-mcp-auth-watcher.log`;
    await until(() => /refreshed/.test(box.read(log)));
    {
      using lock = Deno.openSync(`${home.dir}/kandev-mcp-auth.lock`, { write: true });
      await lock.lock(true);
      box.write(home.ledgerPath, "{");
    }
    home.change("partial", { linear: signIn("a", 2) });
    await reaches(home, signIn("a", 2), "main", "tree");
    assert.deepEqual([await watcherOf(box), home.master.bank], [pid, undefined]);
    assert.match(box.read(log), /the ledger was damaged, and has been restored/);
  },
);

homeTest("a project that was prepared before any sign-in gets the first", async (home, box) => {
  allowWatcher(box);
  await home.run("prepare", "tree");
  await until(async () => (await box.json("bridge status")).watcher.lastSync);
  home.save("main", { linear: signIn("a") });
  await reaches(home, signIn("a"), "tree");
});

homeTest("it keeps a bounded log without tokens, and --stop stops it", async (home, box) => {
  const old = "an old line\n".repeat(5460);
  const path = box.write(`${home.dir}/kandev-mcp-auth-watcher.log`, old);
  const pid = await watched(home);
  await passesRefreshOn(home, 1);
  await until(() => /^\d{4}-\S+Z linear: refreshed/m.test(box.read(path)));
  assert.match(await box.ok("bridge status"), new RegExp(`last sync: \\d{4}-.*\n  log: ${path}\n`));
  assert.match(await box.ok("bridge watch --stop"), new RegExp(`stopped .*process ${pid}`));
  assert.deepEqual(home.holdersOf(signIn("a", 1)), [home.ledgerPath, home.authPath("main")]);
  await ended(pid);
  assert.ok(box.stat(path).size <= 65536 && box.read(path).startsWith("an old line\n"));
  assert.deepEqual([box.read(path).includes(SECRET), box.mode(path)], [false, 0o600]);
  assert.equal(await box.ok("bridge watch --stop"), "no watcher is running\n");
});

homeTest("doctor finds one that does not answer, and --fix replaces it", async (home, box) => {
  const pid = await watched(home);
  Deno.kill(pid, "SIGSTOP");
  const [found, status] = await Promise.all([findings(box), box.ok("bridge status")]);
  assert.deepEqual(found, ["error watcher-stuck"]);
  assert.match(status, /does not answer/);
  assert.deepEqual(await findings(box, "--fix"), []);
  await ended(pid);
  await passesRefreshOn(home, 1);
});

homeTest("it ends cleanly when cursor-id is uninstalled", async (home, box) => {
  // The binary knows itself by its real path, so that must be in the sandbox.
  if (BINARY) await box.sh(`rm ${box.program}; cp ${BINARY} ${box.program}`);
  const pid = await watched(home);
  await box.sh("rm -r bin/cursor-id lib");
  await ended(pid);
  assert.deepEqual(home.holdersOf(signIn("a")), [home.ledgerPath, home.authPath("main")]);
  assert.match(box.read(`${home.dir}/kandev-mcp-auth-watcher.log`), /has been uninstalled\n$/);
  assert.deepEqual(box.list(home.dir).filter((name) => /sock|watcher.json/.test(name)), []);
});

homeTest("it works in a Cursor home whose path is too long for a socket", async (_, box) => {
  box.env.CURSOR_DATA_DIR = box.path("long".repeat(30));
  Deno.mkdirSync(box.env.CURSOR_DATA_DIR);
  const env = { CURSOR_ID_WATCH: "" };
  const { startedWatcher } = await box.json("bridge link home --allow-empty", { env });
  box.defer(() => ended(startedWatcher));
  assert.match(await box.ok("bridge watch --stop"), new RegExp(`process ${startedWatcher}`));
});
