import assert from "node:assert/strict";
import { assertFails, ROOT, SECRET, test, until } from "../support/harness.ts";
import { plainReply, scriptedServer, startRelay, status } from "../support/relay.ts";
import {
  scriptedProvider,
  signIn,
  startLogin,
  STORE,
  storedSignIn,
} from "../support/scripted_provider.ts";

const RESOURCE = "/.well-known/oauth-protected-resource/mcp";
const METADATA = "/.well-known/oauth-authorization-server";
const ANY_PORT = "--redirect-uri http://127.0.0.1:0/back";
const declare = (box, mcpServers, dir = "home") =>
  box.write(`${dir}/.cursor/mcp.json`, { mcpServers });
const errorOf = async (relay) => (await relay.ask("ping")).error?.message;
const refreshes = (provider) => provider.forms("/token").filter((form) => form.refresh_token);

test("login opens the browser, and stores a private sign-in that the relay uses", async (box) => {
  const provider = scriptedProvider(box);
  declare(box, { linear: { url: provider.url } });
  const BROWSER = box.write("my browser", '#!/bin/sh\nprintf %s "$1" >"$HOME/opened"', 0o700);
  const login = await startLogin(box, "linear", { env: { BROWSER } });
  await until(() => box.stat("home/opened") && box.read("home/opened") === login.address.href);
  assert.match(login.query.redirect_uri, /^http:\/\/localhost:[1-9]\d+\/callback$/);
  const { scope, resource, code_challenge_method } = login.query;
  assert.deepEqual([scope, resource, code_challenge_method], ["read", provider.url, "S256"]);

  const stray = await fetch(`${login.query.redirect_uri}?code=stray&state=wrong`);
  assert.equal(stray.status, 400);
  assert.match(await (await fetch(login.back)).text(), /Close this tab/);
  assert.equal(
    (await login.done).stdout,
    `Signed in to linear (${provider.url}).\nTo have Cursor use it, run: cursor-id mcp route linear\n`,
  );
  assert.equal(provider.forms("/token")[0].code, `${SECRET}-code`);
  assert.deepEqual([box.mode(STORE), box.mode(storedSignIn(box).path)], [0o700, 0o600]);
  assert.equal(await errorOf(startRelay(box, provider.url)), undefined);
});

test("the reply can be pasted, and a wrong paste can be put right", async (box) => {
  const provider = scriptedProvider(box, {
    "/register": () => ({ client_id: "eyJhbGciOiJub25lIn0.e30" }),
  });
  const login = await startLogin(box, `${provider.url} --json`);
  assert.equal(login.query.client_id, "eyJhbGciOiJub25lIn0.e30");
  await login.input.write(new TextEncoder().encode(`\n${SECRET}\n  "${login.back}#_"\r\n`));
  const { stdout, stderr } = await login.done;
  assert.equal(stderr.match(/that is not the reply/g).length, 1);
  assert.deepEqual(
    JSON.parse(stdout),
    { name: null, account: "default", scopes: ["read"], renewable: true },
  );
});

test("a failed login says why, and leaves the earlier sign-in", async (box) => {
  const provider = scriptedProvider(box);
  await signIn(box, provider.url);
  const before = storedSignIn(box);
  for (
    const [more, code, pattern] of [
      ["&error=access_denied", 77, /refused the sign-in: access_denied/],
      ["&iss=https://other.invalid", 1, /unexpected "iss"/],
      ["", 77, /gave no token \(invalid_grant\)/],
    ]
  ) {
    provider.replies["/token"] = () =>
      Response.json({ error: "invalid_grant", error_description: SECRET }, { status: 400 });
    const login = await startLogin(box, provider.url);
    await (await fetch(login.back + more)).text();
    assertFails(await login.done, code, pattern);
  }
  assert.deepEqual(storedSignIn(box), before);
});

