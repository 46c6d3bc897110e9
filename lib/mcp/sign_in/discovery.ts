import type { AuthorizationServer } from "oauth4webapi";
import { attempt, CursorIdError } from "../../system/errors.ts";
import { httpRequest } from "../../system/http_client.ts";
import { unusableReply } from "../../system/http_request.ts";
import { jsonIn, type JsonObject } from "../../system/json.ts";
import { retry } from "../../system/retry.ts";
import { shownUrl } from "../../system/url.ts";
import { type Challenge, parseChallenge, scopesIn } from "../challenge.ts";
import { askProvider, type ProviderAccess, providerUrl } from "./provider.ts";

const MAX_REDIRECTS = 3;
const PROBE = { jsonrpc: "2.0", id: 1, method: "tools/list" };

export interface Discovery {
  provider: AuthorizationServer & { authorization_endpoint: string; token_endpoint: string };
  /** What the tokens are to be bound to. */
  resource: string;
  /** What the server says that a sign-in needs. */
  scopes: string[];
}

/** Finds out where and how to sign in to an MCP server. */
export async function discover(
  server: URL,
  { headers, ...access }: ProviderAccess & { headers: Record<string, string> },
): Promise<Discovery> {
  access.deadline.report(`asking ${server.host} how to sign in`);
  const challenge = await probe(server, { headers, ...access });
  const find = (addresses: unknown[], key: string) => firstWith(key, { server, addresses, access });

  const wellKnown = `${server.origin}/.well-known/oauth-protected-resource`;
  const described = (await find([
    ...challenge?.resource_metadata ? [challenge.resource_metadata] : [],
    wellKnown + pathOf(server),
    wellKnown,
  ], "authorization_servers"))?.json;
  if (described && !covers(described.resource, server)) {
    throw unusableReply(new URL(wellKnown), "describes another server");
  }

  // Before servers described themselves, each was its own provider.
  const issuer = providerUrl(server, textsIn(described?.authorization_servers)[0] ?? server.origin);
  const [origin, path] = [issuer.origin, pathOf(issuer)];
  const found = await find([
    `${origin}/.well-known/oauth-authorization-server${path}`,
    `${origin}/.well-known/openid-configuration${path}`,
    `${origin}${path}/.well-known/openid-configuration`,
  ], "token_endpoint");
  if (!found && (described || !challenge)) {
    const problem = described
      ? `names a provider, ${issuer.host}, that does not say how to sign in`
      : "does not ask for a sign-in";
    throw new CursorIdError("failed", `${server.host} ${problem}`, { hint: "check the URL" });
  }
  return {
    provider: found ? checkedProvider(server, found) : {
      issuer: origin,
      authorization_endpoint: `${origin}/authorize`,
      token_endpoint: `${origin}/token`,
      registration_endpoint: `${origin}/register`,
    },
    resource: String(described?.resource ?? server.origin + pathOf(server)),
    scopes: scopesIn(challenge?.scope || textsIn(described?.scopes_supported).join(" ")),
  };
}

/** The server's challenge, if it asks for a sign-in. The older transport takes only a GET. */
async function probe(
  server: URL,
  { headers, deadline, certificates }: ProviderAccess & { headers: Record<string, string> },
): Promise<Challenge | undefined> {
  for (const json of [PROBE, undefined]) {
    const reply = await httpRequest(server, {
      json,
      headers: { ...headers, accept: "application/json, text/event-stream" },
      limitMs: deadline.remainingMs,
      certificates,
      skipsBody: true,
    });
    const { status } = reply;
    if (status === 401) return parseChallenge(reply.headers.get("www-authenticate"));
    const location = status >= 300 && status < 400 && reply.headers.get("location");
    if (location) {
      const destination = attempt(() => shownUrl(new URL(location, server)));
      throw new CursorIdError("failed", `${shownUrl(server)} redirects`, {
        hint: `a credential is never redirected, so use ${destination ?? "the final address"}`,
      });
    }
    if (status !== 404 && status !== 405) break;
  }
}

interface Document {
  url: URL;
  json: JsonObject;
}

/** The first of these addresses that holds a JSON object with `key`. */
async function firstWith(
  key: string,
  { server, addresses, access }: { server: URL; addresses: unknown[]; access: ProviderAccess },
): Promise<Document | undefined> {
  const request = { ...access, headers: { accept: "application/json" } };
  for (let address of new Set(addresses)) {
    for (let redirects = 0; address && redirects <= MAX_REDIRECTS; redirects++) {
      const url = providerUrl(server, address);
      const { status, text, headers } = await retry(
        () => askProvider(url, request),
        access.deadline,
        { attempts: 3 },
      );
      const json = jsonIn(text);
      if (status === 200 && json[key]) return { url, json };
      const location = headers.get("location");
      address = location && attempt(() => new URL(location, url));
    }
  }
}

function checkedProvider(server: URL, { url, json }: Document): Discovery["provider"] {
  // Otherwise one provider could pose as another, and collect the codes that the other hands out.
  if (attempt(() => new URL(json.issuer as string).origin) !== url.origin) {
    throw unusableReply(url, "describes another provider");
  }
  const methods = json.code_challenge_methods_supported;
  if (methods && !textsIn(methods).includes("S256")) {
    throw new CursorIdError("failed", `${url.host} does not support PKCE with S256`);
  }
  const endpoint = (name: string) => providerUrl(server, json[`${name}_endpoint`]).href;
  return {
    issuer: String(json.issuer),
    authorization_endpoint: endpoint("authorization"),
    token_endpoint: endpoint("token"),
    registration_endpoint: json.registration_endpoint ? endpoint("registration") : undefined,
    revocation_endpoint: attempt(() => endpoint("revocation")),
    scopes_supported: textsIn(json.scopes_supported),
    token_endpoint_auth_methods_supported: textsIn(json.token_endpoint_auth_methods_supported),
    authorization_response_iss_parameter_supported:
      json.authorization_response_iss_parameter_supported === true,
  };
}

/** Whether `resource` is the server or a part of its origin that holds it. */
function covers(resource: unknown, server: URL): boolean {
  const url = attempt(() => new URL(resource as string));
  if (url?.search && url.search !== server.search) return false;
  return url?.origin === server.origin && `${pathOf(server)}/`.startsWith(`${pathOf(url)}/`);
}

function pathOf({ pathname }: URL): string {
  return pathname.replace(/\/$/, "");
}

function textsIn(list: unknown): string[] {
  return Array.isArray(list) ? list.filter((item) => typeof item === "string") : [];
}
