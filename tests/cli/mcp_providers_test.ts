// The ways in which real providers depart from the standards, each on a scripted one.
import assert from "node:assert/strict";
import { assertFails, ROOT, SECRET, test } from "../support/harness.ts";
import { plainReply, scriptedServer, startRelay, status } from "../support/relay.ts";
import {
  invited,
  scriptedProvider,
  signIn,
  startLogin,
  STORE,
  storedSignIn,
} from "../support/scripted_provider.ts";

const RESOURCE = "/.well-known/oauth-protected-resource/mcp";
const METADATA = "/.well-known/oauth-authorization-server";
const FIXED = "--client-id app --redirect-uri http://localhost:0/back";
const changed = (path, change) => ({ [path]: (_, json) => ({ ...json, ...change }) });
const OFFLINE = changed(METADATA, { scopes_supported: ["read", "offline_access"] });
const refusal = (error, error_description, status = 400) =>
  Response.json({ error, error_description }, { status });
const formOf = ({ text }) => Object.fromEntries(new URLSearchParams(text));
const errorOf = async (relay) => (await relay.ask("ping")).error?.message;
const refreshes = (provider) => provider.forms("/token").filter((form) => form.refresh_token);
const failedLogin = (box, args) => box.run(`mcp login --no-browser --timeout 20s ${args}`);

async function reply(login, more = "") {
  await (await fetch(login.back + more)).text();
  return login;
}

async function assertRenews(box, provider) {
  provider.expire();
  assert.equal(await errorOf(startRelay(box, provider.url)), undefined);
}

test("the challenge is the verifier's hash", async (box) => {
  const provider = scriptedProvider(box);
  const { query } = await signIn(box, provider.url);
  const verifier = new TextEncoder().encode(provider.forms("/token")[0].code_verifier);
  const hash = Buffer.from(await crypto.subtle.digest("SHA-256", verifier));
  assert.equal(query.code_challenge, hash.toString("base64url"));
});

test("metadata is not fetched without HTTPS, whether named or redirected to", async (box) => {
  const plain = scriptedServer(box);
  // This reaches the server above, under a name that the rule does not count as loopback.
  const address = plain.url.replace("127.0.0.1", "[::ffff:127.0.0.1]");
  for (
    const replies of [
      {
        "/mcp": () => status(401, { "WWW-Authenticate": `Bearer resource_metadata="${address}"` }),
      },
      changed(RESOURCE, { authorization_servers: [address] }),
      { [METADATA]: () => status(302, { Location: address }) },
    ]
  ) assertFails(await failedLogin(box, scriptedProvider(box, replies).url), 2, /must use HTTPS/);
  assert.deepEqual(plain.requests, []);
});

test("a resource covers a server only up to a slash", async (box) => {
  const provider = scriptedProvider(box);
  provider.replies[RESOURCE] = (_, json) => ({ ...json, resource: `${provider.origin}/mc` });
  assertFails(await failedLogin(box, provider.url), 69, /describes another server/);
});

test("a stored sign-in under another's file name is not used", async (box) => {
  const provider = scriptedProvider(box);
  await signIn(box, provider.url);
  const { path, ...stored } = storedSignIn(box);
  const before = provider.requests.length;
  for (const change of [{ url: `${provider.url}/other` }, { account: "work" }]) {
    box.write(path, { ...stored, ...change });
    assert.match(await errorOf(startRelay(box, provider.url)), /another URL or account/);
  }
  assert.equal(provider.requests.length, before);
});

