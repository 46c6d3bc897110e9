// Failures that need TLS, a second process or over a minute.
import assert from "node:assert/strict";
import { connect, createServer } from "node:net";
import { Channel } from "../../lib/mcp/relay/channel.ts";
import { freePort, until } from "../support/harness.ts";
import { answers, interopTest, makeCertificate, startServer } from "../support/programs.ts";
import { driveRelay, eventStream, never, scriptedServer, startRelay } from "../support/relay.ts";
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

interopTest("over HTTP/1.1, calls end with their address, and not with another", async (box) => {
  await makeCertificate(box, "192.0.2.1");
  const useSource = (address) =>
    `ip addr add ${address}/32 dev lo; ip route replace local 192.0.2.1 dev lo src ${address}`;
  // It keeps no idle connection, which a probe could find dead.
  box.write(
    "server.js",
    `const { readFileSync: read, writeFileSync } = require("fs");
    const { execSync } = require("child_process");
    let stream;
    require("https").createServer({ key: read("tls.key"), cert: read("tls.crt") }, async (request, reply) => {
      reply.setHeader("Connection", "close");
      if (request.method === "GET") {
        reply.writeHead(200, { "Content-Type": "text/event-stream" });
        return reply.write('data: {"method":"from ' + request.socket.remoteAddress + '"}\\n\\n');
      }
      const { id, method } = JSON.parse(await require("stream/consumers").text(request) || "{}");
      if (method === "lost") return execSync("${
      useSource("192.0.2.3")
    }; ip addr del 192.0.2.2/32 dev lo");
      if (method === "slow") execSync("ip addr del 192.0.2.9/32 dev lo");
      setTimeout(() => reply.end(JSON.stringify({ id, result: {} })), method === "slow" ? 12000 : 0);
    }).listen(443, "192.0.2.1", () => writeFileSync("ready", ""));`,
  );
  // All of these addresses exist only in a network namespace of the test's own.
  const script =
    `ip link set lo up; ip addr add 192.0.2.1/32 dev lo; ip addr add 192.0.2.9/32 dev lo
    ${useSource("192.0.2.2")}; node server.js & trap "kill $!" EXIT
    until [ -e ready ]; do sleep 0.1; done
    cursor-id mcp connect https://192.0.2.1/mcp --ca-file ca.crt --timeout 8s`;
  const relay = driveRelay(box.spawn(["unshare", "-rn", "sh", "-ec", script], { stdin: "open" }));
  box.defer(() => relay.end());
  await relay.initialize();
  await relay.next(({ method }) => method === "from 192.0.2.2");
  assert.ok((await relay.ask("slow")).result);
  assert.match((await relay.ask("lost")).error.message, /connection ended/);
  assert.ok((await relay.ask("ping")).result);
  await relay.next(({ method }) => method === "from 192.0.2.3");
});

interopTest("after a sleep a silent call ends, unless HTTP/2 shows it to be alive", async (box) => {
  // This reaches the servers under a name that does not count as loopback.
  const address = "::ffff:127.0.0.1";
  const slow = Promise.withResolvers();
  const tls = await makeCertificate(box, address);
  const http2 = scriptedServer(box, ({ verb }) => verb === "GET" ? slow.promise : undefined, tls);
  const port = freePort();
  box.write(
    "server.js",
    `require("https").createServer(${JSON.stringify(tls)}, (request, reply) => {
      if (request.method === "OPTIONS") reply.end();
    }).listen(${port}, "127.0.0.1", () => console.log("ready"));`,
  );
  await startServer(box, "node server.js", { isReady: ({ stdout }) => stdout });
  const [overHttp1, overHttp2] = [port, new URL(http2.url).port].map((port) => {
    const url = new URL(`https://[${address}]:${port}`);
    return new Channel(url, { certificates: box.read("ca.crt"), limitMs: 4000 })
      .fetch(url, {}).then((response) => response.text(), String);
  });
  const { now } = Date;
  Date.now = () => now() + 3_600_000;
  box.defer(() => Date.now = now);
  assert.match(await overHttp1, /connection ended/);
  await until(() => http2.requests.length > 7);
  slow.resolve(new Response("done"));
  assert.equal(await overHttp2, "done");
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
  const relay = startRelay(box, `${provider.url} --timeout 5m`);
  provider.replies["/token"] = async () => {
    delete provider.replies["/token"];
    relay.process.kill("SIGSTOP");
    await pause(100);
  };
  await relay.send({ id: 1, method: "ping" });
  await pause(65_000);
  relay.process.kill("SIGCONT");
  assert.ok((await relay.answer(1)).result);
  assert.equal(provider.forms("/token").filter((form) => form.refresh_token).length, 1);
});
