// Failures that need TLS, a second process or over a minute.
import assert from "node:assert/strict";
import { connect, createServer } from "node:net";
import { freePort, until } from "../support/harness.ts";
import { answers, interopTest, makeCertificate, startServer } from "../support/programs.ts";
import {
  driveRelay,
  eventStream,
  never,
  renewalProcess,
  scriptedServer,
  startRelay,
} from "../support/relay.ts";
import { scriptedProvider, signIn } from "../support/scripted_provider.ts";

const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

/** A TCP path to a server. After `change`, its open connections stay open and carry nothing. */
async function network(box, url) {
  const sockets = [];
  const path = createServer((near) => {
    const far = connect(new URL(url).port, "127.0.0.1");
    near.pipe(far).pipe(near);
    for (const end of [near, far]) sockets.push(end.on("error", () => {}));
  });
  await new Promise((resolve) => path.listen(0, "127.0.0.1", resolve));
  box.defer(() => (path.close(), sockets.forEach((end) => end.destroy())));
  return {
    url: url.replace(/:\d+/, `:${path.address().port}`),
    change: () => sockets.forEach((end) => end.unpipe()),
  };
}

interopTest("a dead HTTP/2 connection fails its calls, and the stream is reopened", async (box) => {
  const streams = [];
  const slow = Promise.withResolvers();
  const server = scriptedServer(box, ({ verb, method, id }) => {
    if (verb === "GET") return streams[streams.push(eventStream()) - 1].response;
    if (method === "large") return Response.json({ id, result: { text: "x".repeat(2 ** 24) } });
    return method === "slow" ? slow.promise : method === "lost" ? never() : undefined;
  }, await makeCertificate(box));
  const { url, change } = await network(box, server.url);
  const relay = await startRelay(box, `${url} --ca-file ca.crt --timeout 8s`).initialize();
  const slowCall = relay.ask("slow");
  await until(() => server.requests.filter(({ verb }) => verb === "OPTIONS").length > 3);
  slow.resolve();
  assert.ok((await slowCall).result);

  // These cause a garbage collection, after which the stream must still be possible to abort.
  for (let call = 0; call < 3; call++) await relay.ask("large");
  const lost = relay.ask("lost");
  await until(() => server.sent("lost").length);
  change();
  for (const { error } of await Promise.all([lost, relay.ask("ping")])) {
    assert.match(error.message, /connection ended/);
  }
  assert.ok((await relay.ask("ping")).result);
  (await until(() => streams[1])).send({ method: "notifications/tools/list_changed" });
  await relay.next(({ method }) => method === "notifications/tools/list_changed");
});

/**
 * A relay and an HTTP/1.1 server, whose addresses exist only in a network namespace of their own. A
 * call with `run` has the server run that script, with the ports of its clients in $PORTS. One with
 * `ms` is answered after that time.
 */
async function relayInNamespace(box) {
  await makeCertificate(box, "192.0.2.1");
  box.write(
    "server.js",
    `const { readFileSync: read, writeFileSync } = require("fs");
    const ports = [];
    let streams = 0;
    const server = require("https").createServer({ key: read("tls.key"), cert: read("tls.crt") });
    server.keepAliveTimeout = 600000;
    server.on("connection", ({ remotePort }) => ports.push(remotePort));
    server.on("request", async (request, reply) => {
      if (request.method === "GET") {
        reply.writeHead(200, { "Content-Type": "text/event-stream" });
        return reply.write('data: {"method":"stream ' + ++streams + '"}\\n\\n');
      }
      // A probe must not find an idle connection, and learn from that one that all are dead.
      if (request.method === "OPTIONS") return reply.setHeader("Connection", "close").end();
      const { id, params = {} } = JSON.parse(await require("stream/consumers").text(request) || "{}");
      const env = { ...process.env, PORTS: ports.join(" ") };
      const run = () => require("child_process").execSync(params.run, { env });
      if (params.run) setTimeout(run, 300);
      setTimeout(() => reply.end(JSON.stringify({ id, result: {} })), params.ms ?? 0);
    }).listen(443, "192.0.2.1", () => writeFileSync("ready", ""));`,
  );
  const script =
    `ip link set lo up; ip addr add 192.0.2.1/32 dev lo; ip addr add 192.0.2.9/32 dev lo
    ip rule add pref 10 table local; ip rule del pref 0
    ${useSource("192.0.2.2")}; node server.js & trap "kill $!" EXIT
    until [ -e ready ]; do sleep 0.1; done
    cursor-id mcp connect https://192.0.2.1/mcp --ca-file ca.crt --timeout 8s`;
  const relay = driveRelay(box.spawn(["unshare", "-rn", "sh", "-ec", script], { stdin: "open" }));
  box.defer(() => relay.end());
  await relay.initialize();
  await relay.next(({ method }) => method === "stream 1");
  return relay;
}

