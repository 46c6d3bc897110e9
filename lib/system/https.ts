import { CursorIdError, reasonOf, type RetryAdvice, usageError } from "./errors.ts";
import { concatBytes, reading, readNamedFile, tooLarge } from "./read.ts";
import { retryAfterMs } from "./retry.ts";
import { decodeText, MIB } from "./text.ts";

const MAX_REPLY_BYTES = MIB;

/** Parses a URL that keys or credentials may travel over: HTTPS, or HTTP on this machine. */
export function secureUrl(text: string, name: string): URL {
  if (!URL.canParse(text)) throw usageError(`${name} is not a URL`, "begin it with https://");
  const url = new URL(text);
  if (url.username || url.password) throw usageError(`${name} must not hold a user or password`);
  const isLoopback = /^(localhost|127(\.\d+){3}|\[::1\])$/.test(url.hostname);
  if (url.protocol === "https:" || (url.protocol === "http:" && isLoopback)) return url;
  throw usageError(
    `${name} must use HTTPS, not ${url.protocol}//${url.host}`,
    "plain HTTP is for loopback only",
  );
}

export function readCertificates(path: string): string {
  return reading(`the CA file ${path}`, () => {
    const blocks = readNamedFile(path, 4 * MIB)
      .match(/-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----/g);
    if (!blocks) throw usageError("holds no PEM certificate");
    return `${blocks.join("\n").replaceAll("\r", "")}\n`;
  });
}

export interface HttpsRequest {
  limitMs: number;
  /** Makes it a POST. */
  form?: Record<string, string>;
  /** PEM certificates to trust besides the system's. */
  certificates?: string;
}

export interface HttpsReply {
  status: number;
  text: string;
  /** Set if the status says that a later request may do better. */
  retry?: RetryAdvice;
}

/** Makes one request. A redirect is returned, not followed: it could lead off HTTPS. */
export async function httpsRequest(url: URL, request: HttpsRequest): Promise<HttpsReply> {
  const signal = AbortSignal.timeout(Math.ceil(request.limitMs));
  const client = createClient(url, request.certificates);
  try {
    const response = await fetch(url, {
      client,
      signal,
      redirect: "manual",
      method: request.form ? "POST" : "GET",
      body: request.form && new URLSearchParams(request.form),
    });
    const chunks: Uint8Array[] = [];
    let size = 0;
    for await (const chunk of response.body ?? []) {
      if ((size += chunk.length) > MAX_REPLY_BYTES) throw tooLarge(MAX_REPLY_BYTES);
      chunks.push(chunk);
    }
    const { status, headers } = response;
    const isTransient = status === 408 || status === 429 || status >= 500;
    const retry = isTransient ? { afterMs: retryAfterMs(headers.get("retry-after")) } : undefined;
    return { status, retry, text: decodeText(concatBytes(chunks)) };
  } catch (error) {
    if (error instanceof CursorIdError) throw unusableReply(url, error.message);
    throw signal.aborted ? timedOut(url) : unreachable(url, error);
  } finally {
    client.close();
  }
}

export function unusableReply(url: URL, complaint: string): CursorIdError {
  const message = `the reply from ${url.origin}${url.pathname} ${complaint}`;
  return new CursorIdError("unreachable", message, {
    code: "bad_reply",
    hint: "check the address, and whether a proxy answered in its place",
  });
}

/** Deno takes these two settings only from the environment, as it makes a client. */
function createClient(url: URL, certificates?: string): Deno.HttpClient {
  // Deno ignores the system's CAs unless told. Plain HTTP must stay on this machine: no proxy.
  const [name, value] = url.protocol === "https:"
    ? ["DENO_TLS_CA_STORE", Deno.env.get("DENO_TLS_CA_STORE") || "mozilla,system"]
    : ["NO_PROXY", url.hostname.replace(/[[\]]/g, "")];
  const previous = Deno.env.get(name);
  Deno.env.set(name, value);
  try {
    return Deno.createHttpClient({ caCerts: certificates ? [certificates] : [] });
  } catch (error) {
    throw usageError(`cannot set up TLS: ${reasonOf(error)}`, "check the CA file");
  } finally {
    if (previous === undefined) Deno.env.delete(name);
    else Deno.env.set(name, previous);
  }
}

function timedOut(url: URL): CursorIdError {
  return new CursorIdError("unreachable", `${url.host} did not answer in time`, {
    code: "timeout",
    hint: `allow outbound access to ${url.host}, or raise --timeout`,
    retry: {},
  });
}

function unreachable(url: URL, error: unknown): CursorIdError {
  const reason = reasonOf((error as Error).cause ?? error)
    .replace(/^error sending request .*?\): (client error \(\w+\): )?/, "");
  const isUntrusted = reason.includes("certificate");
  return new CursorIdError("unreachable", `cannot reach ${url.host}: ${reason}`, {
    code: isUntrusted ? "untrusted_certificate" : "connection_failed",
    hint: isUntrusted
      ? "add its CA to the system's store, or name it with --ca-file (AWS_CA_BUNDLE for aws)"
      : `allow outbound access to ${url.host}, and check HTTPS_PROXY`,
    retry: isUntrusted ? undefined : {},
  });
}
