import assert from "node:assert/strict";
import { until } from "../support/harness.ts";
import { startMcpProvider } from "../support/mcp_provider.ts";
import { CLIENTS } from "../support/programs.ts";
import { eventStream, INITIALIZE, scriptedServer } from "../support/relay.ts";
import { signIn, storedSignIn } from "../support/scripted_provider.ts";
import { interleave, mb, median, ms, row, speed, times } from "./measure.ts";

const echo = (text) => ({ name: "echo", arguments: { text } });

/** A stdio client that adds as little time of its own as it can. */
function startClient(box, [program, ...args]) {
  const streams = { stdin: "piped", stdout: "piped", stderr: "null" };
  const child = new Deno.Command(program, { args, env: box.env, clearEnv: true, ...streams })
    .spawn();
  const [writer, reader] = [child.stdin.getWriter(), child.stdout.getReader()];
  const send = (message) =>
    writer.write(new TextEncoder().encode(`${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`));
  let id = 0;
  async function ask(method, params) {
    await send({ id: ++id, method, params });
    const chunks = [];
    while (chunks.at(-1)?.at(-1) !== 0x0a) chunks.push((await reader.read()).value);
    const { result, error } = JSON.parse(Buffer.concat(chunks));
    assert.ok(result, error?.message);
  }
  return {
    ask,
    async initialize() {
      await ask("initialize", INITIALIZE);
      await send({ method: "notifications/initialized" });
    },
    /** `VmRSS` is what it holds now, `RssAnon` what each further copy would, `VmHWM` the most. */
    memory: (field) =>
      Deno.readTextFileSync(`/proc/${child.pid}/status`).match(`${field}:\\s+(\\d+)`)[1] / 1024,
    stop: () => (child.kill("SIGTERM"), child.status),
  };
}

