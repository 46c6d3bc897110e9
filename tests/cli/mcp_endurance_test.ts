// The relay neither loses a sign-in nor hangs, whatever the disk, the client or the server does.
import assert from "node:assert/strict";
import { ended } from "../support/bridge.ts";
import { assertFails, BINARY, ROOT, SECRET, test, until } from "../support/harness.ts";
import {
  driveRelay,
  eventStream,
  INITIALIZE,
  never,
  plainReply,
  renewalProcess,
  scriptedServer,
  startRelay,
  status,
} from "../support/relay.ts";
import { scriptedProvider, signIn, STORE, storedSignIn } from "../support/scripted_provider.ts";

const errorOf = async (relay) => (await relay.ask("ping")).error?.message;
const refreshes = (provider) => provider.forms("/token").filter((form) => form.refresh_token);
const isRenewed = (box) => storedSignIn(box).tokens.refresh === `${SECRET}-refresh-2`;

/** A sign-in that is due, and whose `paths` become read-only while the provider renews it. */
async function failingDisk(box, paths) {
  const provider = scriptedProvider(box);
  await signIn(box, provider.url);
  await box.dropRoot();
  provider.expire();
  provider.replies["/token"] = () => paths().forEach((path) => Deno.chmodSync(path, 0o500));
  return provider;
}

test("new tokens go into reserved space when no new file can be made", async (box) => {
  const provider = await failingDisk(box, () => [box.path(STORE)]);
  assert.equal(await errorOf(startRelay(box, provider.url)), undefined);
  assert.ok(isRenewed(box));
});

test("tokens that cannot be saved are used, guarded and saved later", async (box) => {
  const provider = await failingDisk(box, () => [box.path(STORE), storedSignIn(box).path]);
  const relay = startRelay(box, provider.url);
  for (let call = 0; call < 2; call++) assert.equal(await errorOf(relay), undefined);
  assert.ok(!isRenewed(box));
  const other = startRelay(box, `${provider.url} --verbose`);
  const waiting = errorOf(other);
  await until(() => other.process.stderr.includes("taking the lock"));
  const ending = relay.end();
  Deno.chmodSync(box.path(STORE), 0o700);
  assert.match((await ending).stderr, /kept in memory/);
  assert.equal(await waiting, undefined);
  assert.deepEqual([isRenewed(box), refreshes(provider).length], [true, 1]);
});

/** A relay whose first refresh the provider has received, and answers only after `release`. */
async function slowRefresh(box) {
  const provider = scriptedProvider(box);
  await signIn(box, provider.url);
  provider.expire();
  const { promise, resolve: release } = Promise.withResolvers();
  provider.replies["/token"] = () => refreshes(provider).length === 1 ? promise : undefined;
  const relay = startRelay(box, `${provider.url} --verbose`);
  await relay.send({ id: "first", method: "ping" });
  await until(() => refreshes(provider).length);
  return { provider, relay, release, renewal: await renewalProcess(relay) };
}

test("a refresh outlives a killed relay, and a request to stop", async (box) => {
  const { provider, relay, release, renewal } = await slowRefresh(box);
  relay.process.kill("SIGKILL");
  await relay.process.done;
  for (const signal of ["SIGTERM", "SIGHUP", "SIGINT"]) Deno.kill(renewal, signal);
  release();
  assert.equal(await errorOf(startRelay(box, provider.url)), undefined);
  assert.deepEqual([isRenewed(box), refreshes(provider).length], [true, 1]);
});

test("a renewal that is killed fails its call, and holds up no other", async (box) => {
  const { relay, renewal } = await slowRefresh(box);
  Deno.kill(renewal, "SIGKILL");
  assert.match((await relay.answer("first")).error.message, /cut short/);
  assert.equal(await errorOf(relay), undefined);
});

test("a refresh does not replace a login that came after the store was deleted", async (box) => {
  const { provider, relay, release } = await slowRefresh(box);
  Deno.removeSync(box.path(STORE), { recursive: true });
  delete provider.replies["/token"];
  await signIn(box, provider.url);
  const { tokens } = storedSignIn(box);
  release();
  await relay.answer("first");
  await relay.end();
  assert.deepEqual(storedSignIn(box).tokens, tokens);
});

