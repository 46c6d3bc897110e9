import assert from "node:assert/strict";
import { logLine } from "../../lib/service/decision_log.ts";
import { openKeys } from "../../lib/service/keys.ts";
import { ReplayFolder } from "../../lib/service/replay_folder.ts";
import { KEPT_PAST_EXPIRY_MS } from "../../lib/verify/replay_store.ts";
import { SECRET, test, until } from "../support/harness.ts";
import { testIssuer } from "../support/issuer.ts";
import { startServe } from "../support/serve.ts";

Deno.test("no token in a caller's path is logged", () => {
  const [decision, token] = [{ status: 401, reasons: [] }, "eyJhbGciOiJ9.e30.c2ln"];
  const line = logLine(decision, { method: "GET" }, `/${token}/${token}`);
  assert.equal(JSON.parse(line).path, "/[token]/[token]");
});

test("keys that were fetched under another CA are not taken from the cache", async (box) => {
  const issuer = await testIssuer(box);
  for (const certificates of ["a private CA", undefined, undefined]) {
    await openKeys(issuer.url, { cacheDir: box.home, certificates }).find("first");
  }
  assert.equal(issuer.keyFetches, 2);
});

test("a used token is recorded only in a safe folder, and outlasts its leeway", async (box) => {
  const unsafe = new ReplayFolder({ path: box.home, problem: "it is not private" });
  await assert.rejects(unsafe.record("id", KEPT_PAST_EXPIRY_MS), /not private/);

  const store = new ReplayFolder({ path: box.home });
  const ttlMs = KEPT_PAST_EXPIRY_MS - 10_000;
  assert.equal(await store.record("id", ttlMs), true);
  await until(() => box.stat("home/used/.swept"));
  assert.equal(await store.record("id", ttlMs), false);
});

/** Answers each command of Redis's protocol with `replyTo(its name)`. Returns the address. */
function scriptedRedis(box, replyTo) {
  const listener = Deno.listen({ hostname: "127.0.0.1", port: 0 });
  box.defer(() => listener.close());
  async function converse(connection) {
    for await (const text of connection.readable.pipeThrough(new TextDecoderStream())) {
      for (const [, name] of text.matchAll(/\*\d+\r\n\$\d+\r\n(\w+)/g)) {
        await connection.write(new TextEncoder().encode(`${replyTo(name.toLowerCase())}\r\n`));
      }
    }
  }
  (async () => {
    for await (const connection of listener) converse(connection).catch(() => {});
  })();
  return `redis://127.0.0.1:${listener.addr.port}`;
}

test("only Redis's OK lets a token in, and its errors show no password", async (box) => {
  const issuer = await testIssuer(box);
  let reply;
  const address = scriptedRedis(box, (name) => name === "set" ? reply : "+OK");
  const { ask, logged } = await startServe(box, `--aud api --team 123 --once-store ${address}`, {
    env: { CURSOR_ID_REDIS_PASSWORD: SECRET },
  });
  for (const [answer, status] of [["+OK", 200], ["$-1", 401], [`-ERR ${SECRET}`, 503]]) {
    reply = answer;
    assert.equal((await ask(await issuer.sign())).status, status);
  }
  assert.match((await logged(3))[2].reason, /ERR \[password\]/);
});