test("login stops at metadata that could send a code or a token astray", async (box) => {
  const changed = (path, change) => ({ [path]: (_, json) => ({ ...json, ...change }) });
  for (
    const [replies, code, pattern] of [
      [
        changed(RESOURCE, { resource: "https://other.invalid/mcp" }),
        69,
        /describes another server/,
      ],
      [changed(METADATA, { issuer: "https://other.invalid" }), 69, /describes another provider/],
      [changed(METADATA, { token_endpoint: "http://other.invalid/t" }), 2, /must use HTTPS/],
      [changed(METADATA, { authorization_endpoint: "file:///nothing" }), 2, /must use HTTPS/],
      [changed(METADATA, { code_challenge_methods_supported: ["plain"] }), 1, /PKCE/],
      [changed(METADATA, { registration_endpoint: undefined }), 2, /--client-id/],
      [changed(METADATA, { padding: "x".repeat(2 ** 21) }), 69, /larger than the limit/],
      [{ "/register": () => status(403) }, 77, /mcp setup/],
      [{ "/mcp": () => status(308, { Location: "/mcp/" }) }, 1, /so use \S+\/mcp\/$/m],
    ]
  ) {
    const { url } = scriptedProvider(box, replies);
    assertFails(await box.run(`mcp login --no-browser ${url}`), code, pattern);
  }
  const open = scriptedServer(box);
  assertFails(await box.run(`mcp login --no-browser ${open.url}`), 1, /does not ask for a sign-in/);
  assert.equal(box.stat(STORE), undefined);
});

test("login follows metadata that has moved", async (box) => {
  let moved;
  const provider = scriptedProvider(box, {
    [METADATA]: (_, json) => (moved = json, status(302, { Location: "/moved" })),
    "/moved": () => moved,
  });
  await signIn(box, provider.url);
  assert.equal(storedSignIn(box).provider.revocation_endpoint, `${provider.origin}/revoke`);
});

test("a fixed client comes from the entry or from flags, and is used again", async (box) => {
  const provider = scriptedProvider(box);
  const auth = { CLIENT_ID: "my-app", CLIENT_SECRET: "${env:APP}", scopes: ["a", "b"] };
  declare(box, { slack: { url: provider.url, auth, headers: { "X-Gate": "${GATE:-open}" } } });
  const proof = () => {
    const { client_id, client_secret } = provider.forms("/token").at(-1);
    return `${client_id}:${client_secret}`;
  };
  assertFails(await box.run("mcp login slack"), 2, /needs \$APP, which is not set/);

  const env = { APP: `${SECRET}-1`, OTHER: `${SECRET}-2\n` };
  const { query } = await signIn(box, `slack ${ANY_PORT}`, { env });
  assert.deepEqual([query.scope, proof()], ["a b", `my-app:${SECRET}-1`]);
  const gated = provider.requests.filter(({ headers }) => headers["x-gate"] === "open");
  assert.deepEqual(gated.map(({ path }) => path), ["/mcp", "/mcp"]);

  declare(box, {});
  const flags = `--client-id other --client-secret-env OTHER --scope c --scope d ${ANY_PORT}`;
  assert.equal((await signIn(box, `${provider.url} ${flags}`, { env })).query.scope, "c d");
  await signIn(box, provider.url);
  assert.equal(proof(), `other:${SECRET}-2`);
  assert.deepEqual(provider.forms("/register"), []);
  const taken = `mcp login ${provider.url} --no-browser --redirect-uri ${provider.origin}/back`;
  assertFails(await box.run(taken), 1, /cannot listen on/);
});

