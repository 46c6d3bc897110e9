import assert from "node:assert/strict";
import { mock } from "node:test";
import { createVerifier as createEdgeVerifier } from "../lib/library/edge.ts";
import { createTestIssuer } from "../lib/library/testing.ts";
import { createVerifier, issueToken, readPolicyFile } from "../lib/mod.ts";
import { statusOf } from "../lib/verify/verdict.ts";
import { ROOT, test, until } from "./support/harness.ts";
import { nowSeconds, signingKey, testIssuer } from "./support/issuer.ts";

async function setUp(box, options = {}) {
  const issuer = await testIssuer(box);
  const policy = { aud: ["api"], team: ["123"], issuer: issuer.url, ...options };
  return { issuer, policy, verify: createVerifier(policy) };
}

/** Moves this process's clock on, until the test ends. */
function clock(box) {
  const realNow = Date.now;
  let aheadMs = 0;
  Date.now = () => realNow() + aheadMs;
  box.defer(() => Date.now = realNow);
  return (seconds) => aheadMs += seconds * 1000;
}

const codeOf = (verdict) => verdict.failures?.[0].code;

// Each is refused before any socket, cache or issuer is looked for.
test("the library refuses options that could switch a check off", async (box) => {
  const policy = { aud: ["a"], team: ["1"], issuer: box.env.CURSOR_ID_ISSUER };
  for (
    const bad of [
      { leewayMs: NaN },
      { repos: ["h.io/a"] },
      { team: [] },
      { claims: { constructor: "x" } },
      { nonce: "" },
      {
        replayStore: new Set(),
      },
    ]
  ) {
    const message = new RegExp(`option ${Object.keys(bad)[0]}`);
    assert.throws(() => createVerifier({ ...policy, ...bad }), { kind: "usage", message });
  }
  const request = { aud: "a", socket: box.env.CURSOR_AGENT_SOCKET, noCache: true };
  await assert.rejects(issueToken({ ...request, timeoutMs: NaN }), { kind: "usage" });
});

test("a wrong option is told what is wrong with it", async (box) => {
  const policy = { aud: "a", team: 1, issuer: box.env.CURSOR_ID_ISSUER };
  for (
    const [bad, message] of [
      [{ team: "1,2" }, /option team is not a team id/],
      [{ team: 2 ** 60 }, /put it in quotes/],
      [{ aud: null }, /option aud must be text/],
      [{ teams: 1 }, /option teams .*nearest is "team"/],
      [{ rules: [{ sub: "" }] }, /option rules.0.sub is empty/],
      [{ leeway: 1, leewayMs: 1 }, /give one of them/],
      [{ jwks: {} }, /key set has no "keys" list/],
      [{ jwks: { keys: [] } }, /no RSA signing key/],
    ]
  ) assert.throws(() => createVerifier({ ...policy, ...bad }), { kind: "usage", message });
  assert.throws(() => createVerifier(), /options must be an object/);
  assert.throws(() => createEdgeVerifier({ ...policy, jwks: "keys.json" }), /without files/);
  await assert.rejects(issueToken({ socket: box.env.CURSOR_AGENT_SOCKET }), /aud is required/);
});

test("options mean what the same policy file does", async (box) => {
  const { issuer, jwks, sign } = await createTestIssuer();
  const exp = nowSeconds() - 100;
  const tokens = await Promise.all(
    [{}, { team_id: "9" }, { repo_urls: ["h.io/a/b"] }, { exp }, { team_id: undefined }]
      .map((claims) => sign({ aud: "api", ...claims })),
  );
  for (
    const [policy, accepted] of [
      [{ team: 123 }, [0, 2]],
      [{ team: [9, " 123"], leeway: "1h" }, [0, 1, 2, 3]],
      [{ "any-owner": true, repo: "git@h.io:a/b.git", "exact-repos": true }, [2]],
      [{ rules: [{ team: 9 }, { "any-owner": true, claims: { repo_count: 2 } }] }, [1]],
    ]
  ) {
    const stated = { aud: "api", issuer, ...policy };
    for (const options of [stated, readPolicyFile(box.write("policy", stated))]) {
      const verdicts = await Promise.all(tokens.map(createVerifier({ ...options, jwks })));
      assert.deepEqual(verdicts.flatMap(({ ok }, index) => ok ? index : []), accepted);
    }
  }
  const other = createVerifier({ aud: "api", team: 123, jwks: (await createTestIssuer()).jwks });
  assert.equal(codeOf(await other(tokens[0])), "unknown_key");
});

