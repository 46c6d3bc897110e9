// A token, a client's secret or a cookie reaches only the party that it is meant for.
import assert from "node:assert/strict";
import { assertFails, SECRET, test, until } from "../support/harness.ts";
import { plainReply, scriptedServer, startRelay, status } from "../support/relay.ts";
import {
  scriptedProvider,
  signIn,
  startLogin,
  storedSignIn,
} from "../support/scripted_provider.ts";

const RESOURCE = "/.well-known/oauth-protected-resource/mcp";
const METADATA = "/.well-known/oauth-authorization-server";
const FIXED = "--client-id app --redirect-uri http://localhost:0/back";
const changed = (path, change) => ({ [path]: (_, json) => ({ ...json, ...change }) });
const errorOf = async (relay) => (await relay.ask("ping")).error?.message;
const failedLogin = (box, args) => box.run(`mcp login --no-browser --timeout 10s ${args}`);
/** The same server, under a name that the HTTPS rule does not count as loopback. */
const withoutHttps = ({ url }) => url.replace("127.0.0.1", "[::ffff:127.0.0.1]");

/** Runs a login whose first reply is `more` added to a good one. */
async function loginWithReply(box, args, more = "") {
  const login = await startLogin(box, `${args} --timeout 10s`);
  await (await fetch(login.back + more)).text();
  return await login.done;
}

test("only the token endpoint's own host can name another for revocation", async (box) => {
  const [real, other] = [scriptedProvider(box), scriptedProvider(box)];
  const server = scriptedProvider(
    box,
    changed(METADATA, { token_endpoint: `${real.origin}/token` }),
  );
  await signIn(box, `${server.url} ${FIXED} --client-secret-env S`, { env: { S: SECRET } });
  await box.ok(`mcp logout ${server.url}`);
  assert.deepEqual(server.forms("/revoke"), []);

  Object.assign(real.replies, changed(METADATA, { revocation_endpoint: `${other.origin}/revoke` }));
  await signIn(box, real.url);
  assert.match(await box.ok(`mcp logout ${real.url}`), /provider revoked/);
});

test("a cookie does not pass to the next login, even from a late reply", async (box) => {
  const provider = scriptedProvider(box);
  await signIn(box, provider.url);
  const late = Promise.withResolvers();
  provider.replies["/mcp"] = async (seen) => {
    if (seen.method === "late") await late.promise;
    if (/early|late/.test(seen.method)) return plainReply(seen, { "Set-Cookie": "user=first" });
  };
  const relay = startRelay(box, provider.url);
  await relay.ask("early");
  const lateCall = relay.ask("late");
  await until(() => provider.sent("late").length);
  await signIn(box, provider.url);
  await relay.ask("ping");
  late.resolve();
  await lateCall;
  await relay.ask("ping");
  assert.deepEqual(
    [...provider.sent("late"), ...provider.sent("ping")].map(({ headers }) => headers.cookie),
    ["user=first", undefined, undefined],
  );
});

test("each login has its own state and challenge", async (box) => {
  const { url } = scriptedProvider(box);
  const [first, second] = [await signIn(box, url), await signIn(box, url)];
  assert.notEqual(first.query.state, second.query.state);
  assert.notEqual(first.query.code_challenge, second.query.code_challenge);
});

test("a code is not redeemed without the iss that was promised or chosen", async (box) => {
  const promise = changed(METADATA, { authorization_response_iss_parameter_supported: true });
  const provider = scriptedProvider(box, promise);
  assertFails(await loginWithReply(box, provider.url), 1, /lacks the "iss"/);
  const chosen = `${provider.url} --issuer http://127.0.0.1:2/a`;
  assertFails(await loginWithReply(box, chosen, "&iss=http://127.0.0.1:2/b"), 1, /unexpected/);
  assert.deepEqual(provider.forms("/token"), []);
});

test("--issuer admits no issuer but its own", async (box) => {
  const { url } = scriptedProvider(box, changed(METADATA, { issuer: "http://127.0.0.1:2/b" }));
  const result = await failedLogin(box, `${url} --issuer http://127.0.0.1:2/a`);
  assertFails(result, 69, /describes another provider/);
});

