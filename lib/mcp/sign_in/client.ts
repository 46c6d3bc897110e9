import { CursorIdError, usageError } from "../../system/errors.ts";
import { jsonIn } from "../../system/json.ts";
import { statedError } from "../../system/oauth_error.ts";
import type { Discovery } from "./discovery.ts";
import { askProvider, type ProviderAccess } from "./provider.ts";
import type { OAuthClient } from "./store.ts";

const AUTH_METHODS = ["none", "client_secret_basic", "client_secret_post"] as const;
const FIXED_CLIENT_HINT = "register a client with the provider, and name it with --client-id";

type Provider = Discovery["provider"];

/** How a client proves itself to this provider. */
export function authMethodFor(provider: Provider, hasSecret: boolean): OAuthClient["authMethod"] {
  const offered = provider.token_endpoint_auth_methods_supported ?? [];
  const usable = AUTH_METHODS.slice(hasSecret ? 1 : 0);
  return usable.find((method) => offered.includes(method)) ?? usable[0]!;
}

/** Registers a new client (RFC 7591). The library insists on more than many providers send. */
export async function registerClient(
  provider: Provider,
  { redirectUri, scopes, ...access }: ProviderAccess & { redirectUri: string; scopes: string[] },
): Promise<OAuthClient> {
  if (!provider.registration_endpoint) {
    const { host } = new URL(provider.issuer);
    throw usageError(`${host} does not register new clients`, FIXED_CLIENT_HINT);
  }
  const url = new URL(provider.registration_endpoint);
  access.deadline.report(`registering with ${url.host}`);
  const asked = authMethodFor(provider, false);
  const { status, text } = await askProvider(url, {
    ...access,
    json: {
      client_name: "cursor-id",
      application_type: "native",
      redirect_uris: [redirectUri],
      grant_types: ["authorization_code", "refresh_token"],
      response_types: ["code"],
      token_endpoint_auth_method: asked,
      scope: scopes.join(" ") || undefined,
    },
  });
  const reply = jsonIn(text);
  const { client_id: id, client_secret: secret, token_endpoint_auth_method: given } = reply;
  if (status >= 300 || typeof id !== "string" || !id) {
    const reason = statedError(reply).reason ?? `HTTP ${status}`;
    throw new CursorIdError("forbidden", `${url.host} would not register cursor-id: ${reason}`, {
      hint: `${FIXED_CLIENT_HINT}; if it admits only Cursor, use cursor-id bridge link`,
    });
  }
  return {
    id,
    secret: typeof secret === "string" ? secret : undefined,
    authMethod: AUTH_METHODS.find((method) => method === given) ?? asked,
  };
}
