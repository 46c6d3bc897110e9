// Tokens and keys that are one small step from acceptable.
import assert from "node:assert/strict";
import { createVerifier } from "../../lib/library/edge.ts";
import { createVerifier as createNodeVerifier } from "../../lib/library/node.ts";
import { readPolicyFile } from "../../lib/mod.ts";
import { MAX_TOKEN_BYTES } from "../../lib/system/jwt.ts";
import { AcceptedTokens } from "../../lib/verify/accepted_tokens.ts";
import { KeyStore } from "../../lib/verify/key_store.ts";
import { matches } from "../../lib/verify/pattern.ts";
import { buildPolicy } from "../../lib/verify/policy.ts";
import { checkSignature } from "../../lib/verify/signature.ts";
import { test } from "../support/harness.ts";
import { nowSeconds, signingKey, testIssuer } from "../support/issuer.ts";

const codesOf = ({ failures = [] }) => failures.map(({ code }) => code);

async function setUp(box) {
  const issuer = await testIssuer(box);
  return { issuer, policy: { aud: "api", team: 123, issuer: issuer.url } };
}

test("a claim that nearly fits is refused", async (box) => {
  const { issuer, policy } = await setUp(box);
  const repo = ["github.com/acme/shop", "github.com/acme/lib"];
  const exact = { repo, "exact-repos": true };
  for (
    const [code, claims, options] of [
      ["issuer_mismatch", { iss: `${issuer.url}/other` }],
      ["audience_mismatch", { aud: "api-2" }],
      ["claim_missing", { sub: "" }],
      ["claim_missing", { nbf: "soon" }],
      ["not_yet_valid", { iat: nowSeconds() + 3600 }],
      ["nonce_mismatch", {}, { nonce: "n" }],
      ["repos_unknown", { repo_urls: [] }, { repo }],
      ["repos_incomplete", {}, exact],
      ["repos_incomplete", {}, readPolicyFile(box.write("policy", exact))],
    ]
  ) {
    const verdict = await createVerifier({ ...policy, ...options })(await issuer.sign(claims));
    assert.deepEqual(codesOf(verdict), [code]);
  }
  assert.equal(matches("release/*/fix", "release/fix"), false);
});

test("a good signature does not excuse a token's size or form", async (box) => {
  const { issuer } = await setUp(box);
  const keys = { findFresh: () => issuer.keys };
  const token = await issuer.sign();
  assert.ok((await checkSignature(token, keys)).ok);
  for (const bad of [await issuer.sign({ pad: "x".repeat(MAX_TOKEN_BYTES) }), `${token}==`]) {
    assert.deepEqual(codesOf(await checkSignature(bad, keys)), ["malformed"]);
  }
});

test("a key that is published for something else signs no token", async (box) => {
  const { issuer, policy } = await setUp(box);
  const [[key], token] = [issuer.keys, await issuer.sign()];
  for (const other of [{ kty: "EC" }, { alg: "PS256" }, { key_ops: ["encrypt"] }]) {
    issuer.keys = [{ ...key, ...other }];
    assert.deepEqual(codesOf(await createVerifier(policy)(token)), ["unknown_key"]);
  }
});

test("keys come only from the place that was named", async (box) => {
  const { issuer, policy } = await setUp(box);
  const token = await issuer.sign();
  let saved;
  const keyCache = { read: () => saved, write: (state) => saved = state };
  assert.ok((await createVerifier({ ...policy, keyCache })(token)).ok);
  const empty = box.serve(() => Response.json({ keys: [] }));
  const verdict = await createVerifier({ ...policy, keyCache, jwks: empty })(token);
  assert.deepEqual(codesOf(verdict), ["unknown_key"]);

  const jwks = box.serve(() => Response.redirect(`${issuer.url}/keys`));
  for (const create of [createVerifier, createNodeVerifier]) {
    await assert.rejects(create({ ...policy, jwks })(token), /answered 302/);
  }
});

test("a key set that its caller changes later stays as it was given", async (box) => {
  const { issuer, policy } = await setUp(box);
  const second = await signingKey("second");
  const jwks = { keys: [...issuer.keys] };
  const verify = createVerifier({ ...policy, jwks });
  jwks.keys.push(second.jwk);
  assert.deepEqual(codesOf(await verify(await issuer.sign({}, second))), ["unknown_key"]);
});

test("a policy that cannot be kept is refused", async (box) => {
  const { policy } = await setUp(box);
  assert.throws(() => createVerifier({ ...policy, once: true }), /needs a `replayStore`/);
  const layers = [{ aud: ["api"], team: ["1"], issuer: policy.issuer }, { issuer: "other" }];
  assert.throws(() => buildPolicy(layers, () => undefined), /issuer differs/);
});

Deno.test("a withdrawn key does not hold again once the other keys are old", async () => {
  let [keys, ms] = [[{ kid: "a", n: "old" }], 0];
  let load = () => Promise.resolve(keys);
  const store = new KeyStore({ load: () => load() }, { now: () => ({ wallMs: ms, uptimeMs: ms }) });
  const [withdrawn] = await store.find("a");
  [keys, ms] = [[{ kid: "a", n: "new" }], 601_000];
  await store.find("a");
  load = () => Promise.reject(new Error("down"));
  ms *= 2;
  const [kept] = await store.find("a");
  assert.deepEqual([store.stillHolds(kept), store.stillHolds(withdrawn)], [true, false]);
});

test("the oldest of too many accepted tokens is forgotten", async (box) => {
  const token = await (await testIssuer(box)).sign();
  const verifier = { policy: { leewayMs: 0 }, keys: { stillHolds: () => true } };
  const accepted = new AcceptedTokens(verifier, ({ sub }) => sub);
  const signed = { claims: { exp: nowSeconds() + 300 } };
  accepted.remember(token, signed);
  assert.equal(accepted.recall(token), "user:42");
  for (let i = 0; i < 10_000; i++) accepted.remember(`other-${i}`, signed);
  assert.equal(accepted.recall(token), undefined);
});
