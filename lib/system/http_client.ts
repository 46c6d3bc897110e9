// Connections to servers, on Deno.
import { readCertificates } from "./certificates.ts";
import { exactEnv, processEnv, withProcessEnv } from "./env.ts";
import { attempt, reasonOf, usageError } from "./errors.ts";
import {
  type HttpReply,
  type HttpRequest,
  requestThrough,
  type Transport,
} from "./http_request.ts";
import { proxyFor } from "./proxy.ts";
import { isFolder } from "./read.ts";
import { bareHost } from "./url.ts";

const CA_HINT =
  "add its CA to the system's store, or name it with --ca-file (AWS_CA_BUNDLE for aws)";

export interface HttpClient extends Transport {
  /** Drops the connections that it keeps open. */
  close(): void;
}

/** Makes one request of a command's, on a connection of its own. */
export async function httpRequest(
  url: URL,
  request: HttpRequest & { certificates?: string },
): Promise<HttpReply> {
  const client = commandClient(request.certificates);
  try {
    return await requestThrough(client, url, request);
  } finally {
    client.close();
  }
}

/** A client that trusts the system's CAs and these PEM `certificates`, for our own process. */
export function commandClient(certificates?: string): HttpClient {
  const ignored = loadSystemCas()
    .map((name) => `${name} was ignored, as it leads to no certificates; correct it, or `);
  return {
    ...createClient((url) =>
      url.protocol === "https:"
        ? denoClient({ caCerts: certificates ? [certificates] : [] })
        // Plain HTTP must stay on this machine, whatever HTTP_PROXY says.
        : withProcessEnv({ NO_PROXY: bareHost(url) }, () => denoClient({}))
    ),
    proxyFor: (url) => proxyFor(url, processEnv),
    caHint: ignored.join("") + CA_HINT,
  };
}

/** A `fetch` that calls `connect` once for each origin, never follows a redirect and never repeats a request. */
export function createClient(
  connect: (url: URL) => Deno.HttpClient,
): Pick<HttpClient, "fetch" | "close"> {
  const clients = new Map<string, Deno.HttpClient>();
  return {
    fetch(url, init) {
      const client = clients.get(url.origin) ?? connect(url);
      clients.set(url.origin, client);
      // When a reused connection breaks, Deno sends any body again except a Blob or a stream.
      const body = typeof init.body === "string" ? new Blob([init.body]) : init.body;
      return fetch(url, { ...init, body, client, redirect: "manual" });
    },
    close: () => clients.forEach((client) => client.close()),
  };
}

let ignoredVariables: string[] | undefined;

/**
 * Has all of this process's TLS connections trust the system's CAs. Deno ignores them unless a
 * variable says otherwise when it makes its first client. Returns the variables that were ignored.
 */
export function loadSystemCas(): string[] {
  if (ignoredVariables) return ignoredVariables;
  // OpenSSL and Go pass over a path that has gone, while Deno would refuse to make any client.
  const stale = Object.entries({
    SSL_CERT_FILE: (path: string) => attempt(() => readCertificates(path)),
    SSL_CERT_DIR: (paths: string) => paths.split(":").some(isFolder),
    DENO_CERT: (path: string) => attempt(() => readCertificates(path)),
  }).flatMap(([name, isUsable]) => {
    const value = exactEnv(name);
    return value === undefined || isUsable(value) ? [] : name;
  });
  withProcessEnv({
    ...Object.fromEntries(stale.map((name) => [name, undefined])),
    DENO_TLS_CA_STORE: processEnv("DENO_TLS_CA_STORE") ?? "mozilla,system",
  }, () => denoClient({}).close());
  return ignoredVariables = stale.filter((name) => processEnv(name));
}

function denoClient(options: Deno.CreateHttpClientOptions): Deno.HttpClient {
  try {
    return Deno.createHttpClient(options);
  } catch (error) {
    throw usageError(
      `cannot set up TLS: ${reasonOf(error)}`,
      "check the CA file, SSL_CERT_FILE, SSL_CERT_DIR, DENO_CERT and DENO_TLS_CA_STORE",
    );
  }
}
