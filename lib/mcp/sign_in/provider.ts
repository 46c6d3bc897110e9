// Requests to the provider, which is the OAuth server that an MCP server names.
import type { Deadline } from "../../system/deadline.ts";
import { attempt, usageError } from "../../system/errors.ts";
import { httpRequest } from "../../system/http_client.ts";
import { busyServer, type HttpReply, type HttpRequest } from "../../system/http_request.ts";
import { isLoopback, secureUrl } from "../../system/url.ts";
import { VERSION } from "../../system/version.ts";
import type { OAuthClient } from "./store.ts";

export interface ProviderAccess {
  deadline: Deadline;
  certificates?: string;
  /** Says when the time is up, in place of the deadline. */
  signal?: AbortSignal;
}

/** An address that an MCP server or its provider named. It is never less safe than the server's. */
export function providerUrl(server: URL, address: unknown, base?: URL): URL {
  const text = attempt(() => new URL(String(address), base).href) ?? "";
  const url = secureUrl(text, `an address that ${server.host} gave for signing in`);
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
  throw busyServer(`${url.host} answered HTTP ${status}`, retry);
}

/** A form for one of the provider's endpoints, with the proof of who the client is. */
export function clientRequest(
  { id, secret, authMethod, repeatsId }: OAuthClient,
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
  return {
    headers: { ...headers, authorization: `Basic ${basic}` },
    form: repeatsId ? form : fields,
  };
}