test("a renewal ends when its store has been deleted", async (box) => {
  const { relay, release } = await slowRefresh(box);
  Deno.removeSync(box.path(STORE), { recursive: true });
  release();
  assert.match((await relay.answer("first")).error.message, /mcp login/);
  assert.equal((await relay.end()).status, 0);
});

test("the relay saves the tokens that a killed renewal could not", async (box) => {
  const provider = await failingDisk(box, () => [box.path(STORE), storedSignIn(box).path]);
  const relay = startRelay(box, `${provider.url} --verbose`);
  assert.equal(await errorOf(relay), undefined);
  Deno.kill(await renewalProcess(relay), "SIGKILL");
  await until(() => relay.process.stderr.match(/kept in memory/g).length === 2);
  Deno.chmodSync(box.path(STORE), 0o700);
  await relay.end();
  assert.deepEqual([isRenewed(box), refreshes(provider).length], [true, 1]);
});

test("a relay that is stopped while it waits for the lock sends no refresh", async (box) => {
  const provider = scriptedProvider(box);
  await signIn(box, provider.url);
  provider.expire();
  const lock = Deno.openSync(storedSignIn(box).path.replace(/json$/, "lock"), { write: true });
  box.defer(() => lock.close());
  await lock.lock(true);
  const relay = startRelay(box, `${provider.url} --verbose`);
  await relay.send({ id: 1, method: "ping" });
  await until(() => relay.process.stderr.includes("taking the lock"));
  const renewal = await renewalProcess(relay);
  relay.process.kill("SIGTERM");
  await relay.process.done;
  await ended(renewal);
  assert.deepEqual(refreshes(provider), []);
});

test("a relay renews after its folder is deleted, and after its command is", async (box) => {
  const provider = scriptedProvider(box);
  await signIn(box, provider.url);
  await box.sh(`mkdir tree own; cp ${BINARY ? "-L" : "-PR"} bin/cursor-id own`);
  const program = box.path("own/cursor-id");
  const command = [program, "mcp", "connect", provider.url, "--verbose"];
  const relay = driveRelay(box.spawn(command, { stdin: "open", cwd: box.path("tree") }));
  await relay.ask("ping");
  for (const gone of [box.path("tree"), program]) {
    Deno.removeSync(gone);
    provider.expire();
    assert.equal(await errorOf(relay), undefined);
  }
  await relay.end();
  assert.equal(relay.process.stderr.match(/process \d+ renews/g).length, 1);
  assert.equal(refreshes(provider).length, 2);
});

test("mcp renew tells a person what to run instead", async (box) => {
  assertFails(await box.run("mcp renew"), 2, /mcp list --check/);
});

test("a client that does not read holds up no refresh, and loses no answer", async (box) => {
  const provider = scriptedProvider(box);
  await signIn(box, provider.url);
  const large = eventStream();
  provider.replies["/mcp"] = ({ id }) => id === "large" ? large.response : undefined;
  const script =
    `cursor-id mcp connect ${provider.url} | { until [ -e go ]; do sleep 0.1; done; cat; }`;
  const relay = driveRelay(box.spawn(["sh", "-c", script], { stdin: "open" }));
  box.defer(
    () => (box.write("go", ""), relay.process.input.close().catch(() => {}), relay.process.done),
  );
  await relay.send({ id: "large", method: "tools/call" });
  large.send({ id: "large", result: { text: "x".repeat(2 ** 21) } });
  provider.replies["/token"] = () => new Promise((resolve) => setTimeout(resolve, 500));
  provider.expire();
  await relay.send({ id: "next", method: "ping" });
  await until(() => isRenewed(box));
  box.write("go", "");
  assert.equal((await relay.answer("large")).result.text.length, 2 ** 21);
  assert.ok((await relay.answer("next")).result);
});

