import assert from "node:assert/strict";
import { request } from "node:http";
import { createRemoteJWKSet, jwtVerify } from "jose";
import { assertFails, claimsOf, test, until } from "../support/harness.ts";

async function emulate(box, flags = "") {
  const emulator = box.start(`emulate ${flags}`.trim());
  await until(() => emulator.stdout.includes("ISSUER"));
  const [socketPath, issuer] = [...emulator.stdout.matchAll(/=(.*)/g)].map((match) => match[1]);
  const ask = (
    body,
    { method = "POST", path = "/v1/tokens/oidc", type = "application/json" } = {},
  ) =>
    new Promise((resolve, reject) =>
      request({ socketPath, method, path, headers: { "Content-Type": type } }, async (response) => {
        let text = "";
        for await (const chunk of response) text += chunk;
        resolve({ status: response.statusCode, headers: response.headers, ...JSON.parse(text) });
      }).on("error", reject).end(body)
    );
  return { emulator, socketPath, issuer, ask };
}

test("emulate runs a command, cleans up and returns its status", async (box) => {
  const script = 'cursor-id issue --aud a; test -S "$CURSOR_AGENT_SOCKET" && exit 7';
  const flags =
    "--claim branch_name=x=y --without team_id --repo https://h.io/b.git --repo h.io/a --lifetime 90s";
  const { status, stdout } = await box.run([
    "emulate",
    ...flags.split(" "),
    "--",
    "sh",
    "-c",
    script,
  ]);
  assert.equal(status, 7);
  const claims = claimsOf(stdout);
  assert.deepEqual(
    [
      claims.branch_name,
      claims.team_id,
      claims.repo_urls,
      claims.repo_count,
      claims.exp - claims.iat,
    ],
    ["x=y", undefined, ["h.io/b", "h.io/a"], 2, 90],
  );
  assert.deepEqual(box.list("tmp").filter((name) => name.startsWith("cursor-id")), []);
  assertFails(await box.run("emulate -- no-such-program"), 127, /command not found/);
  assertFails(await box.run("emulate --claim iss=https://example.com"), 2, /sets iss itself/);
});

test("emulate alone prints exports, signs real tokens and stops cleanly", async (box) => {
  const { emulator, issuer, ask } = await emulate(box);
  assert.match(issuer, /^http:\/\/127\.0\.0\.1:\d+$/);
  const discovery = await (await fetch(`${issuer}/.well-known/openid-configuration`)).json();
  const { token, expires_at } = await ask('{"aud":"a"}');
  const keys = createRemoteJWKSet(new URL(discovery.jwks_uri));
  const { payload } = await jwtVerify(token, keys, { issuer, audience: "a" });
  assert.deepEqual([payload.exp, payload.nbf], [expires_at, expires_at - 305]);
  emulator.kill("SIGINT");
  assert.equal((await emulator.done).status, 0);
  assert.deepEqual(box.list("tmp").filter((name) => name.startsWith("cursor-id")), []);
});

test("the emulator refuses bad requests as Cursor documents", async (box) => {
  const { ask } = await emulate(box);
  for (
    const [status, error, body, options] of [
      [400, "invalid_json", "{"],
      [400, "invalid_aud", '{"aud":"a b"}'],
      [400, "invalid_nonce", '{"aud":"a","nonce":1}'],
      [400, "invalid_sub_claim", '{"aud":"a","sub_claim":"owner_email"}'],
      [404, "not_found", "{}", { path: "/v2" }],
      [405, "method_not_allowed", "", { method: "GET" }],
      [413, "body_too_large", " ".repeat(4097)],
      [415, "invalid_content_type", "{}", { type: "text/plain" }],
    ]
  ) {
    const reply = await ask(body, options);
    assert.deepEqual([reply.status, reply.error, typeof reply.usage], [status, error, "string"]);
  }
});

test("the emulator limits the rate and the open connections", async (box) => {
  const { ask, socketPath } = await emulate(box, "--burst 1 --rate 1 --max-connections 2");
  assert.equal((await ask('{"aud":"a"}')).status, 200);
  const limited = await ask('{"aud":"a"}');
  assert.deepEqual([limited.status, limited.error, limited.usage], [
    429,
    "rate_limited",
    undefined,
  ]);
  assert.ok(Number(limited.headers["retry-after"]) > 0);

  const connect = () => Deno.connect({ transport: "unix", path: socketPath });
  const [, , third] = [await connect(), await connect(), await connect()];
  assert.match(await new Response(third.readable).text(), /^HTTP\/1.1 503[^]*saturated/);
});
