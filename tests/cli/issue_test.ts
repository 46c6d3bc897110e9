import assert from "node:assert/strict";
import { assertFails, claimsOf, SECRET, test } from "../support/harness.ts";
import { mintReply, nodeSocket } from "../support/node_socket.ts";

test("issue prints the bare token, with no newline in a pipe", async (box) => {
  await box.emulator();
  const token = await box.ok("issue --aud sts.amazonaws.com");
  assert.match(token, /^[\w-]+\.[\w-]+\.[\w-]+(?![^])/);
  assert.equal(claimsOf(token).aud, "sts.amazonaws.com");
  assert.equal(await box.ok("issue-token --aud=sts.amazonaws.com"), token);
});

test("issue prints json and header formats", async (box) => {
  await box.emulator();
  const token = await box.ok("issue --aud a");
  assert.deepEqual(await box.json("issue --aud a"), { token, expires_at: claimsOf(token).exp });
  assert.equal(await box.ok("issue --aud a --format header"), `Authorization: Bearer ${token}\n`);
});

test("--output replaces a file with the exact bytes at 0600 and prints nothing", async (box) => {
  await box.emulator();
  box.write("out/token", "old", 0o644);
  assert.equal(await box.ok("issue --aud a --output out/token"), "");
  assert.equal(box.read("out/token"), await box.ok("issue --aud a"));
  assert.equal(box.mode("out/token"), 0o600);
  assert.deepEqual(box.list("out"), ["token"]);
});

test("--output refuses links, folders and missing folders before it mints", async (box) => {
  const emulator = await box.emulator();
  Deno.symlinkSync(box.write("target", "mine"), box.path("link"));
  assertFails(await box.run("issue --aud a --output link"), 2, /not a regular file/);
  assertFails(await box.run("issue --aud a --output home"), 2, /not a regular file/);
  assertFails(await box.run("issue --aud a --output no/token"), 2, /no folder no/);
  assert.equal(box.read("target"), "mine");
  assert.equal(emulator.mints(), 0);
});

test("a request past Cursor's limits is refused before it is sent", async (box) => {
  const emulator = await box.emulator();
  for (
    const [args, message] of [
      [[], /--aud is required/],
      [["--aud", "a b"], /printable ASCII/],
      [["--aud", "a\rb"], /Windows line ending/],
      [["--aud", "é"], /printable ASCII/],
      [["--aud", "a".repeat(513)], /limit of 512/],
      [["--aud", "a", "--nonce", "n".repeat(513)], /limit of 512/],
      [["--aud", "a", "--sub-claim", "s".repeat(65)], /limit of 64/],
      [["--aud", "a", "--nonce", ""], /--nonce: the value is empty/],
      [["--aud", "a", "--nonce="], /--nonce: the value is empty/],
      [["--aud", "a", "--timeout", "soon"], /--timeout: not a duration/],
      [["--aud", "a", "--json", "--format", "header"], /contradicts/],
      [["--aud", "a", "--frsh"], /did you mean --fresh/],
      [["--aud", "a", SECRET], /too many arguments/],
    ]
  ) assertFails(await box.run(["issue", ...args]), 2, message);
  assert.deepEqual(emulator.requests, []);
  await box.ok(["issue", "--aud", "a".repeat(512), "--nonce", "好".repeat(512)]);
});

test("team_id on a personal account stops at once with a hint", async (box) => {
  const emulator = await box.emulator({ claims: { team_id: undefined } });
  const result = await box.run("issue --aud a --sub-claim team_id");
  assertFails(result, 2, /error: .*400 invalid_sub_claim/, /hint: .*personal account/);
  assert.equal(emulator.requests.length, 1);
});

test("proxy variables never apply to the socket", async (box) => {
  await box.emulator();
  let proxied = 0;
  const proxy = box.serve(() => new Response(String(++proxied), { status: 502 }));
  await box.ok("issue --aud a", {
    env: { HTTP_PROXY: proxy, http_proxy: proxy, ALL_PROXY: proxy },
  });
  assert.equal(proxied, 0);
});

for (const framing of ["a length", "chunks"]) {
  test(`issue works against node:http replying with ${framing}`, async (box) => {
    const requests = await nodeSocket(box, (response, { body }) => {
      const reply = mintReply(body);
      if (framing === "a length") response.setHeader("Content-Length", reply.length);
      response.write(reply.slice(0, 50));
      setTimeout(() => response.end(reply.slice(50)), 20);
    });
    const nonce = 'a "b"\n好';
    const token = await box.ok(["issue", "--aud", "a", "--nonce", nonce, "--sub-claim", "team_id"]);
    assert.equal(claimsOf(token).nonce, nonce);
    const [{ method, url, headers, body }] = requests;
    assert.deepEqual([method, url], ["POST", "/v1/tokens/oidc"]);
    assert.equal(headers["content-type"], "application/json");
    assert.deepEqual(body, { aud: "a", nonce, sub_claim: "team_id" });
  });
}

test("a reply that is not a JWT for the audience is neither printed nor cached", async (box) => {
  const replies = [
    [mintReply({ aud: "other" }), /another audience/],
    [`{"token":"${SECRET}"}`, /holds no JWT/],
    [mintReply({ aud: "a" }).replace("c2ln", "c2ln\\r\\nX-Evil: 1"), /holds no JWT/],
    [`<html>${SECRET}`, /not a JSON object/],
  ];
  await nodeSocket(box, (response, _, index) => response.end(replies[index][0]));
  for (const [, message] of replies) {
    const result = await box.run("issue --aud a");
    assertFails(result, 69, message);
    assert.equal(result.stdout, "");
  }
});

test("a closed pipe on standard output ends the command in silence", async (box) => {
  await box.emulator({ latencyMs: 300 });
  const script = "{ cursor-id issue --aud a 2>stderr || echo $? >status; } | true";
  await box.sh(script);
  assert.deepEqual([box.read("status"), box.read("stderr")], ["141\n", ""]);
});
