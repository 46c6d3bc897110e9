import assert from "node:assert/strict";
import { freePort, ROOT, SECRET, until } from "../support/harness.ts";
import { startMcpProvider } from "../support/mcp_provider.ts";
import { CLIENTS, documented, interopTest } from "../support/programs.ts";
import { driveRelay, startRelay } from "../support/relay.ts";
import { signIn } from "../support/scripted_provider.ts";

async function assertCounts(provider, expected) {
  const counts = await provider.counts();
  assert.deepEqual(counts, { ...counts, refusals: 0, revocations: 0, ...expected });
}

async function signedIn(box, relayCount) {
  const provider = await startMcpProvider(box);
  await signIn(box, provider.url, provider);
  const relays = Array.from(
    { length: relayCount },
    () => startRelay(box, provider.url).initialize(),
  );
  return { provider, relays: await Promise.all(relays) };
}

interopTest(
  "the quick start carries agents side by side through a week on one sign-in",
  async (box) => {
    const provider = await startMcpProvider(box);
    box.write("home/.cursor/mcp.json", { mcpServers: { linear: { url: provider.url } } });
    await box.sh(`${documented("docs/mcp.md", "mcp setup --all").trim()} --yes`, {
      env: { BROWSER: provider.browser },
    });
    const { command, args } = JSON.parse(box.read("home/.cursor/mcp.json")).mcpServers.linear;
    function startAgent(worktree) {
      box.write(`${worktree}/.git`, "");
      const options = { cwd: box.path(worktree), stdin: "open" };
      return driveRelay(box.spawn([command, ...args], options)).initialize();
    }

    // Three agents stay up all week. A short one runs each day, in a worktree replaced midweek.
    const lasting = await Promise.all(["w1", "w2", "w3"].map(startAgent));
    for (const worktree of ["w4", "w5", "w4", "w6", "w4"]) {
      await provider.expire();
      const short = startAgent(worktree);
      const accounts = [...lasting, short].map(async (agent) => (await agent).call("whoami"));
      assert.deepEqual(await Promise.all(accounts), Array(4).fill("ada"));
      await (await short).end();
    }
    await assertCounts(provider, { signIns: 1, refreshes: 5, sessions: 3 + 5 });

    await box.sh(`${documented("docs/mcp.md", "--undo").trim()} --yes`);
    await assertCounts(provider, { signOuts: 1 });
    assert.match(await lasting[0].call("whoami"), /cursor-id mcp login linear$/);
  },
);

interopTest("12 relays at one expiry make one refresh", async (box) => {
  const { provider, relays } = await signedIn(box, 12);
  await provider.expire();
  const calls = relays.flatMap((relay) => [relay.call("whoami"), relay.call("whoami")]);
  assert.deepEqual(await Promise.all(calls), Array(24).fill("ada"));
  await assertCounts(provider, { signIns: 1, refreshes: 1 });
});

interopTest("a kill during a refresh hangs nobody, and an outage loses nothing", async (box) => {
  const { provider, relays: [victim] } = await signedIn(box, 1);
  const waiter = await startRelay(box, `${provider.url} --verbose`).initialize();
  await victim.call("whoami");
  await waiter.call("whoami");
  await provider.tokenEndpoint("hanging");
  await provider.expire();
  await victim.send({ id: "held", method: "ping" });
  await until(async () => (await provider.counts()).held);
  const waiting = waiter.call("whoami");
  await until(() => waiter.process.stderr.includes("taking the lock"));
  victim.process.kill("SIGKILL");
  await victim.process.done;
  await provider.tokenEndpoint("up");
  assert.equal(await waiting, "ada");

  await provider.tokenEndpoint("down");
  await provider.expire();
  assert.match(await waiter.call("whoami"), /HTTP 503/);
  await provider.tokenEndpoint("up");
  assert.equal(await waiter.call("whoami"), "ada");
  await assertCounts(provider, { signIns: 1, refreshes: 2 });
});

for (
  const [sdk, client] of Object.entries({
    TypeScript: ["node", `${CLIENTS}/quitting_client.js`],
    Python: [`${ROOT}/.tools/fastmcp/bin/python`, `${CLIENTS}/quitting_client.py`],
  })
) {
  interopTest(`the ${sdk} SDK's quit during a slow refresh loses no sign-in`, async (box) => {
    const { provider, relays: [other] } = await signedIn(box, 1);
    await other.call("whoami");
    await provider.tokenEndpoint("hanging");
    await provider.expire();
    const running = box.spawn([...client, provider.url], { stdin: "open" });
    await until(async () => (await provider.counts()).held);
    await running.input.close();
    const { status, stderr } = await running.done;
    assert.equal(status, 0, stderr);
    await provider.tokenEndpoint("up");
    assert.equal(await other.call("whoami"), "ada");
    await assertCounts(provider, { signIns: 1, refreshes: 1 });
  });
}

interopTest("a second account stays apart from the first", async (box) => {
  const provider = await startMcpProvider(box);
  const entry = { url: provider.url };
  box.write("home/.cursor/mcp.json", { mcpServers: { linear: entry, "linear-work": entry } });
  await signIn(box, "linear", provider);
  await box.sh("cursor-id mcp setup --yes", {
    env: { BROWSER: provider.browser, ACCOUNT: "ada at work" },
  });
  await provider.expire();
  const entries = Object.values(JSON.parse(box.read("home/.cursor/mcp.json")).mcpServers);
  const accounts = entries.map(async ({ command, args }) => {
    const relay = await driveRelay(box.spawn([command, ...args], { stdin: "open" })).initialize();
    return await relay.call("whoami");
  });
  assert.deepEqual(await Promise.all(accounts), ["ada", "ada at work"]);
  await assertCounts(provider, { signIns: 2, refreshes: 2 });
});

interopTest("the documented registered client signs in and refreshes", async (box) => {
  const [redirect, secret] = [`http://127.0.0.1:${freePort()}/callback`, `${SECRET} a+b%`];
  const provider = await startMcpProvider(box, {
    clients: [{ client_id: "my-app", client_secret: secret, redirect_uris: [redirect] }],
  });
  const example = documented("docs/mcp.md", "CLIENT_ID");
  box.write("home/.cursor/mcp.json", example.replace("https://chat.example.com/mcp", provider.url));
  await signIn(box, `chat --redirect-uri ${redirect}`, {
    env: { CHAT_SECRET: secret },
    authorize: provider.authorize,
  });
  await provider.expire();
  assert.equal(await (await startRelay(box, provider.url).initialize()).call("whoami"), "ada");
  await assertCounts(provider, { signIns: 1, refreshes: 1 });
});