test("an initialize that is never answered blocks no later call", async (box) => {
  const server = scriptedServer(box, ({ id }) => id === 1 ? eventStream().response : undefined);
  const relay = startRelay(box, `${server.url} --timeout 2s`);
  const [first, later] = await Promise.all([
    relay.ask("initialize", INITIALIZE),
    relay.ask("ping"),
  ]);
  assert.match(first.error.message, /did not answer in time/);
  assert.ok(later.result);
});

test("cancellations that are never answered take no call's place", async (box) => {
  const server = scriptedServer(box, ({ id }) => id === undefined ? never() : undefined);
  const relay = startRelay(box, server.url);
  for (let requestId = 1000; requestId < 1300; requestId++) {
    await relay.send({ method: "notifications/cancelled", params: { requestId } });
  }
  assert.equal(await errorOf(relay), undefined);
});

test("with 256 open files, calls wait, and a refresh among them succeeds", async (box) => {
  const provider = scriptedProvider(box);
  await signIn(box, provider.url);
  provider.replies["/mcp"] = async ({ id }) => {
    if (id === 300 && provider.oldestAccepted === 1) provider.expire();
    await new Promise((resolve) => setTimeout(resolve, 300));
  };
  const stdin = Array.from({ length: 600 }, (_, id) => `{"id":${id},"method":"ping"}\n`).join("");
  const stdout = await box.sh(`ulimit -n 256; cursor-id mcp connect ${provider.url}`, { stdin });
  const answers = stdout.trim().split("\n").map((line) => JSON.parse(line));
  assert.deepEqual([answers.length, answers.find(({ error }) => error)], [600, undefined]);
  assert.equal(refreshes(provider).length, 1);
});

test("an event of many short lines is refused, and one of fewer passes", async (box) => {
  const server = scriptedServer(box, ({ id }) => {
    const lines = "data:\n".repeat(id === 1 ? 600_000 : 400_000);
    return eventStream(`data: {"id":${id},\n${lines}data: "result":{}}\n\n`).response;
  });
  const relay = startRelay(box, server.url);
  assert.match(await errorOf(relay), /limit of 32 MiB or 500000 lines/);
  assert.equal(await errorOf(relay), undefined);
});

test("a sign-in that 0.2.0 wrote is renewed in the form that it was made in", async (box) => {
  const provider = scriptedProvider(box);
  await signIn(box, provider.url);
  const text = Deno.readTextFileSync(`${ROOT}/tests/fixtures/mcp_store_0.2.0/sign_in.json`)
    .replaceAll(/http:\/\/127\.0\.0\.1:\d+/g, provider.origin);
  const path = box.write(storedSignIn(box).path, text);
  provider.expire();
  assert.equal(await errorOf(startRelay(box, provider.url)), undefined);
  assert.ok(isRenewed(box));
  assert.deepEqual({ ...storedSignIn(box), tokens: {} }, { path, ...JSON.parse(text), tokens: {} });
  assert.match(
    provider.requests.findLast(({ path }) => path === "/token").headers.authorization,
    /^Basic /,
  );
});

test("invalid_grant for a form of refresh that was only a guess deletes no token", async (box) => {
  const provider = scriptedProvider(box);
  await signIn(box, provider.url);
  const { tokens } = storedSignIn(box);
  provider.expire();
  provider.replies["/token"] = ({ text }) => {
    const error = text.includes("scope=") ? "invalid_grant" : "invalid_request";
    return Response.json({ error }, { status: 400 });
  };
  assert.match(await errorOf(startRelay(box, provider.url)), /has ended/);
  assert.deepEqual(storedSignIn(box).tokens, tokens);
});

test("one unanswered notice in a new handshake blocks no later call", async (box) => {
  const server = scriptedServer(box, (seen) => {
    const count = server.sent(seen.method).length;
    if (seen.method === "notifications/initialized" && count === 2) return never();
    if (seen.method === "ping" && count === 1) return status(404);
    return plainReply(seen, { "Mcp-Session-Id": "s" });
  });
  const relay = await startRelay(box, `${server.url} --timeout 2s`).initialize();
  assert.match(await errorOf(relay), /did not answer in time/);
  assert.equal(await errorOf(relay), undefined);
});
