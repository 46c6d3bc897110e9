// The OAuth client that a login uses: one that was registered beforehand, or a new one.
import { CursorIdError } from "../../system/errors.ts";
import { jsonIn, type JsonObject } from "../../system/json.ts";
import { statedError } from "../../system/oauth_error.ts";
import { shownUrl } from "../../system/url.ts";
import type { Provider } from "./metadata.ts";
import { askProvider, type ProviderAccess } from "./provider.ts";
import type { OAuthClient, SignIn } from "./store.ts";

/** Cursor's own, which a client that was set up for Cursor already allows. */
export const FIXED_REDIRECT_URI = "http://localhost:8787/callback";
/** Basic comes last, because providers disagree on whether `client_id` goes in the body with it. */
const AUTH_METHODS = ["none", "client_secret_post", "client_secret_basic"] as const;
const FIXED_CLIENT_HINT = "register a client with the provider, and name it with --client-id; " +
  "if the provider admits only Cursor, run: cursor-id mcp setup";
export const SCOPE_HINT = "run the command again with a --scope that the provider allows";

export interface GivenClient {
  client?: { id: string; secret?: string };
  redirectUri?: string;
  /** The command that signs out of this server. */
  logoutCommand(): string;
}

/** The client that the user registered, as given now or as stored with the earlier sign-in. */
export function fixedClient(
  provider: Provider,
  { client, redirectUri, earlier, logoutCommand }: GivenClient & { earlier?: SignIn },
): OAuthClient | undefined {
  // The server chooses the provider, so a secret goes only to the one that it went to before.
  const isSameProvider = earlier?.provider.token_endpoint === provider.token_endpoint;
  if (!isSameProvider && client?.secret && client.secret === earlier?.client.secret) {
    const endpoint = shownUrl(new URL(provider.token_endpoint));
    throw new CursorIdError(
      "forbidden",
      `the server now names another provider, ${endpoint}, which would get the client's secret`,
      { hint: `if you expected that, first run: ${logoutCommand()}` },
    );
  }
  const stored = isSameProvider && earlier.client.fixedRedirectUri ? earlier.client : undefined;
  const { id, secret } = client ?? stored ?? {};
  if (!id) return undefined;
  const same = stored?.id === id ? stored : undefined;
  return {
    id,
    secret,
    authMethod: !secret ? "none" : same?.secret ? same.authMethod : authMethodFor(provider, true),
    fixedRedirectUri: redirectUri ?? same?.fixedRedirectUri ?? FIXED_REDIRECT_URI,
  };
}

function authMethodFor(provider: Provider, hasSecret: boolean): OAuthClient["authMethod"] {
  const usable = AUTH_METHODS.slice(hasSecret ? 1 : 0);
  return usable.find((method) => provider.authMethods.includes(method)) ??
    (hasSecret ? "client_secret_post" : "none");
}

export interface Registration {
  redirectUri: string;
  scopes: string[];
  /** Whether the user chose the scopes, which are then never left out. */
  hasChosenScopes: boolean;
}

/** Registers a new client (RFC 7591). The library insists on more than many providers send. */
export async function registerClient(
  provider: Provider,
  { redirectUri, scopes, hasChosenScopes, ...access }: ProviderAccess & Registration,
): Promise<OAuthClient> {
  if (!provider.registration_endpoint) {
    const { host } = new URL(provider.authorization_endpoint);
    throw new CursorIdError("usage", `${host} does not register new clients`, {
      code: "no_registration",
      hint: FIXED_CLIENT_HINT,
    });
  }
  const url = new URL(provider.registration_endpoint);
  access.deadline.report(`registering with ${url.host}`);
  const asked = authMethodFor(provider, false);
  const json: JsonObject = {
    client_name: "cursor-id",
    application_type: "native",
    redirect_uris: [redirectUri],
    grant_types: ["authorization_code", "refresh_token"],
    response_types: ["code"],
    token_endpoint_auth_method: asked,
    scope: scopes.join(" ") || undefined,
  };
  const optional = ["application_type", "grant_types", "token_endpoint_auth_method"];
  if (!hasChosenScopes) optional.push("scope");
  while (true) {
    const { status, text } = await askProvider(url, { ...access, json });
    const reply = jsonIn(text);
    const client = status < 300 && clientIn(reply, asked);
    if (client) return client;

    const { code = "", reason = `HTTP ${status}` } = statedError(reply);
    const words = `${code} ${reason}`.toLowerCase().replaceAll(" ", "_");
    const refused = optional.find((name) => json[name] && words.includes(name.replace(/s$/, "")));
    if (!refused) {
      const isAboutScope = words.includes("scope");
      throw new CursorIdError("forbidden", `${url.host} would not register cursor-id: ${reason}`, {
        code: isAboutScope ? "invalid_scope" : "registration_refused",
        hint: isAboutScope ? SCOPE_HINT : FIXED_CLIENT_HINT,
      });
    }
    access.deadline.report(`registering again without ${refused}`);
    delete json[refused];
  }
}

function clientIn(reply: JsonObject, asked: OAuthClient["authMethod"]): OAuthClient | undefined {
  const { client_id: id, client_secret: secret, token_endpoint_auth_method: given } = reply;
  if (typeof id !== "string" || !id) return undefined;
  return {
    id,
    secret: typeof secret === "string" ? secret : undefined,
    authMethod: AUTH_METHODS.find((method) => method === given) ?? asked,
  };
}
