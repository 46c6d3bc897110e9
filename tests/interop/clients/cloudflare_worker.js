// Cloudflare's OAuth provider under workerd, in front of a server that has one tool.
import { OAuthProvider } from "oauth-provider.js";

/** Stands for the KV namespace, which workerd alone does not have. */
const stored = new Map();
const OAUTH_KV = {
  get: (key, as) => {
    const text = stored.get(key) ?? null;
    return Promise.resolve(text && (as?.type ?? as) === "json" ? JSON.parse(text) : text);
  },
  put: (key, text) => Promise.resolve(void stored.set(key, text)),
  delete: (key) => Promise.resolve(void stored.delete(key)),
  list: ({ prefix }) => {
    const names = [...stored.keys()].filter((name) => name.startsWith(prefix));
    return Promise.resolve({ keys: names.map((name) => ({ name })), list_complete: true });
  },
};

async function serveMcp(request) {
  if (request.method !== "POST") return new Response(null, { status: 405 });
  const { id, params } = await request.json();
  if (id === undefined) return new Response(null, { status: 202 });
  const content = [{ type: "text", text: params?.arguments?.text }];
  return Response.json({ jsonrpc: "2.0", id, result: { content } });
}

async function approve(request, { OAUTH_PROVIDER: helpers }) {
  if (new URL(request.url).pathname !== "/authorize") return new Response(null, { status: 404 });
  const asked = await helpers.parseAuthRequest(request);
  const grant = { request: asked, userId: "ada", scope: asked.scope, metadata: {}, props: {} };
  return Response.redirect((await helpers.completeAuthorization(grant)).redirectTo);
}

export default {
  fetch(request, _, context) {
    const { origin } = new URL(request.url);
    return new OAuthProvider({
      apiRoute: "/mcp",
      apiHandler: { fetch: serveMcp },
      defaultHandler: { fetch: approve },
      authorizeEndpoint: "/authorize",
      tokenEndpoint: "/token",
      clientRegistrationEndpoint: "/register",
      scopesSupported: ["read", "offline_access"],
      requiredScopes: ["read"],
      resourceMetadata: { resource: `${origin}/mcp`, authorization_servers: [origin] },
    }).fetch(request, { OAUTH_KV }, context);
  },
};