/** The same requests with no relay between, to subtract. */
function directClient(url, token) {
  const headers = {
    authorization: `Bearer ${token}`,
    accept: "application/json, text/event-stream",
    "content-type": "application/json",
  };
  let id = 0;
  async function ask(method, params) {
    const body = JSON.stringify({ jsonrpc: "2.0", id: ++id, method, params });
    const response = await fetch(url, { method: "POST", headers, body });
    if (method === "initialize") {
      headers["mcp-session-id"] = response.headers.get("mcp-session-id");
      headers["mcp-protocol-version"] = INITIALIZE.protocolVersion;
    }
    assert.ok(JSON.parse(/^data: (\{.*)/m.exec(await response.text())[1]).result);
  }
  return { ask, initialize: () => ask("initialize", INITIALIZE) };
}

/** Both relays, each with a sign-in of its own at the real provider. */
async function signedIn(box) {
  const provider = await startMcpProvider(box);
  await signIn(box, provider.url, provider);
  const peer = ["node", `${CLIENTS}/node_modules/mcp-remote/dist/proxy.js`, provider.url];
  const first = box.spawn(peer, { stdin: "open", env: { BROWSER: "true" } });
  const address = await until(() => /http\S+\/auth\?\S+/.exec(first.stderr)?.[0]);
  await (await fetch(await provider.authorize(address))).text();
  await until(() => /Proxy established/.test(first.stderr));
  first.kill("SIGTERM");
  await first.done;
  return { provider, commands: [[box.program, "mcp", "connect", provider.url], peer] };
}

async function callTime(client, [method, params], calls) {
  const samples = [];
  for (let i = 0; i < calls; i++) {
    const started = performance.now();
    await client.ask(method, params);
    samples.push(performance.now() - started);
  }
  return median(samples);
}

async function mcp(box) {
  const { provider, commands } = await signedIn(box);
  const [ours, theirs] = await interleave(
    commands.map((command) => async () => {
      const started = performance.now();
      const client = startClient(box, command);
      await client.ask("initialize", INITIALIZE);
      const elapsed = performance.now() - started;
      await client.stop();
      return elapsed;
    }),
    { rounds: 11 },
  );
  row("`mcp connect`, first answer", ms(ours), "mcp-remote", ms(theirs), speed(ours, theirs), "");

  const clients = commands.map((command) => startClient(box, command));
  for (const client of clients) box.defer(client.stop);
  const all = [...clients, directClient(provider.url, storedSignIn(box).tokens.access)];
  for (const client of all) await client.initialize();
  function memoryRow(when) {
    for (const [what, field] of [["memory", "VmRSS"], ["unshared memory", "RssAnon"]]) {
      const [ours, theirs] = clients.map((client) => client.memory(field));
      const peak = field === "VmRSS" ? mb(clients[0].memory("VmHWM")) : "";
      row(
        `${what} ${when}`,
        mb(ours),
        "mcp-remote",
        mb(theirs),
        `${times(theirs / ours)} less`,
        peak,
      );
    }
  }
  async function addedRow(what, params, { calls, rounds }) {
    const [ours, theirs, direct] = await interleave(
      all.map((client) => () => callTime(client, ["tools/call", params], calls)),
      { rounds, warmUp: 1 },
    );
    const added = [ours - direct, theirs - direct];
    const [a, b] = added.map((value) => `${value.toFixed(2)} ms`);
    row(`time added to ${what}`, a, "mcp-remote", b, speed(...added), "");
  }
  for (const client of all) await callTime(client, ["tools/call", echo("hello")], 20);
  memoryRow("after 20 calls");
  await addedRow("a call", echo("hello"), { calls: 50, rounds: 39 });
  memoryRow("after 2,000 calls");
  const large = { name: "repeat", arguments: { times: 1_000_000 } };
  await addedRow("a 1 MB result", large, { calls: 3, rounds: 31 });
  const renewals = await interleave(
    clients.map((client) => async () => {
      await provider.expire();
      return await callTime(client, ["tools/call", echo("hello")], 1);
    }),
    { rounds: 11 },
  );
  const [renewing, peer] = renewals.map(ms);
  row("a call that renews the sign-in", renewing, "mcp-remote", peer, speed(...renewals), "");
}

async function longRun(box) {
  const { url } = scriptedServer(box, function (seen) {
    const stream = eventStream();
    stream.send({ id: seen.id, result: {} });
    return stream.close().response;
  });
  const client = startClient(box, [box.program, "mcp", "connect", url]);
  box.defer(client.stop);
  for (const [label, calls] of [["10,000", 10_000], ["50,000", 40_000], ["100,000", 50_000]]) {
    await callTime(client, ["tools/call", echo("hello")], calls);
    const [now, peak] = ["VmRSS", "VmHWM"].map((field) => mb(client.memory(field)));
    row(`\`mcp connect\`, memory after ${label} calls`, now, "", "", "", peak);
  }
}

async function endlessEvents(box) {
  const shapes = {
    "one line": "x",
    "short lines": "\ndata:x",
    "lines of 64 bytes": `\ndata:${"x".repeat(64)}`,
  };
  for (const [shape, unit] of Object.entries(shapes)) {
    const piece = new TextEncoder().encode(unit.repeat(2 ** 16 / unit.length));
    const { url } = scriptedServer(box, () => {
      const body = new ReadableStream({
        start: (stream) => stream.enqueue(new TextEncoder().encode("data:")),
        pull: (stream) => stream.enqueue(piece),
      });
      return new Response(body, { headers: { "Content-Type": "text/event-stream" } });
    });
    const client = startClient(box, [box.program, "mcp", "connect", url]);
    await assert.rejects(client.ask("ping"), /limit of 32 MiB/);
    row(
      `\`mcp connect\`, refusing an event of ${shape}`,
      "",
      "",
      "",
      "",
      mb(client.memory("VmHWM")),
    );
    await client.stop();
  }
}

export const SUITES = { mcp, "mcp-events": endlessEvents, "mcp-long": longRun };