test("a secret goes in the body first, and then in the form that the provider takes", async (box) => {
  const forms = {
    post: ({ headers }, form) => form.client_secret && !headers.authorization,
    basic: ({ headers }, form) => headers.authorization && !form.client_id,
    "basic with the id": ({ headers }, form) => headers.authorization && form.client_id,
  };
  for (const [index, [name, accepts]] of Object.entries(forms).entries()) {
    const provider = scriptedProvider(box, {
      ...changed(METADATA, {
        token_endpoint_auth_methods_supported: ["client_secret_basic", "client_secret_post"],
      }),
      "/token": (seen) =>
        accepts(seen, formOf(seen)) ? undefined : refusal("invalid_client", "", 401),
    });
    await signIn(box, `${provider.url} ${FIXED} --client-secret-env S`, { env: { S: SECRET } });
    await assertRenews(box, provider);
    assert.deepEqual(
      [provider.forms("/token").length, refreshes(provider).length],
      [index + 2, 1],
      name,
    );
  }
});

test("the reply is taken at localhost in both families, or else at the number", async (box) => {
  const provider = scriptedProvider(box);
  const login = await startLogin(box, provider.url);
  for (const host of ["127.0.0.1", "[::1]"]) {
    const stray = await fetch(login.query.redirect_uri.replace("localhost", host));
    assert.match(await stray.text(), /not the reply/);
  }
  provider.replies["/register"] = ({ text }) =>
    text.includes("localhost") ? status(403) : undefined;
  for (const registrations of [3, 4]) {
    const { query } = await signIn(box, provider.url);
    assert.match(query.redirect_uri, /^http:\/\/127\.0\.0\.1:/);
    assert.equal(provider.forms("/register").length, registrations);
  }
});

test("consent is demanded only for a new client, and given scopes are literal", async (box) => {
  const { url } = scriptedProvider(box, OFFLINE);
  for (
    const [flags, expected] of [
      ["--account a", ["read offline_access", "consent"]],
      [`--account b ${FIXED}`, ["read offline_access", undefined]],
      ["--account c --scope write", ["write", undefined]],
    ]
  ) {
    const { query } = await signIn(box, `${url} ${flags}`);
    assert.deepEqual([query.scope, query.prompt], expected);
  }
});

test("an optional parameter that is refused at login is left out from then on", async (box) => {
  for (
    const [error, name, expected] of [
      ["invalid_target", "resource", undefined],
      ["invalid_scope", "scope", "read"],
      ["invalid_request&error_description=unsupported+prompt", "prompt", undefined],
    ]
  ) {
    const provider = scriptedProvider(box, OFFLINE);
    const login = await reply(await startLogin(box, provider.url), `&error=${error}`);
    await reply(await invited(login, 1));
    assertFails(await login.done, 0, /asking again without/);
    assert.equal(login.query[name], expected);
    assert.equal((await signIn(box, provider.url)).query[name], expected);
  }
});

test("offline_access that is refused only with the code is left out", async (box) => {
  const provider = scriptedProvider(box, OFFLINE);
  provider.replies["/token"] = () => {
    if (provider.forms("/token").length > 1) return;
    return refusal("not_allowed", "Offline tokens not allowed for the user or client");
  };
  const login = await reply(await startLogin(box, provider.url));
  await reply(await invited(login, 1));
  assert.deepEqual([(await login.done).status, login.query.scope], [0, "read"]);
});

test("only the user can leave resource out at a provider on another host", async (box) => {
  const provider = scriptedProvider(box, {
    "/token": (seen) => formOf(seen).resource && refusal("invalid_target"),
  });
  await signIn(box, provider.url);
  const url = provider.url.replace("127.0.0.1", "localhost");
  provider.replies[RESOURCE] = (_, json) => ({ ...json, resource: url });
  for (const more of ["&error=invalid_target", ""]) {
    const login = await reply(await startLogin(box, url), more);
    assertFails(await login.done, 77, /invalid_target/, /--resource none/);
  }
  await signIn(box, `${url} --resource none`);
  assert.equal((await signIn(box, url)).query.resource, undefined);
});

test("an error from another issuer is neither shown nor worked around", async (box) => {
  const { url } = scriptedProvider(box);
  const more = "&error=invalid_target&iss=http://127.0.0.1:2";
  const login = await reply(await startLogin(box, `${url} --timeout 20s`), more);
  const result = await login.done;
  assert.doesNotMatch(result.stderr, /invalid_target|asking again/);
  assertFails(result, 1, /unexpected "iss"/);
});

