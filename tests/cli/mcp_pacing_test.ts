// How often the relay asks, and how long it waits.
import assert from "node:assert/strict";
import { test, until } from "../support/harness.ts";
import { never, plainReply, scriptedServer, startRelay, status } from "../support/relay.ts";
import { scriptedProvider, signIn } from "../support/scripted_provider.ts";

const errorOf = async (relay) => (await relay.ask("ping")).error?.message;
const refreshes = (provider) => provider.forms("/token").filter((form) => form.refresh_token);

test("a server that refuses every token does not cost a refresh for each call", async (box) => {
  const provider = scriptedProvider(box);
  await signIn(box, provider.url);
  provider.oldestAccepted = Infinity;
  const relay = startRelay(box, provider.url);
  const errors = await Promise.all([errorOf(relay), errorOf(relay)]);
  while (errors.length < 20) errors.push(await errorOf(relay));
  for (const error of errors) assert.match(error, /refused the credential/);
  assert.ok(refreshes(provider).length <= 2, `${refreshes(provider).length} refreshes`);
});

test("a provider's Retry-After holds for later calls too", async (box) => {
  const provider = scriptedProvider(box);
  await signIn(box, provider.url);
  provider.expire();
  provider.replies["/token"] = () => status(429, { "Retry-After": "3600" });
  const relay = startRelay(box, provider.url);
  for (let call = 0; call < 3; call++) assert.match(await errorOf(relay), /HTTP 429/);
  assert.equal(refreshes(provider).length, 1);
});

test("a rate-limited call goes again after Retry-After, and no other does", async (box) => {
  const replies = [[429, "1"], undefined, [429, "3600"], [503, "1"]];
  const times = [];
  const server = scriptedServer(box, () => {
    const [code, after] = replies[times.push(performance.now()) - 1] ?? [];
    return code && status(code, { "Retry-After": after });
  });
  const relay = startRelay(box, server.url);
  assert.equal(await errorOf(relay), undefined);
  assert.ok(times[1] - times[0] >= 1000);
  assert.match(await errorOf(relay), /HTTP 429; try again in 60m/);
  assert.match(await errorOf(relay), /HTTP 503/);
  assert.equal(times.length, 4);
});

test("the server's stream is reopened no sooner than Retry-After", async (box) => {
  const times = [];
  const server = scriptedServer(box, ({ verb }) => {
    if (verb === "GET" && times.push(performance.now())) return status(503, { "Retry-After": "1" });
  });
  await startRelay(box, server.url).initialize();
  await until(() => times.length > 1);
  assert.ok(times[1] - times[0] >= 1000);
});

test("the relay's own requests have a deadline, and a client's call has none", async (box) => {
  const slow = Promise.withResolvers();
  let hangsOn = "notifications/initialized";
  const server = scriptedServer(box, (seen) => {
    if (seen.method === hangsOn) return never();
    if (seen.method === "slow") return slow.promise;
    if (seen.method === "lose") return status(404);
    return plainReply(seen, { "Mcp-Session-Id": "s" });
  });
  const relay = await startRelay(box, `${server.url} --timeout 2s`).initialize();
  const slowCall = relay.ask("slow");
  assert.equal(await errorOf(relay), undefined);
  hangsOn = "initialize";
  assert.match((await relay.ask("lose")).error.message, /did not answer in time/);
  hangsOn = "nothing";
  assert.equal(await errorOf(relay), undefined);
  slow.resolve();
  assert.ok((await slowCall).result);
});
