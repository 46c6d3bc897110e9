// oidc-provider in front of the official MCP servers, on loopback. It rotates refresh tokens, and
// revokes the whole chain when a spent one comes back. tests/support/mcp_provider.ts drives it.
import { generateKeyPairSync } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import Provider from "oidc-provider";
import * as mcp from "./mcp_servers.js";

const { rotates = true, isOpen = false, accessSeconds = 3600, clients = [] } = JSON.parse(
  process.argv[2] ?? "{}",
);
const DAY = 86400;

async function listen(handle) {
  const server = createServer((request, response) =>
    Promise.resolve(handle(request, response)).catch((error) => {
      console.error(error);
      response.destroy();
    })
  );
  await once(server.listen(0, "127.0.0.1"), "listening");
  return `http://127.0.0.1:${server.address().port}`;
}

const issuer = await listen(serveProvider);
const origin = await listen(serveResource);

const provider = new Provider(issuer, {
  clients,
  jwks: {
    keys: [
      generateKeyPairSync("rsa", { modulusLength: 2048 }).privateKey.export({
        format: "jwk",
      }),
    ],
  },
  cookies: { keys: ["for tests"] },
  scopes: ["openid", "offline_access", "read", "write"],
  clientDefaults: { grant_types: ["authorization_code", "refresh_token"] },
  findAccount: (_, accountId) => ({
    accountId,
    claims: () => ({ sub: accountId }),
  }),
  issueRefreshToken: () => true,
  rotateRefreshToken: rotates,
  expiresWithSession: () => false,
  ttl: {
    AccessToken: accessSeconds,
    RefreshToken: DAY,
    Grant: DAY,
    Session: DAY,
    Interaction: DAY,
  },
  features: {
    devInteractions: { enabled: false },
    registration: { enabled: true },
    revocation: { enabled: true },
    resourceIndicators: {
      defaultResource: () => `${origin}/mcp`,
      useGrantedResource: () => true,
      getResourceServerInfo: (_, audience) => ({
        audience,
        scope: "read write",
      }),
    },
  },
});
const serveOidc = provider.callback();

const counts = {
  signIns: 0,
  refreshes: 0,
  refusals: 0,
  revocations: 0,
  signOuts: 0,
  held: 0,
};
/** The access tokens that have not been expired on purpose. */
const current = new Set();
let tokenEndpoint = "up";
/** Sends the replies that were held while the token endpoint was hanging. */
const held = [];

provider.on("grant.success", ({ oidc, body }) => {
  counts[
    oidc.params.grant_type === "refresh_token" ? "refreshes" : "signIns"
  ]++;
  current.add(body.access_token);
});
provider.on("grant.error", () => counts.refusals++);
provider.on("grant.revoked", ({ oidc }) => {
  counts[oidc.route === "revocation" ? "signOuts" : "revocations"]++;
});

const CONTROLS = {
  counts: () => ({ ...counts, ...mcp.counts }),
  expire: () => current.clear(),
  tokenEndpoint: (state) => {
    tokenEndpoint = state;
    for (const resume of held.splice(0)) resume();
  },
  dropSessions: mcp.dropSessions,
  announceToolChange: mcp.announceToolChange,
};

async function serveProvider(request, response) {
  const [, first, second] = request.url.split("/");
  if (first === "control") {
    return response.end(
      JSON.stringify(await CONTROLS[second](...await json(request)) ?? null),
    );
  }
  if (first === "interaction") return approve(request, response);
  if (first === "token" && tokenEndpoint === "hanging") {
    // The token is spent at once. Only the reply waits.
    const end = response.end.bind(response);
    response.end = (body) => (counts.held++, held.push(() => end(body)));
  }
  if (first === "token" && tokenEndpoint === "down") {
    return response.writeHead(503).end();
  }
  serveOidc(request, response);
}

/** Stands for the person, who signs in and agrees to whatever is asked. */
async function approve(request, response) {
  const { params } = await provider.interactionDetails(request, response);
  const accountId = request.headers["x-account"] ?? "ada";
  const grant = new provider.Grant({ accountId, clientId: params.client_id });
  grant.addOIDCScope(params.scope);
  grant.addResourceScope(params.resource, params.scope);
  await provider.interactionFinished(request, response, {
    login: { accountId },
    consent: { grantId: await grant.save() },
  });
}

async function serveResource(request, response) {
  const { pathname } = new URL(request.url, origin);
  const described = pathname.split("/.well-known/oauth-protected-resource")[1];
  if (described !== undefined) {
    return response.setHeader("Content-Type", "application/json").end(
      JSON.stringify({
        resource: origin + described,
        authorization_servers: [issuer],
        scopes_supported: ["read"],
      }),
    );
  }
  if (!mcp.ENDPOINTS[pathname]) return response.writeHead(404).end();
  if (!isOpen) {
    const resource = pathname === "/messages" ? "/sse" : pathname;
    const token = request.headers.authorization?.replace(/^Bearer /, "");
    const found = current.has(token) && await provider.AccessToken.find(token);
    if (!found || found.aud.split("?")[0] !== origin + resource) {
      const metadata = `${origin}/.well-known/oauth-protected-resource${resource}`;
      const challenge = `Bearer error="invalid_token", resource_metadata="${metadata}"`;
      return response.writeHead(401, { "WWW-Authenticate": challenge }).end();
    }
    const extra = { account: found.accountId };
    request.auth = {
      token,
      clientId: found.clientId,
      scopes: [...found.scopes],
      extra,
    };
  }
  await mcp.ENDPOINTS[pathname](request, response);
}

console.log(`ready ${JSON.stringify({ issuer, origin })}`);