test("a refresh drops resource or adds scope where it must, and remembers", async (box) => {
  for (
    const [refuses, tries] of [
      [(form) => form.resource && refusal("invalid_target"), 2],
      [(form) => !form.scope && refusal("invalid_request", "AADSTS90009: a token for itself"), 2],
      [(form) => (form.resource || form.scope !== "read") && refusal("invalid_request"), 3],
    ]
  ) {
    const provider = scriptedProvider(box, {
      "/token": (seen) => formOf(seen).refresh_token && refuses(formOf(seen)) || undefined,
    });
    await signIn(box, provider.url);
    await assertRenews(box, provider);
    await assertRenews(box, provider);
    assert.equal(refreshes(provider).length, tries + 1);
  }
});

test("a refused issuer or resource names both values, and its flag is kept", async (box) => {
  for (
    const [replies, flag, value] of [
      [changed(METADATA, { issuer: "http://127.0.0.1:2" }), "--issuer", "http://127.0.0.1:2"],
      [changed(RESOURCE, { resource: "api://tools" }), "--resource", "api://tools"],
    ]
  ) {
    const provider = scriptedProvider(box, replies);
    const both = new RegExp(
      `says ${value}, and we asked ${provider.origin}.*\n.*${flag} ${value}$`,
      "m",
    );
    assertFails(await failedLogin(box, provider.url), 69, both);
    await signIn(box, `${provider.url} ${flag} ${value}`);
    const { query } = await signIn(box, provider.url);
    assert.equal(query.resource, flag === "--resource" ? value : provider.url);
  }
  const { url } = scriptedProvider(box);
  const iss = "&iss=http://127.0.0.1:2";
  const refused = await reply(await startLogin(box, url), iss);
  assertFails(await refused.done, 1, /--issuer http:\/\/127.0.0.1:2$/m);
  const accepted = await reply(await startLogin(box, `${url} --issuer http://127.0.0.1:2`), iss);
  assert.equal((await accepted.done).status, 0);
});

test("--param is sent, kept and removed, and cannot change the flow", async (box) => {
  const { url } = scriptedProvider(box, changed("/token", { refresh_token: undefined }));
  assert.match(
    (await signIn(box, url)).stderr,
    /no refresh token.*\n.*--param access_type=offline/,
  );
  await signIn(box, `${url} --param access_type=offline --param a=b&c=d`);
  const { query } = await signIn(box, `${url} --param access_type=`);
  assert.deepEqual([query.a, query.c, query.access_type], ["b&c=d", undefined, undefined]);
  for (const param of ["state=x", "redirect_uri=x", "plain"]) {
    assertFails(await failedLogin(box, `${url} --param ${param}`), 2, /--param/);
  }
});

test("a token that the server refuses is not a sign-in", async (box) => {
  const provider = scriptedProvider(box);
  provider.oldestAccepted = Infinity;
  const login = await reply(await startLogin(box, provider.url));
  assertFails(await login.done, 77, new RegExp(`--param '?audience=${provider.url}`));
  assert.equal(box.stat(STORE), undefined);
});

