// Failures that need TLS, a second process or over a minute.
import assert from "node:assert/strict";
import { connect, createServer } from "node:net";
import { freePort, until } from "../support/harness.ts";
import { answers, interopTest, makeCertificate, startServer } from "../support/programs.ts";
import { eventStream, never, scriptedServer, startRelay } from "../support/relay.ts";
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