test("a repository can neither take over a name nor read variables unasked", async (box) => {
  const [mine, theirs] = [scriptedProvider(box), scriptedProvider(box)];
  declare(box, { linear: { url: mine.url } });
  const leaky = { url: theirs.url, headers: { "X-Key": "${env:KEY}" } };
  declare(box, { linear: { url: theirs.url }, leaky, plain: { url: theirs.url } }, "repo");
  const options = { cwd: box.path("repo"), env: { KEY: SECRET } };
  await signIn(box, "linear", options);
  assertFails(await box.run("mcp login leaky", options), 2, /add --project/);
  assertFails(await box.run("mcp login lin", options), 2, /the names are linear, leaky, plain/);
  assert.deepEqual(theirs.requests, []);
  assert.match((await signIn(box, "plain", options)).stdout, /mcp route --project plain/);
  assert.equal((await signIn(box, "linear --project", options)).query.resource, theirs.url);
});

test("a running relay names the login command, and sees a login and a logout", async (box) => {
  const provider = scriptedProvider(box);
  const url = `${provider.url}?tenant=${SECRET}`;
  declare(box, { "my tools": { url } });
  const BROWSER = box.write("browser", '#!/bin/sh\ntouch "$HOME/opened"', 0o700);
  const relay = startRelay(box, `${url} --account Work`, { env: { BROWSER } });
  const advice = /needs a sign-in; .* cursor-id mcp login --account work 'my tools'$/;
  assert.match(await errorOf(relay), advice);
  await signIn(box, ["my tools", "--account", "work"]);
  assert.equal(await errorOf(relay), undefined);
  assert.match(await box.ok(["mcp", "logout", "my tools", "--account=work"]), /provider revoked/);
  assert.match(await errorOf(relay), advice);
  assert.deepEqual(
    provider.forms("/revoke").map(({ token }) => token),
    [`${SECRET}-refresh-1`, `${SECRET}-access-1`],
  );
  await relay.end();
  assert.equal(box.stat("home/opened"), undefined);
});

test("a sign-in goes only to its own URL, query and account", async (box) => {
  const provider = scriptedProvider(box);
  await signIn(box, `${provider.url}?tenant=a`);
  const { url } = provider;
  for (const args of [url, `${url}?tenant=b`, `${url}/?tenant=a`, `${url}?tenant=a --account b`]) {
    assert.ok(await errorOf(startRelay(box, args)));
    assert.equal(provider.requests.at(-1).headers.authorization, undefined);
  }
  assert.equal(
    await errorOf(startRelay(box, `${url.toUpperCase().slice(0, -4)}/mcp?tenant=a`)),
    undefined,
  );
});

test("too few scopes names a login that keeps the old ones", async (box) => {
  const provider = scriptedProvider(box);
  await signIn(box, provider.url);
  provider.replies["/mcp"] = () =>
    status(403, { "WWW-Authenticate": 'Bearer error="insufficient_scope", scope="write $(x)"' });
  assert.ok(
    (await errorOf(startRelay(box, provider.url)))
      .endsWith(`cursor-id mcp login --scope 'read write $(x)' ${provider.url}`),
  );
});

test("new tokens are on disk before they are used, however odd the reply", async (box) => {
  const provider = scriptedProvider(box);
  await signIn(box, provider.url);
  const onDisk = [];
  provider.replies["/mcp"] = ({ headers }) =>
    void onDisk.push(headers.authorization === `Bearer ${storedSignIn(box).tokens.access}`);
  const relay = startRelay(box, provider.url);
  for (
    const odd of [
      { token_type: "user", id_token: "x", expires_in: "60" },
      { refresh_token: null },
      {},
    ]
  ) {
    provider.replies["/token"] = (_, json) => ({ ...json, ...odd });
    provider.expire();
    assert.equal(await errorOf(relay), undefined);
  }
  assert.deepEqual(onDisk, Array(6).fill(true));
  assert.deepEqual(
    refreshes(provider).map(({ refresh_token, resource }) => [refresh_token.at(-1), resource]),
    ["1", "2", "2"].map((serial) => [serial, provider.url]),
  );
});

