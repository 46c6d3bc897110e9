// A token goes only to the request, and the agent, that it was minted for.
import assert from "node:assert/strict";
import { findSocket, socketInstance } from "../../lib/identity/agent_socket.ts";
import { credentialThrough } from "../../lib/identity/cached_credential.ts";
import { readMetadata } from "../../lib/identity/metadata.ts";
import { mint } from "../../lib/identity/mint.ts";
import { refusalOf } from "../../lib/identity/refusal.ts";
import { keepTokenFile } from "../../lib/identity/token_file.ts";
import { MemoryCache } from "../../lib/library/memory_cache.ts";
import { issueToken } from "../../lib/library/node.ts";
import { processNow } from "../../lib/library/timing.ts";
import { now } from "../../lib/system/clock.ts";
import { Deadline, sleep } from "../../lib/system/deadline.ts";
import { CursorIdError } from "../../lib/system/errors.ts";
import { claimsOf, SECRET, test, until } from "../support/harness.ts";
import { mintReply, nodeSocket } from "../support/node_socket.ts";

const socketOf = (box) => findSocket(() => box.env.CURSOR_AGENT_SOCKET);

test("a minted token must have the nonce and a lifetime", async (box) => {
  const replies = [mintReply({ aud: "a" }), mintReply({ aud: "a", nonce: "n" }, { lifetime: NaN })];
  await nodeSocket(box, (response, _, index) => response.end(replies[index]));
  for (const message of [/without the nonce/, /without iat and exp/]) {
    await assert.rejects(mint(socketOf(box), { aud: "a", nonce: "n", limitMs: 60_000 }), message);
  }
});

Deno.test("a refusal quotes a code, and nothing else that the socket says", () => {
  const { message } = refusalOf({ status: 400, text: JSON.stringify({ error: `bad ${SECRET}` }) });
  assert.equal(message, "the socket answered 400");
});

test("a metadata key stays one path", async (box) => {
  const requests = await nodeSocket(box, (response) => response.end("x"));
  await readMetadata("%2e%2e/a?b", { socket: socketOf(box), deadline: new Deadline(60_000) });
  assert.equal(requests[0].url, "/v1/meta-data/%252e%252e/a%3Fb");
});

test("when renewal fails, only a living credential of the same agent stands in", async (box) => {
  const path = box.write(box.env.CURSOR_AGENT_SOCKET, "");
  function ask(lifetimeMs, meanwhile = () => {}) {
    const [instance, entry] = [socketInstance(socketOf(box)), { obtainedAt: now(), lifetimeMs }];
    const slotOf = ([owner]) => ({
      read: () => owner === instance ? entry : undefined,
      exclusively: (_, work) => work(),
    });
    return credentialThrough({ socket: socketOf(box), slotOf }, {
      key: [],
      minRemainingMs: () => Infinity,
      deadline: new Deadline(60_000),
      obtain() {
        meanwhile();
        throw new CursorIdError("busy", "down", { retry: {} });
      },
    });
  }
  assert.equal((await ask(300_000)).lifetimeMs, 300_000);
  await assert.rejects(ask(500), /down/);
  await assert.rejects(ask(300_000, () => Deno.utimeSync(path, 1, 1)), /down/);
});

test("a renewal that ends after the stop does not bring the token file back", async (box) => {
  const renewal = Promise.withResolvers();
  const token = { value: { token: "t" }, obtainedAt: now(), lifetimeMs: 10 };
  let calls = 0;
  const obtain = () => ++calls === 1 ? Promise.resolve(token) : renewal.promise;
  const stop = await keepTokenFile(box.path("token"), { obtain, onTrouble: assert.fail });
  await until(() => calls === 2);
  stop();
  renewal.resolve(token);
  await sleep(1);
  assert.equal(box.stat("token"), undefined);
});

test("Node's cache keeps audiences apart, heeds noCache and drops what has expired", async (box) => {
  await box.emulator();
  const issue = async (options) =>
    (await issueToken({ socket: box.env.CURSOR_AGENT_SOCKET, aud: "a", ...options })).token;
  const first = await issue();
  assert.equal(await issue(), first);
  assert.notEqual(await issue({ noCache: true }), first);
  assert.equal(claimsOf(await issue({ aud: "b" })).aud, "b");

  const slot = new MemoryCache().slotOf([]);
  slot.write({ value: "t", obtainedAt: processNow(), lifetimeMs: 0 });
  assert.equal(slot.read(), undefined);
});
