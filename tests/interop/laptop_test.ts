// A month on a laptop, against a real provider that rotates refresh tokens and revokes the chain
// when a spent one comes back.
import assert from "node:assert/strict";
import {
  launchdPlist,
  programInPlist,
  programInUnit,
  systemdUnit,
} from "../../lib/sharing/service_files.ts";
import { WAYS_OF_SAVING } from "../support/cursor_home.ts";
import { ROOT, until } from "../support/harness.ts";
import { Laptop, statesIn, USER_FILE } from "../support/laptop.ts";
import { startMcpProvider } from "../support/mcp_provider.ts";
import { CLIENTS, documented, interopTest } from "../support/programs.ts";
import { driveRelay, scriptedServer } from "../support/relay.ts";

for (const saving of WAYS_OF_SAVING) {
  interopTest(`one command lasts a month, and undo leaves no token (${saving})`, async (box) => {
    const laptop = new Laptop(box);
    laptop.useManager("systemctl");
    const [own, cursors] = await Promise.all([startMcpProvider(box), startMcpProvider(box)]);
    box.env.BROWSER = own.browser;
    const linked = { docs: cursors.url, "plugin-chat-api": cursors.modernUrl };
    const original = box.read(box.write(USER_FILE, {
      mcpServers: {
        linear: { url: own.url },
        notion: { command: "npx", args: ["-y", "mcp-remote", own.modernUrl] },
        open: { url: scriptedServer(box).url },
      },
    }));
    laptop.plugin("chat", { mcpServers: { api: { url: cursors.modernUrl } } });
    await laptop.repository("shop", { docs: { url: cursors.url } });
    await laptop.repository("blog");
    const trees = ["shop", "blog"];
    async function addTree(name, of = name.split("-")[0]) {
      await laptop.addWorktree(name, of);
      trees.push(name);
    }
    for (let i = 0; i < 12; i++) await addTree(`${trees[i % 2]}-${i}`);

    async function cursor(tree, server, command) {
      const { stdout, stderr } = await box.spawn(
        ["node", `${CLIENTS}/cursor_agent.js`, server, saving, linked[server]],
        { cwd: box.path(`work/${tree}`), stdin: `${command}\n` },
      ).done;
      assert.equal(stdout, "ready\nok\n", `${server} in ${tree}: ${stderr}`);
    }
    async function callThroughRelay(name) {
      const { command, args } = JSON.parse(box.read(USER_FILE)).mcpServers[name];
      const relay = driveRelay(box.spawn([command, ...args], { stdin: "open" }));
      await relay.initialize();
      assert.match(await relay.call("whoami"), /ada/);
      await relay.end();
    }
    /** A person is slower than the watcher, but on a busy machine a test may not be. */
    const pause = () =>
      until(async () => {
        const { changes, updated } = await box.json("bridge sync --dry-run");
        return changes.length + updated.length === 0 && trees.every((it) => laptop.isLinked(it));
      });
    for (const server of Object.keys(linked)) await cursor("shop-0", server, "login");

    await box.sh(`${documented("docs/mcp.md", "mcp setup --all").trim()} --yes`, {
      cwd: box.path("work/blog"),
    });
    assert.deepEqual(Object.values(statesIn(await box.json("mcp list"))), [
      "relay signed-in",
      "relay signed-in",
      "cursor ready",
      "link signed-in",
      "link signed-in",
    ]);

    for (let day = 1; day <= 30; day++) {
      await Promise.all([own.expire(), cursors.expire()]);
      if (day % 7 === 0) await laptop.shutDown(), await laptop.boot();
      if (day % 5 === 0) {
        const [oldest] = trees.splice(2, 1);
        await box.sh(`git -C work/${oldest.split("-")[0]} worktree remove ../${oldest}`);
        await addTree(`shop-day${day}`);
      }
      const shops = trees.filter((name) => name.startsWith("shop"));
      await pause();
      await cursor(shops.at(-(day % 5) - 1), "docs", "call");
      await pause();
      await Promise.all([
        cursor(trees[day % trees.length], "plugin-chat-api", "call"),
        ...["linear", "linear", "notion"].map(callThroughRelay),
      ]);
      await pause();
    }
    for (const provider of [own, cursors]) {
      const { signIns, refreshes, revocations } = await provider.counts();
      assert.deepEqual([signIns, refreshes, revocations], [2, 60, 0]);
    }

    const tokens = Object.values(laptop.master).map(({ tokens }) => tokens.refresh_token);
    await box.sh(`${documented("docs/mcp.md", "--undo").trim()} --yes`);
    assert.equal(box.read(USER_FILE), original);
    assert.ok((await own.counts()).signOuts >= 2);
    for (const token of tokens) {
      assert.deepEqual(laptop.filesWith(token), [laptop.authPath("shop")]);
    }
    assert.deepEqual(laptop.files().filter((path) => !path.endsWith("/mcp.json")), [
      laptop.authPath("shop"),
    ]);
    await cursors.expire();
    for (const server of Object.keys(linked)) await cursor("shop", server, "call");
  });
}

const VERIFY = `for dir in "$DEBS"/lib/*-gnu "$DEBS"/usr/lib/*-gnu "$DEBS"/usr/lib/*-gnu/systemd; do
    export LD_LIBRARY_PATH="$dir\${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
  done
  export SYSTEMD_UNIT_PATH="$DEBS/lib/systemd/system:$DEBS/usr/lib/systemd/system"
  "$DEBS/usr/bin/systemd-analyze" verify --man=no "$UNIT" 2>&1`;

interopTest("systemd accepts the unit, and the plist parses, whatever the path", async (box) => {
  for (const folder of ["plain", "My Apps 100%", `o'brien "$HOME" \\ <&> é`]) {
    const program = box.write(`${folder}/cursor-id`, "#!/bin/sh\n", 0o755);
    const job = { command: [program, "bridge", "watch"], dataDir: box.path(folder) };
    const unit = box.write("units/cursor-id-watch.service", systemdUnit(job), 0o644);
    assert.equal(await box.sh(VERIFY, { env: { UNIT: unit, DEBS: `${ROOT}/.tools/systemd` } }), "");

    const plist = JSON.parse(
      await box.sh(
        "python3 -c 'import json, plistlib, sys; print(json.dumps(plistlib.loads(sys.stdin.buffer.read())))'",
        { stdin: launchdPlist(job) },
      ),
    );
    assert.deepEqual(plist.ProgramArguments, job.command);
    assert.deepEqual(plist.EnvironmentVariables, { CURSOR_DATA_DIR: job.dataDir });
    assert.deepEqual([programInUnit(systemdUnit(job)), programInPlist(launchdPlist(job))], [
      program,
      program,
    ]);
  }
});