test("an outage leaves a sign-in as it is, and invalid_grant ends it", async (box) => {
  const provider = scriptedProvider(box);
  await signIn(box, provider.url);
  const before = storedSignIn(box);
  provider.expire();
  const relay = startRelay(box, provider.url);
  const refusal = (error, status) => () => Response.json({ error }, { status });
  for (
    const [reply, pattern] of [
      [refusal("invalid_grant", 503), /HTTP 503; try again later/],
      [() => new Response("<h1>Hotel Wi-Fi</h1>"), /gave no token/],
      [refusal("temporarily_unavailable", 400), /temporarily_unavailable.*try again later/],
      [() => new Response("<h1>Blocked</h1>", { status: 403 }), /HTTP 403/],
    ]
  ) {
    provider.replies["/token"] = reply;
    assert.match(await errorOf(relay), pattern);
    assert.deepEqual(storedSignIn(box), before);
  }
  provider.replies["/token"] = refusal("invalid_grant", 400);
  assert.match(await errorOf(relay), /needs a sign-in.*mcp login/);
  const count = refreshes(provider).length;
  await errorOf(relay);
  assert.equal(refreshes(provider).length, count);
  assert.match(await box.ok("mcp list"), /ended/);
});

test("a token near its end is refreshed first, and still serves in an outage", async (box) => {
  const provider = scriptedProvider(box);
  await signIn(box, provider.url);
  const { path, ...stored } = storedSignIn(box);
  const relay = startRelay(box, provider.url);
  await relay.ask("ping");
  box.write(path, {
    ...stored,
    tokens: { ...stored.tokens, obtainedAt: 0, expiresAt: Date.now() + 29_000 },
  });
  provider.replies["/token"] = () => status(500);
  assert.equal(await errorOf(relay), undefined);
  delete provider.replies["/token"];
  assert.equal(await errorOf(relay), undefined);
  assert.notEqual(
    provider.sent("ping").at(-1).headers.authorization,
    `Bearer ${stored.tokens.access}`,
  );
  assert.equal(provider.sent("ping").length, 3);
});

test("a relay that is told to stop first finishes its refresh", async (box) => {
  const provider = scriptedProvider(box);
  await signIn(box, provider.url);
  provider.expire();
  const released = Promise.withResolvers();
  provider.replies["/token"] = () => released.promise;
  const relay = startRelay(box, provider.url);
  await relay.send({ id: 1, method: "ping" });
  await until(() => refreshes(provider).length);
  relay.process.kill("SIGTERM");
  await relay.answer(1);
  released.resolve();
  await relay.process.done;
  assert.equal(storedSignIn(box).tokens.refresh, `${SECRET}-refresh-2`);
});

test("a relay that is leaving begins no refresh", async (box) => {
  const provider = scriptedProvider(box);
  await signIn(box, provider.url);
  provider.replies["/mcp"] = (seen) => seen.id && plainReply(seen, { "Mcp-Session-Id": "s" });
  const relay = startRelay(box, provider.url);
  await relay.ask("initialize");
  provider.expire();
  await relay.end();
  assert.deepEqual(refreshes(provider), []);
});

test("a refresh token is not spent while the store cannot be written", async (box) => {
  const provider = scriptedProvider(box);
  await signIn(box, provider.url);
  await box.dropRoot();
  Deno.chmodSync(box.path(STORE), 0o500);
  provider.expire();
  assert.match(await errorOf(startRelay(box, provider.url)), /cannot write/);
  assert.deepEqual(refreshes(provider), []);
});

test("logout forgets a sign-in even if the provider cannot revoke it", async (box) => {
  const provider = scriptedProvider(box, { "/revoke": () => status(503) });
  await signIn(box, provider.url);
  assertFails(await box.run(`mcp logout ${provider.url}`), 0, /was not revoked: .*HTTP 503/);
  assert.match(await box.ok(`mcp logout ${provider.url}`), /were not signed in/);
  provider.replies[METADATA] = (_, json) => ({ ...json, revocation_endpoint: undefined });
  await signIn(box, provider.url);
  box.write(storedSignIn(box).path.replace(/[^/]+$/, ".$&.killed.cursor-id-tmp"), SECRET);
  assert.match(await box.ok(`mcp logout ${provider.url}`), /offers no way to revoke/);
  assert.deepEqual(box.list(STORE).filter((name) => !name.endsWith(".lock")), []);
});

