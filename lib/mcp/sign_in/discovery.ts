import { SECOND } from "../../system/duration.ts";
import { attempt, CursorIdError } from "../../system/errors.ts";
import { httpRequest } from "../../system/http_client.ts";
import type { HttpReply } from "../../system/http_request.ts";
import { jsonIn } from "../../system/json.ts";
import { retry } from "../../system/retry.ts";
import { shownUrl } from "../../system/url.ts";
import { challengeIn, scopesIn } from "../challenge.ts";
import {
  type Document,
  isSameIssuer,
  pathOf,
  type Provider,
  providerIn,
  serverMetadataIn,
} from "./metadata.ts";
import { askProvider, type ProviderAccess, providerUrl } from "./provider.ts";
import type { Choices } from "./store.ts";

const MAX_REDIRECTS = 3;
const MAX_ISSUERS = 4;
const ADDRESS_WAIT_MS = 10 * SECOND;
const PROBE = { jsonrpc: "2.0", id: 1, method: "tools/list" };
const RESOURCE = "/.well-known/oauth-protected-resource";
const OAUTH = "/.well-known/oauth-authorization-server";
const OPENID = "/.well-known/openid-configuration";

export interface Discovery {
  provider: Provider;
  /** What the server says that the tokens are to be bound to. */
  resource: string;
  /** What the server says that a sign-in needs. */
  scopes: string[];
}

export interface ServerAccess {
  /** Gives the time allowed for one exchange. */
  access(): ProviderAccess;
  /** Sent to the MCP server's own URL, and nowhere else. */
  headers: Record<string, string>;
}

/** Finds out where and how to sign in to an MCP server. */
export async function discover(
  server: URL,
  { access, headers, choices }: ServerAccess & { choices: Choices },
): Promise<Discovery> {
  access().deadline.report(`asking ${server.host} how to sign in`);
  const challenge = challengeIn(await probe(server, { access, headers }));
  const [origin, path] = [server.origin, pathOf(server)];

  const named = challenge?.resource_metadata;
  const { found: described, failure: undescribed } = await search([
    ...named ? [providerUrl(server, named, server).href] : [],
    origin + RESOURCE + path,
    origin + RESOURCE,
    origin + path + RESOURCE,
  ], { server, access, read: (document) => serverMetadataIn(document, { server, choices }) });
  if (undescribed?.code === "mismatch") throw undescribed;

  const isChosen = (issuer: string) => isSameIssuer(issuer, choices.issuer);
  const listed = described?.issuers ?? [];
  const issuers = [...listed.filter(isChosen), ...listed].slice(0, MAX_ISSUERS);
  const { found: provider, failure } = await search([
    ...issuers.flatMap((issuer) => providerAddresses(providerUrl(server, issuer))),
    // Before servers described themselves, each was its own provider.
    ...listed.length > 0
      ? []
      : [origin + OAUTH, origin + OPENID, ...providerAddresses(new URL(origin + path))],
    ...choices.issuer && URL.canParse(choices.issuer)
      ? providerAddresses(new URL(choices.issuer))
      : [],
  ], { server, access, read: (document) => providerIn(document, { server, choices }) });

  const [issuer] = issuers;
  const mayUseDefaults = challenge && !issuer && !(named && undescribed) &&
    (!failure || failure.retry);
  if (!provider && !mayUseDefaults) {
    const problem = issuer
      ? `names a provider, ${new URL(issuer).host}, that does not say how to sign in`
      : "does not ask for a sign-in";
    const hint = "check the URL, or name the server's provider with --issuer";
    throw (issuer || challenge) && (failure ?? undescribed) ||
      new CursorIdError("failed", `${server.host} ${problem}`, { hint });
  }
  return {
    provider: provider ?? defaultProvider(origin),
    resource: described?.resource ?? origin + path,
    scopes: challenge?.scope ? scopesIn(challenge.scope) : described?.scopes ?? [],
  };
}

/** Sends the server a harmless request. The older transport takes only a GET. */
export async function probe(server: URL, { access, headers }: ServerAccess): Promise<HttpReply> {
  const { deadline, certificates } = access();
  const ask = (json?: unknown) =>
    httpRequest(server, {
      json,
      headers: { ...headers, accept: "application/json, text/event-stream" },
      limitMs: deadline.remainingMs,
      certificates,
      skipsBody: true,
    });
  let reply = await ask(PROBE);
  if (reply.status === 404 || reply.status === 405) reply = await ask();
  const location = reply.status >= 300 && reply.status < 400 && reply.headers.get("location");
  if (!location) return reply;
  const destination = attempt(() => shownUrl(new URL(location, server)));
  throw new CursorIdError("failed", `${shownUrl(server)} redirects`, {
    hint: `a credential is never redirected, so use ${destination ?? "the final address"}`,
  });
}

/** The standard addresses of an issuer's metadata, and then those where some servers put it. */
function providerAddresses(issuer: URL): string[] {
  const [origin, path] = [issuer.origin, pathOf(issuer)];
  if (path.includes("/.well-known/")) return [issuer.href];
  return [
    origin + OAUTH + path,
    origin + OPENID + path,
    origin + path + OPENID,
    origin + path + OAUTH,
    origin + OAUTH,
    origin + OPENID,
  ];
}

/** The endpoints of a server of March 2025 that publishes nothing. */
function defaultProvider(origin: string): Provider {
  return {
    issuer: origin,
    authorization_endpoint: `${origin}/authorize`,
    token_endpoint: `${origin}/token`,
    registration_endpoint: `${origin}/register`,
    scopes: [],
    authMethods: [],
    sendsIssuer: false,
  };
}

interface Search<T> extends Pick<ServerAccess, "access"> {
  server: URL;
  read(document: Document): T | undefined;
}

/** What the first usable address holds. With none, the failure that tells the user the most. */
async function search<T>(
  addresses: string[],
  { read, ...way }: Search<T>,
): Promise<{ found?: T; failure?: CursorIdError }> {
  const failures: CursorIdError[] = [];
  for (const address of new Set(addresses)) {
    try {
      const document = await fetchDocument(address, way);
      const found = document && read(document);
      if (found) return { found };
    } catch (error) {
      if (!(error instanceof CursorIdError)) throw error;
      failures.push(error);
    }
  }
  return {
    failure: failures.find(({ code }) => code === "mismatch") ??
      failures.find(({ retry }) => !retry) ?? failures[0],
  };
}

async function fetchDocument(
  address: string,
  { server, access }: Omit<Search<unknown>, "read">,
): Promise<Document | undefined> {
  const { certificates, deadline: whole } = access();
  const deadline = whole.atMost(ADDRESS_WAIT_MS);
  const request = { certificates, deadline, headers: { accept: "application/json" } };
  let url = providerUrl(server, address);
  for (let redirects = 0; redirects <= MAX_REDIRECTS; redirects++) {
    const { status, text, headers } = await retry(() => askProvider(url, request), deadline, {
      attempts: 2,
    });
    if (status === 200) return { url, json: jsonIn(text) };
    const location = headers.get("location");
    if (!location) break;
    url = providerUrl(server, location, url);
  }
}