test("a resource that the user chose is never left out", async (box) => {
  const provider = scriptedProvider(box, {
    "/token": () => Response.json({ error: "invalid_target" }, { status: 400 }),
  });
  for (const more of ["&error=invalid_target", ""]) {
    assertFails(await loginWithReply(box, `${provider.url} --resource api://a`, more), 77);
  }
  assert.deepEqual(provider.forms("/token").map(({ resource }) => resource), ["api://a"]);
});

test("a new provider inherits neither the stored client nor a workaround", async (box) => {
  const other = scriptedProvider(box);
  const provider = scriptedProvider(box, {
    "/token": ({ text }) =>
      text.includes("resource=") ? Response.json({ error: "invalid_target" }) : undefined,
  });
  await signIn(box, `${provider.url} ${FIXED} --client-secret-env S`, { env: { S: SECRET } });
  assert.deepEqual(storedSignIn(box).workarounds, ["no_resource"]);
  Object.assign(provider.replies, changed(RESOURCE, { authorization_servers: [other.origin] }));
  const { query } = await signIn(box, provider.url);
  assert.deepEqual([query.client_id, query.resource], ["registered", provider.url]);
});

test("stored endpoints and a URL in a variable are held to the HTTPS rule", async (box) => {
  const [provider, plain] = [scriptedProvider(box), scriptedServer(box)];
  await signIn(box, provider.url);
  const { path, ...stored } = storedSignIn(box);
  const U = withoutHttps(plain);
  box.write(path, {
    ...stored,
    provider: { ...stored.provider, token_endpoint: U, revocation_endpoint: U },
  });
  provider.expire();
  assert.match(await errorOf(startRelay(box, provider.url)), /must use HTTPS/);
  assertFails(await box.run(`mcp logout ${provider.url}`), 0, /must use HTTPS/);
  assertFails(await box.run("mcp connect --url-env U", { env: { U } }), 2, /must use HTTPS/);
  assert.deepEqual(plain.requests, []);
});

test("neither a redirect nor HTTP_PROXY takes a token elsewhere", async (box) => {
  const [provider, other] = [scriptedProvider(box), scriptedServer(box)];
  const env = { HTTP_PROXY: other.origin };
  await signIn(box, provider.url, { env });
  const relay = startRelay(box, provider.url, { env });
  for (const path of ["/token", "/mcp"]) {
    provider.expire();
    provider.replies[path] = () => status(307, { Location: other.url });
    assert.match(await errorOf(relay), /307/);
  }
  assert.deepEqual(other.requests, []);
});

test("an Authorization header is sent in place of a stored sign-in", async (box) => {
  const provider = scriptedProvider(box);
  await signIn(box, provider.url);
  await startRelay(box, `${provider.url} --header Authorization:own`).ask("ping");
  assert.deepEqual(provider.sent("ping").map(({ headers }) => headers.authorization), ["own"]);
});

test("a token that a provider quotes reaches no message", async (box) => {
  const provider = scriptedProvider(box);
  await signIn(box, provider.url);
  provider.expire();
  const error_description = `${storedSignIn(box).tokens.refresh} is spent`;
  provider.replies["/token"] = () =>
    Response.json({ error: "invalid_grant", error_description }, { status: 400 });
  assert.match(await errorOf(startRelay(box, provider.url)), /: \[token\] is spent/);

  const jwt = "eyJhbGciOiJub25lIn0.eyJzdWIiOiJhZGEifQ.c2lnbmF0dXJl";
  provider.replies["/mcp"] = () =>
    status(403, { "WWW-Authenticate": `Bearer error="insufficient_scope", scope="${jwt}"` });
  assert.match(await errorOf(startRelay(box, provider.url)), /--scope 'read \[token\]'/);
});

test("an access token that would break out of its header is not taken", async (box) => {
  const { url } = scriptedProvider(box, changed("/token", { access_token: `${SECRET}\r\nA: b` }));
  assertFails(await loginWithReply(box, url), 77, /gave no token/);
});
