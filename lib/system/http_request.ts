// How every server is called, in any runtime. http_client.ts has the commands' connection.
import { CursorIdError, type RetryAdvice } from "./errors.ts";
import { connectionFailure, type NetworkPath, timedOut } from "./network_errors.ts";
import { tooLarge } from "./read.ts";
import { retryAdviceOf } from "./retry.ts";
import { MIB } from "./text.ts";

const MAX_REPLY_BYTES = MIB;

/** A way onto the network. */
export interface Transport extends NetworkPath {
  fetch(url: URL, init: RequestInit): Promise<Response>;
}

export interface HttpRequest {
  /** For the whole exchange, including the reply's body. */
  limitMs: number;
  /** Says when the time is up, in place of `limitMs`. */
  signal?: AbortSignal;
  /** Either of these makes it a POST. */
  form?: Record<string, string>;
  json?: unknown;
  headers?: Record<string, string>;
  /** For a reply whose body may never end, such as an event stream. */
  skipsBody?: boolean;
}

export interface HttpReply {
  status: number;
  headers: Headers;
  text: string;
  /** Set if the status says that a later request may do better. */
  retry?: RetryAdvice;
}

/** Makes one request and reads its reply. */
export async function requestThrough(
  transport: Transport,
  url: URL,
  { limitMs, form, json, headers: given, skipsBody, signal: timeUp }: HttpRequest,
): Promise<HttpReply> {
  const signal = timeUp ?? AbortSignal.timeout(Math.ceil(limitMs));
  const body = form ? String(new URLSearchParams(form)) : JSON.stringify(json);
  const type = form ? "application/x-www-form-urlencoded" : "application/json";
  try {
    const response = await transport.fetch(url, {
      signal,
      // A redirect could lead off HTTPS, or take a credential to another host.
      redirect: "manual",
      method: body ? "POST" : "GET",
      headers: { ...body && { "content-type": type }, ...given },
      body,
    });
    const { status, headers } = response;
    const retry = retryAdviceOf(status, headers.get("retry-after"));
    if (skipsBody) discardBody(response);
    const text = skipsBody ? "" : await readBody(response, MAX_REPLY_BYTES);
    return { status, headers, retry, text };
  } catch (error) {
    if (error instanceof CursorIdError) {
      throw error.code === "too_large" ? unusableReply(url, error.message) : error;
    }
    throw signal.aborted ? timedOut(url, transport) : connectionFailure(url, error, transport);
  }
}

/** A reply whose body is still to be read. A `Response` is one. */
export interface OpenReply extends Pick<Response, "ok" | "status" | "headers"> {
  body: (AsyncIterable<Uint8Array> & { cancel(): Promise<void> }) | null;
}

/** A reply's text. It stops reading as soon as there is too much. */
export async function readBody(response: OpenReply, maxBytes: number): Promise<string> {
  let text = "";
  let size = 0;
  await readChunks(response, (chunk, bytes) => {
    if ((size += bytes) > maxBytes) throw tooLarge(maxBytes);
    text += chunk;
  });
  return text;
}

/** Gives `take` a reply's text as it arrives. If that throws, the connection is dropped. */
export async function readChunks(
  response: Pick<OpenReply, "body">,
  take: (chunk: string, bytes: number) => void | Promise<void>,
): Promise<void> {
  const decoder = new TextDecoder();
  try {
    for await (const bytes of response.body ?? []) {
      await take(decoder.decode(bytes, { stream: true }), bytes.length);
    }
  } finally {
    // Until it is flushed, Deno holds a streaming decoder as an open resource.
    decoder.decode();
  }
}

export function discardBody(response: OpenReply): void {
  response.body?.cancel().catch(() => {});
}

/** For a server that says its trouble will pass. `retry` tries again after this error. */
export function busyServer(message: string, retry: RetryAdvice = {}): CursorIdError {
  return new CursorIdError("busy", message, { hint: "try again later", retry });
}

export function unusableReply(url: URL, complaint: string): CursorIdError {
  const message = `the reply from ${url.origin}${url.pathname} ${complaint}`;
  return new CursorIdError("unreachable", message, {
    code: "bad_reply",
    hint: "check the address, and whether a proxy answered in its place",
  });
}