test("a policy file that is spread over options erases none of them", async (box) => {
  const { issuer, jwks, sign } = await createTestIssuer();
  const own = { aud: "api", issuer, jwks, repo: "h.io/a/b", leewayMs: 0 };
  const verify = createVerifier({ ...own, ...readPolicyFile(box.write("policy", { team: 123 })) });
  const { failures } = await verify(await sign({ aud: "api", exp: nowSeconds() - 1 }));
  assert.deepEqual(failures.map(({ code }) => code), ["expired", "repo_not_allowed"]);
});

test("a fetch that never settles is not shared for ever", async (box) => {
  let calls = 0;
  const { issuer, verify } = await setUp(box, {
    timeoutMs: 2000,
    fetch: (url, init) => ++calls <= 2 ? new Promise(() => {}) : fetch(url, init),
  });
  const token = await issuer.sign();
  verify(token);
  await until(() => verify(token).then(({ ok }) => ok, () => false));
});

test("errors name options, never flags", async (box) => {
  const { issuer, policy } = await setUp(box);
  const token = await issuer.sign();
  const request = { aud: "a", socket: box.env.CURSOR_AGENT_SOCKET, noCache: true, timeoutMs: 1 };
  const verifyWith = (options) => async () =>
    await createVerifier({ ...policy, ...options })(token);
  for (
    const [option, work, override] of [
      ["aud", verifyWith({ aud: undefined })],
      ["anyOwner", verifyWith({ team: undefined, sub: ["user:4*"] })],
      ["exactRepos", verifyWith({ exactRepos: true })],
      ["once", verifyWith({ once: true, leewayMs: 999_999 })],
      ["jwks", verifyWith({ jwks: "http://127.0.0.1.invalid" })],
      ["issuer", verifyWith({}), () => new Response(null, { status: 404 })],
      ["timeoutMs", verifyWith({ timeoutMs: 50 }), () => new Promise(() => {})],
      ["socket", () => issueToken(request)],
      ["subClaim", () => issueToken({ ...request, subClaim: "x".repeat(99) })],
    ]
  ) {
    issuer.override = override;
    const { message, hint } = await work().catch((error) => error);
    assert.match(`${message} ${hint}`, new RegExp(`\`${option}\``));
    assert.doesNotMatch(
      `${message} ${hint}`.replace(/cursor-id .*|--identity-socket/g, ""),
      /--[a-z]/,
    );
  }
});

test("no caller can alter the policy, or what the next caller gets", async (box) => {
  const { issuer, policy, verify } = await setUp(box, { claims: { branch_name: ["main"] } });
  const [good, bad] = await Promise.all(
    ["main", "x"].map((it) => issuer.sign({ branch_name: it })),
  );
  policy.claims.branch_name.push("x");
  for (const _ of [1, 2, 3]) {
    const accepted = await verify(good);
    assert.deepEqual([accepted.claims.sub, accepted.claims.repo_urls.length], ["user:42", 1]);
    accepted.claims.repo_urls.push("h.io/other");
    accepted.claims.sub = "user:1";
    (await verify(bad)).failures[0].expected.push("x");
    assert.equal(statusOf(await verify(bad)), 403);
    assert.equal((await verify("nonsense")).failures.pop().code, "malformed");
  }
});

