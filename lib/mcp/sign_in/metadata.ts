// Reads what a server (RFC 9728) and its provider (RFC 8414) publish about themselves.
import { attempt, CursorIdError } from "../../system/errors.ts";
import type { JsonObject } from "../../system/json.ts";
import { shellCommand } from "../../system/text.ts";
import { shownUrl } from "../../system/url.ts";
import { scopesIn } from "../challenge.ts";
import { providerUrl } from "./provider.ts";
import type { Choices } from "./store.ts";

export interface Document {
  url: URL;
  json: JsonObject;
}

export interface ServerMetadata {
  resource?: string;
  issuers: string[];
  scopes: string[];
}

export interface Provider {
  issuer: string;
  authorization_endpoint: string;
  token_endpoint: string;
  registration_endpoint?: string;
  revocation_endpoint?: string;
  scopes: string[];
  authMethods: string[];
  /** It promises to name itself in each reply (RFC 9207). */
  sendsIssuer: boolean;
}

interface Reading {
  server: URL;
  choices: Choices;
}

/** Undefined if the document is something else, such as a page that is served at every path. */
export function serverMetadataIn(
  { json }: Document,
  { server, choices }: Reading,
): ServerMetadata | undefined {
  const resources = textsIn(json.resource);
  const issuers = textsIn(json.authorization_servers ?? json.authorization_server);
  if (resources.length + issuers.length === 0) return undefined;
  const resource = resources.find((each) => each === server.href) ??
    resources.find((each) => covers(each, server));
  const [other] = resources;
  // Otherwise a server could collect the tokens that are meant for another.
  if (other && !resource && !choices.resource) {
    throw mismatch(`${server.host} describes another server`, {
      flag: "--resource",
      found: other,
      expected: shownUrl(server),
    });
  }
  return { resource, issuers, scopes: scopesIn(...textsIn(json.scopes_supported)) };
}

export function providerIn(
  { url, json }: Document,
  { server, choices }: Reading,
): Provider | undefined {
  if (!json.authorization_endpoint || !json.token_endpoint) return undefined;
  const [issuer = url.origin] = textsIn(json.issuer);
  // Otherwise one provider could pose as another, and collect the codes that the other hands out.
  if (
    attempt(() => new URL(issuer).origin) !== url.origin && !isSameIssuer(issuer, choices.issuer)
  ) {
    throw mismatch(`${url.host} describes another provider`, {
      flag: "--issuer",
      found: issuer,
      expected: url.origin,
    });
  }
  const methods = textsIn(json.code_challenge_methods_supported);
  if (methods.length > 0 && !/\bS256\b/i.test(methods.join())) {
    throw new CursorIdError("failed", `${url.host} does not support PKCE with S256`, {
      code: "no_pkce",
      hint: "to share Cursor's own sign-in to this server, run: cursor-id mcp setup",
    });
  }
  const endpoint = (name: string) => providerUrl(server, json[`${name}_endpoint`], url).href;
  const optional = (name: string) => json[`${name}_endpoint`] ? endpoint(name) : undefined;
  const token = endpoint("token");
  const revocation = attempt(() => optional("revocation"));
  // Otherwise a server could name a real provider's token endpoint and its own revocation endpoint,
  // and collect the refresh token and the client's secret at logout.
  const isVouchedFor = [url, revocation].some((each) =>
    each && new URL(each).origin === new URL(token).origin
  );
  return {
    issuer,
    authorization_endpoint: endpoint("authorization"),
    token_endpoint: token,
    registration_endpoint: optional("registration"),
    revocation_endpoint: isVouchedFor ? revocation : undefined,
    scopes: scopesIn(...textsIn(json.scopes_supported)),
    authMethods: textsIn(json.token_endpoint_auth_methods_supported),
    sendsIssuer: json.authorization_response_iss_parameter_supported === true,
  };
}

/** The refusal of a value that only the user can vouch for. */
export function mismatch(
  problem: string,
  { flag, found, expected }: { flag: string; found: string; expected: string },
): CursorIdError {
  const value = found.slice(0, 300);
  return new CursorIdError(
    "unreachable",
    `${problem}: it says ${value}, and we asked ${expected}`,
    {
      code: "mismatch",
      hint: `if both are the service that you mean, run the command again with ${
        shellCommand(flag, value)
      }`,
    },
  );
}

export function isSameIssuer(one: string, other?: string): boolean {
  return one.replace(/\/$/, "") === other?.replace(/\/$/, "");
}

/** Whether `resource` is the server or a part of its origin that holds it. */
function covers(resource: string, server: URL): boolean {
  const url = attempt(() => new URL(resource));
  if (url?.search && url.search !== server.search) return false;
  return url?.origin === server.origin && `${pathOf(server)}/`.startsWith(`${pathOf(url)}/`);
}

export function pathOf({ pathname }: URL): string {
  return pathname.replace(/\/$/, "");
}

/** Servers publish one text where a list is due, and a list where one text is. */
function textsIn(value: unknown): string[] {
  return [value].flat().filter((item): item is string => typeof item === "string" && item !== "");
}