function useSource(address) {
  return `ip addr add ${address}/32 dev lo; ip route replace local 192.0.2.1 dev lo src ${address}`;
}

const FORGET_CONNECTIONS =
  "for port in $PORTS; do ip rule add pref 5 dport $port blackhole; done; touch forgotten";

for (
  const [cause, run] of Object.entries({
    "the loss of its address": `${useSource("192.0.2.3")}; ip addr del 192.0.2.2/32 dev lo`,
    "a router that forgets it": FORGET_CONNECTIONS,
  })
) {
  interopTest(`over HTTP/1.1, a call ends with ${cause}, and a slow one goes on`, async (box) => {
    const relay = await relayInNamespace(box);
    const harmless = "ip addr del 192.0.2.9/32 dev lo";
    assert.ok((await relay.ask("slow", { run: harmless, ms: 12_000 })).result);
    const { error } = await relay.ask("lost", { run, ms: 600_000 });
    assert.match(error.message, /connection ended.*may have run/);
    await relay.next(({ method }) => method === "stream 2");
    assert.ok((await relay.ask("ping")).result);
  });
}

interopTest("a large call waits for a server that is too busy to read it", async (box) => {
  const relay = await relayInNamespace(box);
  await relay.ask("block", { run: "touch busy; sleep 15" });
  await until(() => box.stat("busy"));
  const large = await relay.ask("large", { text: "x".repeat(2 ** 22) });
  assert.equal(large.error, undefined);
});

interopTest("a large call ends if its connection dies before it is read", async (box) => {
  const relay = await relayInNamespace(box);
  await relay.ask("block", { run: `touch busy; sleep 3; ${FORGET_CONNECTIONS}` });
  await until(() => box.stat("busy"));
  const { error } = await relay.ask("large", { text: "x".repeat(2 ** 22) });
  assert.match(error.message, /connection ended/);
});

interopTest("a call that found no way to its server is not said to have run", async (box) => {
  const command = "unshare -rn cursor-id mcp connect https://192.0.2.1/mcp".split(" ");
  const relay = driveRelay(box.spawn(command, { stdin: "open" }));
  assert.match((await relay.ask("ping")).error.message, /cannot reach 192.0.2.1.*unreachable/);
});

interopTest("over HTTP/1.1, a call on an idle connection that has died ends", async (box) => {
  const relay = await relayInNamespace(box);
  await relay.ask("break", { run: FORGET_CONNECTIONS });
  await until(() => box.stat("forgotten"));
  assert.match((await relay.ask("ping")).error.message, /connection ended/);
});

interopTest(
  "a tool that blocks its whole server is not taken for a dead connection",
  async (box) => {
    const port = freePort();
    box.write(
      "server.js",
      `require("http").createServer((request, response) => {
      if (request.method === "POST") Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 9000);
      response.end('{"id":1,"result":{}}');
    }).listen(${port}, "127.0.0.1");`,
    );
    const url = `http://127.0.0.1:${port}/mcp`;
    await startServer(box, "node server.js", { isReady: () => answers(url) });
    assert.deepEqual((await startRelay(box, `${url} --timeout 4s`).ask("slow")).result, {});
  },
);

interopTest("a relay that sleeps through a refresh reads the reply when it wakes", async (box) => {
  const provider = scriptedProvider(box);
  await signIn(box, provider.url);
  provider.expire();
  const relay = startRelay(box, `${provider.url} --timeout 5m --verbose`);
  const signalBoth = async (signal) => {
    Deno.kill(await renewalProcess(relay), signal);
    relay.process.kill(signal);
  };
  provider.replies["/token"] = async () => {
    delete provider.replies["/token"];
    await signalBoth("SIGSTOP");
    await pause(100);
  };
  await relay.send({ id: 1, method: "ping" });
  await pause(65_000);
  await signalBoth("SIGCONT");
  assert.ok((await relay.answer(1)).result);
  assert.equal(provider.forms("/token").filter((form) => form.refresh_token).length, 1);
});