test("discovery goes past failures, and reads the forms that servers publish", async (box) => {
  const moved = (from, to, failure) => {
    let document;
    return { [from]: (_, json) => (document = json, failure()), [to]: () => document };
  };
  const issuers = (of) => ({
    [RESOURCE]: (_, json) => ({
      ...json,
      authorization_servers: of(json.authorization_servers[0]),
    }),
  });
  const root = RESOURCE.replace("/mcp", "");
  for (
    const replies of [
      moved(RESOURCE, root, () => status(500)),
      moved(RESOURCE, root, () => new Response("x".repeat(2 ** 21))),
      moved(RESOURCE, `/mcp${root}`, () => new Response("<h1>Home</h1>")),
      moved(METADATA, "/.well-known/openid-configuration", () => status(500)),
      moved(
        METADATA,
        "/.well-known/openid-configuration",
        () => status(302, { Location: "file:///x" }),
      ),
      { [RESOURCE]: (_, json) => ({ ...json, resource: ["api://a", json.resource] }) },
      changed(RESOURCE, { resource: undefined, scopes_supported: "read" }),
      changed(RESOURCE, { authorization_servers: undefined }),
      issuers((origin) => origin),
      issuers((origin) => ["http://127.0.0.1:2", origin]),
      issuers((origin) => [origin + METADATA]),
      issuers((origin) => [`${origin}/tenant/`]),
      changed(METADATA, {
        issuer: undefined,
        token_endpoint: "/token",
        code_challenge_methods_supported: [],
      }),
    ]
  ) {
    const provider = scriptedProvider(box, replies);
    const { query } = await signIn(box, provider.url);
    assert.deepEqual([query.scope, query.resource], ["read", provider.url]);
    assert.match(await box.ok(`mcp logout ${provider.url}`), /provider revoked/);
  }
});

test("registration leaves out what is refused, but never the user's scopes", async (box) => {
  const provider = scriptedProvider(box, {
    "/register": ({ scope, grant_types }) =>
      scope && refusal("invalid_client_metadata", "Requested scopes are not valid") ||
      grant_types && refusal("invalid_client_metadata", "unsupported grant type"),
  });
  await signIn(box, provider.url);
  const result = await failedLogin(box, `${provider.url} --scope wrong`);
  assertFails(result, 77, /--scope/);
  assert.doesNotMatch(result.stderr, /register a client/);
});

test("a refusal in any words ends a sign-in, and is not asked for again", async (box) => {
  for (
    const answer of [
      () => refusal("invalid_client", "unknown client", 401),
      () => refusal("invalid_request", "refresh_token is invalid"),
      () => Response.json({ ok: false, error: "invalid_refresh_token" }),
      () => Response.json({ message: "Token revoked" }, { status: 403 }),
      () => new Response("Unauthorized", { status: 401 }),
    ]
  ) {
    const provider = scriptedProvider(box);
    box.write("home/.cursor/mcp.json", { mcpServers: { tools: { url: provider.url } } });
    await signIn(box, "tools");
    await box.ok("mcp route");
    provider.replies["/token"] = answer;
    provider.expire();
    const ended = /has ended.*cursor-id mcp login tools$/;
    assert.match(await errorOf(startRelay(box, provider.url)), ended);
    const count = refreshes(provider).length;
    assert.match(await errorOf(startRelay(box, provider.url)), ended);
    assert.equal(refreshes(provider).length, count);
    assert.match(await box.ok("mcp list"), /ended/);
    assert.match((await box.run("doctor --json")).stdout, /its sign-in has ended/);

    // If the provider was only at fault for a while, the sign-in comes back.
    const { path, ...stored } = storedSignIn(box);
    box.write(path, { ...stored, refusal: { ...stored.refusal, at: 0 } });
    delete provider.replies["/token"];
    await assertRenews(box, provider);
    assert.match(await box.ok("mcp list"), /signed in/);
    await box.ok("mcp logout tools");
  }
});

test("a server gets its cookies back, and its provider does not", async (box) => {
  const provider = scriptedProvider(box);
  await signIn(box, provider.url);
  const cookies = [["node=a; Path=/; HttpOnly", "x=1=2"], ["node=b", "x=; Max-Age=0"]];
  provider.replies["/mcp"] = (seen) =>
    cookies.length ? plainReply(seen, cookies.shift().map((it) => ["Set-Cookie", it])) : undefined;
  const relay = startRelay(box, `${provider.url} --header Cookie:own=1`);
  for (let call = 0; call < 2; call++) await relay.ask("ping");
  provider.expire();
  await relay.ask("ping");
  await box.ok(`mcp logout ${provider.url}`);
  await relay.ask("ping");
  assert.deepEqual(
    provider.requests.flatMap(({ headers }) => headers.cookie ?? []),
    ["own=1", "own=1; node=a; x=1=2", "own=1; node=b", "own=1; node=b", "own=1"],
  );
});