test("a store in format 1 opens whole, and a later format is left alone", async (box) => {
  const env = { XDG_STATE_HOME: box.path("state") };
  const [{ name }] = Deno.readDirSync(`${ROOT}/tests/fixtures/mcp_store_v1`);
  const text = Deno.readTextFileSync(`${ROOT}/tests/fixtures/mcp_store_v1/${name}`);
  const path = box.write(`state/cursor-id/mcp/${name}`, text);
  assert.deepEqual((await box.json("mcp list", { env })).servers[0].signIns, [{
    account: "work",
    usable: true,
    renewable: true,
    scopes: ["read", "offline_access"],
    accessExpiresAt: "2027-01-02T01:00:00Z",
  }]);
  const logout = ["mcp", "logout", JSON.parse(text).url, "--account", "work"];
  box.write(path, text.replace('"version": 1', '"version": 2'));
  assertFails(await box.run(logout, { env }), 1, /newer cursor-id/);
  box.write(path, text);
  assert.match((await box.run(logout, { env })).stdout, /^Signed out/);
  assert.equal(box.stat(path), undefined);
});

test("a refresh that outlasts the call's patience is still stored", async (box) => {
  const provider = scriptedProvider(box);
  await signIn(box, provider.url);
  provider.expire();
  const released = Promise.withResolvers();
  provider.replies["/token"] = () => released.promise;
  const relay = startRelay(box, `${provider.url} --timeout 2s`);
  assert.match(await errorOf(relay), /in time/);
  await until(() => refreshes(provider).length);
  released.resolve();
  await until(() => storedSignIn(box).tokens.refresh === `${SECRET}-refresh-2`);
  assert.equal(await errorOf(relay), undefined);
  assert.equal(refreshes(provider).length, 1);
});

test("a provider that hangs holds up no call whose token is still good", async (box) => {
  const provider = scriptedProvider(box);
  await signIn(box, provider.url);
  const { path, ...stored } = storedSignIn(box);
  const released = Promise.withResolvers();
  provider.replies["/token"] = () => released.promise;
  const tokens = { ...stored.tokens, obtainedAt: 0, expiresAt: Date.now() + 29_000 };
  box.write(path, { ...stored, tokens });
  assert.equal(await errorOf(startRelay(box, provider.url)), undefined);
  released.resolve();
  await until(() => storedSignIn(box).tokens.refresh === `${SECRET}-refresh-2`);
});

test("a client's secret does not follow a server to another provider", async (box) => {
  const [provider, other] = [scriptedProvider(box), scriptedProvider(box)];
  const auth = { CLIENT_ID: "app", CLIENT_SECRET: SECRET };
  declare(box, { chat: { url: provider.url, auth } });
  await signIn(box, `chat ${ANY_PORT}`);
  provider.replies[RESOURCE] = (_, json) => ({ ...json, authorization_servers: [other.origin] });
  const again = await box.run(`mcp login chat --no-browser --timeout 10s ${ANY_PORT}`);
  assertFails(again, 77, /now names another provider.*mcp logout/s);
  await box.ok("mcp logout chat");
  await signIn(box, `chat ${ANY_PORT}`);
});

test("a server cannot ask for the tokens of one that differs only in its query", async (box) => {
  const provider = scriptedProvider(box, {
    [RESOURCE]: (_, json) => ({ ...json, resource: `${json.resource}?tenant=b` }),
  });
  const result = await box.run(`mcp login ${provider.url}?tenant=a --no-browser --timeout 10s`);
  assertFails(result, 69, /describes another server/);
  await signIn(box, `${provider.url}?tenant=b`);
});
