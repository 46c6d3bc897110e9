import { createParser, type EventSourceMessage } from "eventsource-parser";
import { Backoff } from "../../system/backoff.ts";
import { formatDuration, MINUTE } from "../../system/duration.ts";
import { askedDelayMs, attempt, CursorIdError, reasonOf } from "../../system/errors.ts";
import { type OpenReply, readBody, readChunks } from "../../system/http_request.ts";
import { isObject, type JsonObject } from "../../system/json.ts";
import { tooLarge } from "../../system/read.ts";
import { retryAdviceOf } from "../../system/retry.ts";
import { KIB } from "../../system/text.ts";
import { shownUrl } from "../../system/url.ts";
import { MAX_MESSAGE_BYTES, type Message, parseMessages } from "./message.ts";

const MAX_REFUSAL_BYTES = 64 * KIB;
/** The parser spends some 60 bytes on each line of an event, however short the line is. */
const MAX_EVENT_LINES = 500_000;
const DATA_LINE = /^data/gm;
/** For a lost session the specification says 404, but servers built on the official SDK say 400. */
const NO_SESSION = /\bsession[ -]?(id|not found)|(invalid|unknown) session|not initialized/i;

/** An HTTP status other than success. */
export class Refusal extends CursorIdError {
  readonly status: number;
  /** The server's own JSON-RPC error, if it gave one. */
  readonly rpcError?: JsonObject;
  /** It reads as if the server no longer knew the session. */
  readonly isAboutSession: boolean;

  constructor(url: URL, { status, headers }: OpenReply, body: string) {
    const location = status < 400 && headers.get("location");
    const destination = location && attempt(() => shownUrl(new URL(location, url)));
    // A 409 says that the server still counts a stream that has broken as open.
    const retry = status === 409 ? {} : retryAdviceOf(status, headers.get("retry-after"));
    const hint = destination
      ? `a credential is never redirected, so use ${destination}`
      : retry?.afterMs
      ? `try again in ${formatDuration(retry.afterMs)}`
      : undefined;
    super("failed", `${url.host} answered HTTP ${status}`, { hint, retry });
    this.status = status;
    const error = attempt(() => JSON.parse(body).error);
    const isRpc = isObject(error) && Number.isInteger(error.code) &&
      typeof error.message === "string";
    this.rpcError = isRpc ? error : undefined;
    this.isAboutSession = status === 404 ||
      (status === 400 && NO_SESSION.test(body));
  }
}

export async function refusalOf(url: URL, response: OpenReply): Promise<Refusal> {
  return new Refusal(url, response, await readBody(response, MAX_REFUSAL_BYTES).catch(() => ""));
}

export function isEventStream({ headers }: OpenReply): boolean {
  return /^text\/event-stream/i.test(headers.get("content-type") ?? "");
}

export function readAnswer(response: OpenReply): Promise<string> {
  return readBody(response, MAX_MESSAGE_BYTES).catch(rethrowReadFailure);
}

export function messagesIn(text: string): Message[] {
  try {
    return parseMessages(text);
  } catch (error) {
    throw badReply(error);
  }
}

/** An event stream that may take several connections to read. */
export class EventStream {
  /** Where the server can take it up again. */
  lastId?: string;
  #backoff = new Backoff();
  #retryMs = 0;
  #room: () => Promise<void> | undefined;

  /** Reading stops for as long as `room` gives something to wait for. */
  constructor(room: () => Promise<void> | undefined) {
    this.#room = room;
  }

  async read(response: OpenReply, onEvent: (event: EventSourceMessage) => void): Promise<void> {
    let lines = 0;
    const parser = createParser({
      maxBufferSize: MAX_MESSAGE_BYTES,
      onEvent(event) {
        lines = 0;
        onEvent(event);
      },
      onId: (id) => {
        if (id !== this.lastId) this.#backoff.reset();
        this.lastId = id;
      },
      onRetry: (ms) => this.#retryMs = Math.min(ms, 5 * MINUTE),
      onError({ type }) {
        if (type === "max-buffer-size-exceeded") throw tooLarge(MAX_MESSAGE_BYTES);
      },
    });
    await readChunks(response, (chunk) => {
      lines += chunk.match(DATA_LINE)?.length ?? 0;
      if (lines > MAX_EVENT_LINES) {
        throw badReply(`${tooLarge(MAX_MESSAGE_BYTES).message} or ${MAX_EVENT_LINES} lines`);
      }
      parser.feed(chunk);
      return this.#room();
    }).catch(rethrowReadFailure);
  }

  /** Waits before the next connection, for at least as long as the server asked. */
  pause(failure?: unknown): Promise<void> {
    return this.#backoff.pause(Math.max(this.#retryMs, askedDelayMs(failure)));
  }
}

/** Some events only mark a place in the stream, or keep it open with a word such as "ping". */
export function messagesOfEvent({ event = "message", data }: EventSourceMessage): Message[] {
  try {
    return event === "message" && data ? messagesIn(data) : [];
  } catch (error) {
    if (data.includes('"jsonrpc"')) throw error;
    return [];
  }
}

export function brokenOff(): CursorIdError {
  return new CursorIdError("unreachable", "the connection ended before the server answered", {
    hint: "the call may have run, so it was not sent again",
    retry: {},
  });
}

function rethrowReadFailure(error: unknown): never {
  if (!(error instanceof CursorIdError)) throw brokenOff();
  throw error.code === "too_large" ? badReply(error) : error;
}

function badReply(complaint: unknown): CursorIdError {
  const message = `the server's reply ${reasonOf(complaint)}`;
  return new CursorIdError("failed", message, { code: "bad_reply" });
}
