// Requests to the provider, which is the OAuth server that an MCP server names.
import type { Deadline } from "../../system/deadline.ts";
import { SECOND } from "../../system/duration.ts";
import { CursorIdError, usageError } from "../../system/errors.ts";
import { httpRequest } from "../../system/http_client.ts";
import type { HttpReply, HttpRequest } from "../../system/http_request.ts";
import { jsonIn, type JsonObject } from "../../system/json.ts";
import { statedError } from "../../system/oauth_error.ts";
import { isLoopback, secureUrl } from "../../system/url.ts";
import { VERSION } from "../../system/version.ts";
import { scopesIn } from "../challenge.ts";
import type { OAuthClient, SignIn, Tokens } from "./store.ts";

export interface ProviderAccess {
  deadline: Deadline;
  certificates?: string;
}

/** An address that an MCP server or its provider named. It is never less safe than the server's. */
export function providerUrl(server: URL, address: unknown): URL {
  const url = secureUrl(String(address), `an address that ${server.host} gave for signing in`);
  if (isLoopback(server) || !isLoopback(url)) return url;
  throw usageError(`${server.host} gave an address on this machine for signing in`);
}

/** Makes one request, and throws if the provider is busy or failing. */
export async function askProvider(
  url: URL,
  { deadline, ...request }: ProviderAccess & Omit<HttpRequest, "limitMs">,
): Promise<HttpReply> {
  const reply = await httpRequest(url, { ...request, limitMs: deadline.remainingMs });
  const { status, retry } = reply;
  if (!retry) return reply;
  throw new CursorIdError("busy", `${url.host} answered HTTP ${status}`, {
    hint: "try again later",
    retry,
  });
}

/** A form for one of the provider's endpoints, with the proof of who the client is. */
export function clientRequest(
  { id, secret, authMethod }: OAuthClient,
  fields: Record<string, string>,
): Required<Pick<HttpRequest, "form" | "headers">> {
  const headers = { accept: "application/json", "user-agent": `cursor-id/${VERSION}` };
  const form = { ...fields, client_id: id };
  if (!secret || authMethod === "none") return { headers, form };
  if (authMethod === "client_secret_post") {
    return { headers, form: { ...form, client_secret: secret } };
  }
  // RFC 6749 also has "-", "_" and "." escaped, which the many providers that do not decode refuse.
  const basic = btoa(`${encodeURIComponent(id)}:${encodeURIComponent(secret)}`);
  return { headers: { ...headers, authorization: `Basic ${basic}` }, form: fields };
}

export interface Grant {
  tokens: Tokens;
  scopes?: string[];
}

/**
 * Trades a code or a refresh token for tokens. oauth4webapi would throw new tokens away over an ID
 * token that we do not use, a null, or a type such as Slack's "user", when the old ones are spent.
 */
export async function requestTokens(
  { url, provider, client, resource }: Pick<SignIn, "url" | "provider" | "client" | "resource">,
  { fields, ...access }: ProviderAccess & { fields: Record<string, string> },
): Promise<Grant> {
  const endpoint = providerUrl(new URL(url), provider.token_endpoint);
  const request = clientRequest(client, { ...fields, resource });
  const obtainedAt = Date.now();
  const { status, text } = await askProvider(endpoint, { ...access, ...request });
  const body = jsonIn(text);
  const grant = status < 300 && grantIn(body, obtainedAt);
  if (grant) return grant;
  const { code, reason } = statedError(body, request);
  const detail = reason && reason !== code ? `: ${reason}` : "";
  throw new CursorIdError(
    "forbidden",
    `${endpoint.host} gave no token (${code ?? `HTTP ${status}`})${detail}`,
    {
      code: code === "invalid_grant" ? code : "provider_refused",
    },
  );
}

/** Undefined unless the reply has an access token that is safe in a header. */
export function grantIn(reply: JsonObject, obtainedAt: number): Grant | undefined {
  const { access_token: token, refresh_token: refresh, expires_in, scope } = reply;
  if (typeof token !== "string" || !/^[ -~]+$/.test(token)) return undefined;
  const lifetimeMs = Number(expires_in) * SECOND;
  return {
    tokens: {
      access: token,
      refresh: (typeof refresh === "string" && refresh) || undefined,
      obtainedAt,
      // A date cannot hold much more.
      expiresAt: lifetimeMs > 0 && lifetimeMs < 1e15 ? obtainedAt + lifetimeMs : undefined,
    },
    scopes: typeof scope === "string" ? scopesIn(scope) : undefined,
  };
}
