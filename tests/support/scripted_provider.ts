// A provider and its MCP server in one, for replies that oidc-provider never gives. The real one
// is in mcp_provider.ts.
import assert from "node:assert/strict";
import { SECRET, until } from "./harness.ts";
import { scriptedServer, status } from "./relay.ts";

export const STORE = "home/.local/state/cursor-id/mcp";

/** `replies` maps a path to what it answers instead; each gets the request and the usual JSON. */
export function scriptedProvider(box, replies = {}, tls = undefined) {
  let serial = 0;
  const usual = {
    "/.well-known/oauth-protected-resource/mcp": () => ({
      resource: server.url,
      authorization_servers: [server.origin],
      scopes_supported: ["read"],
    }),
    "/.well-known/oauth-authorization-server": () => ({
      issuer: server.origin,
      authorization_endpoint: `${server.origin}/authorize`,
      token_endpoint: `${server.origin}/token`,
      registration_endpoint: `${server.origin}/register`,
      revocation_endpoint: `${server.origin}/revoke`,
    }),
    "/register": () => ({ client_id: "registered" }),
    "/revoke": () => ({}),
    "/token": () => ({
      access_token: `${SECRET}-access-${++serial}`,
      refresh_token: `${SECRET}-refresh-${serial}`,
      token_type: "Bearer",
      expires_in: 3600,
    }),
  };
  const server = scriptedServer(box, async (seen) => {
    const [path] = seen.path.split("?");
    const json = usual[path]?.();
    const reply = await replies[path]?.(seen, json) ?? json;
    if (reply) return reply instanceof Response ? reply : Response.json(reply);
    if (path !== "/mcp") return status(404);
    const given = Number(/-access-(\d+)$/.exec(seen.headers.authorization)?.[1]);
    if (!(given >= provider.oldestAccepted)) return status(401, { "WWW-Authenticate": "Bearer" });
  }, tls);
  const provider = {
    ...server,
    replies,
    oldestAccepted: 1,
    expire: () => provider.oldestAccepted = serial + 1,
    forms: (path) =>
      server.requests.filter((seen) => seen.path === path)
        .map(({ text }) => Object.fromEntries(new URLSearchParams(text))),
  };
  return provider;
}

/** Starts `mcp login`, and waits for the address that it prints. */
export async function startLogin(box, args, options = {}) {
  const words = typeof args === "string" ? args.split(" ") : args;
  const browser = options.env?.BROWSER ? [] : ["--no-browser"];
  const running = box.start(["mcp", "login", ...browser, ...words], { stdin: "open", ...options });
  return await invited(running);
}

/** Waits for the address that a login prints in this round, counted from 0. */
export async function invited(running, round = 0) {
  let hasEnded = false;
  running.done.then(() => hasEnded = true, () => hasEnded = true);
  const address = new URL(
    await until(() => {
      const printed = running.stderr.match(/^http\S+(?=\n)/gm)?.[round];
      assert.ok(printed || !hasEnded, running.stderr);
      return printed;
    }),
  );
  const query = Object.fromEntries(address.searchParams);
  const back = `${query.redirect_uri}?code=${SECRET}-code&state=${query.state}`;
  return Object.assign(running, { address, query, back });
}

/** Signs in. `authorize` gives the address that the provider sends the browser back to. */
export async function signIn(box, args, { authorize, ...options } = {}) {
  const login = await startLogin(box, args, options);
  await (await fetch(authorize ? await authorize(login.address) : login.back)).text();
  const result = await login.done;
  assert.equal(result.status, 0, result.stderr);
  return { ...result, query: login.query };
}

/** The one sign-in in the store. */
export function storedSignIn(box) {
  const [name, ...others] = box.list(STORE).filter((each) => each.endsWith(".json"));
  assert.deepEqual(others, []);
  return { path: box.path(`${STORE}/${name}`), ...JSON.parse(box.read(`${STORE}/${name}`)) };
}