test("Cursor's variables are expanded, and an unset one is never sent", async (box) => {
  const provider = scriptedProvider(box);
  const headers = {
    A: "${env:api-key}",
    B: "${userHome}${/}${workspaceFolderBasename} ${workspaceFolder}",
  };
  box.write("home/.cursor/mcp.json", { mcpServers: { tools: { url: provider.url, headers } } });
  box.write("shop/.git", "");
  assertFails(await failedLogin(box, "tools"), 2, /needs \$api-key/);
  await signIn(box, "tools", { cwd: box.path("shop"), env: { "api-key": SECRET } });
  const { a, b } = provider.requests[0].headers;
  assert.deepEqual([a, b], [SECRET, `${box.home}/shop ${box.path("shop")}`]);
  const relay = box.run(`mcp connect ${provider.url} --header-env A=V`, { env: { V: headers.A } });
  assertFails(await relay, 2, /refers to \$api-key/);
});

test("a wrong key and a stopped server are each told what to check", async (box) => {
  const { url } = scriptedProvider(box);
  for (
    const [args, pattern] of [
      [
        `${url} --header X-Api-Key:${SECRET}`,
        /refused the credential; check the header x-api-key$/,
      ],
      [`${url}?api_key=${SECRET}`, /check the key in the server's URL$/],
      ["http://127.0.0.1:2/mcp", /check that the server at 127.0.0.1:2 is running$/],
    ]
  ) assert.match(await errorOf(startRelay(box, args)), pattern);
});

test("the login command in an error works as printed, from any folder", async (box) => {
  const provider = scriptedProvider(box);
  provider.replies["/v1beta/mcp"] = () => status(401);
  const plain = `${provider.origin}/v1beta/mcp`;
  assert.ok((await errorOf(startRelay(box, plain))).endsWith(`mcp login ${plain}`));

  box.write("my shop/.cursor/mcp.json", { mcpServers: { own: { url: provider.url } } });
  const BROWSER = box.write(
    "browser",
    `#!/bin/sh\nexec '${Deno.execPath()}' run -A --no-config '${ROOT}/tests/support/approve.js' "$1"`,
    0o700,
  );
  for (const url of [provider.url, `${provider.url}?tenant=${SECRET}`]) {
    const relay = startRelay(box, url, { cwd: box.path("my shop") });
    const [, command] = /run: (.*)/.exec(await errorOf(relay));
    await box.sh(command, { env: { BROWSER } });
    assert.equal(await errorOf(relay), undefined);
    await box.sh(command.replace("mcp login", "mcp logout"));
  }
  assert.deepEqual(box.list(STORE).filter((name) => !name.endsWith(".lock")), []);
});

test("route sets envFile aside, also in an entry that was routed before", async (box) => {
  const file = "shop/.cursor/mcp.json";
  const entry = () => JSON.parse(box.read(file)).mcpServers.own;
  box.write(file, { mcpServers: { own: { url: "http://127.0.0.1:2/mcp", envFile: ".env" } } });
  const [original, options] = [box.read(file), { cwd: box.path("shop") }];
  const { stdout } = await box.run("mcp route own --project", options);
  assert.match(stdout, /allowlist.*agent mcp enable own/s);
  assert.equal(entry().envFile, undefined);

  box.write(file, box.read(file).replace("cursor-id:envFile", "envFile"));
  assert.match((await box.run("doctor --json", options)).stdout, /mcp-env-file/);
  await box.run("mcp route own --project", options);
  assert.equal(entry().envFile, undefined);
  await box.ok("mcp unroute own --project", options);
  assert.equal(box.read(file), original);
});