test("a token is remembered, but only that very token and only while it lives", async (box) => {
  const { issuer, verify } = await setUp(box);
  const token = await issuer.sign();
  const checks = mock.method(crypto.subtle, "verify");
  box.defer(() => checks.mock.restore());
  for (const form of [token, token, `Bearer ${token}`]) assert.ok((await verify(form)).ok);
  assert.equal(checks.mock.callCount(), 1);

  assert.ok((await verify(`Authorization: Bearer "${token}"\r\n`)).ok);
  const other = await issuer.sign({ sub: "user:1" });
  assert.equal(codeOf(await verify(other.replace(/[^.]+$/, token.split(".")[2]))), "bad_signature");
  for (const odd of [undefined, null, ["x"], "x".repeat(1e7)]) {
    assert.equal(codeOf(await verify(odd)), "malformed");
  }
  clock(box)(331);
  assert.equal(codeOf(await verify(token)), "expired");
});

test("old keys outlast a hanging issuer, for an hour, and a withdrawal is heard", async (box) => {
  const { issuer, verify } = await setUp(box, { timeoutMs: 600_000 });
  const token = await issuer.sign({ exp: nowSeconds() + 99_999 });
  const pass = clock(box);
  assert.ok((await verify(token)).ok);
  pass(601);
  const released = Promise.withResolvers();
  issuer.override = () => released.promise;
  assert.ok((await verify(token)).ok);
  released.resolve(new Response(null, { status: 404 }));
  issuer.override = () => new Response(null, { status: 404 });
  pass(3000);
  await assert.rejects(verify(token), { code: "keys_unavailable" });

  issuer.override = undefined;
  pass(2);
  assert.ok((await verify(token)).ok);
  issuer.keys = [(await signingKey("second")).jwk];
  pass(601);
  await until(async () => codeOf(await verify(token)) === "unknown_key");
});

test("a process that is cut off cannot bring a withdrawn key back through the cache", async (box) => {
  let saved;
  const keyCache = { read: () => saved, write: (state) => saved = state };
  const { issuer, policy, verify } = await setUp(box, { keyCache });
  const token = await issuer.sign({ exp: nowSeconds() + 99_999 });
  const pass = clock(box);
  assert.ok((await verify(token)).ok);
  const notFound = () => Promise.resolve(new Response(null, { status: 404 }));
  const cutOff = createVerifier({ ...policy, fetch: notFound });
  issuer.keys = [(await signingKey("second")).jwk];
  pass(601);
  await until(async () => codeOf(await verify(token)) === "unknown_key");

  saved = undefined;
  pass(11);
  await cutOff(token);
  await until(() => saved?.outage);
  assert.equal(codeOf(await verify(token)), "unknown_key");
});

test("fetch, the key cache and the replay store are the caller's to give", async (box) => {
  const [asked, used] = [[], new Map()];
  let saved;
  const { issuer, policy, verify } = await setUp(box, {
    fetch: (url, init) => (asked.push(url), fetch(url, init)),
    keyCache: { read: () => saved && JSON.parse(saved), write: (it) => saved = JSON.stringify(it) },
    replayStore: { record: (id, ttlMs) => !used.has(id) && !!used.set(id, ttlMs) },
  });
  const token = await issuer.sign();
  assert.ok((await verify(token)).ok);
  assert.equal(codeOf(await verify(token)), "replayed");
  assert.equal(codeOf(await createVerifier(policy)(token)), "replayed");
  assert.equal(asked.length, 2);
  assert.ok([...used.values()][0] > 540_000);

  for (
    const [record, status] of [[() => Promise.reject(new Error("down")), 503], [() => ({}), 401]]
  ) {
    assert.equal(
      statusOf(await createVerifier({ ...policy, replayStore: { record } })(token)),
      status,
    );
  }
  // One issuer's cached keys must not vouch for another's tokens.
  const other = Object.assign(await testIssuer(box), { keys: [] });
  const verdict = await createVerifier({ ...policy, issuer: other.url })(await other.sign());
  assert.equal(codeOf(verdict), "unknown_key");
});

test("lib/verify uses no runtime's own API", (box) => {
  for (const name of box.list(`${ROOT}/lib/verify`)) {
    assert.doesNotMatch(
      box.read(`${ROOT}/lib/verify/${name}`),
      /\b(Deno|process)\.\w|"node:/,
      name,
    );
  }
});
