import { CursorIdError, reasonOf } from "../../system/errors.ts";
import { discardBody, type OpenReply } from "../../system/http_request.ts";
import type { Call, Calls } from "./calls.ts";
import type { Connection } from "./connection.ts";
import { type Message, messageOf, ownRequest, ownVersion } from "./message.ts";
import type { Remote } from "./remote.ts";
import {
  brokenOff,
  EventStream,
  isEventStream,
  messagesIn,
  messagesOfEvent,
  readAnswer,
  Refusal,
  refusalOf,
} from "./replies.ts";

const MAX_RESUME_FAILURES = 5;
/** A server should end a stream with its answer, which keeps the connection. Not all do. */
const MAX_LINGERING_STREAMS = 32;

/** Streamable HTTP: each message is a POST, and each reply is JSON or an event stream. */
export class StreamableHttp implements Connection {
  isLost = false;
  #remote: Remote;
  #calls: Calls;
  /** The session's id and protocol version, in the generation that has them. */
  #session: Record<string, string> = {};
  #closing = new AbortController();
  #lingering = new Set<AbortController>();

  constructor(remote: Remote, calls: Calls) {
    this.#remote = remote;
    this.#calls = calls;
  }

  async send(message: Message, call?: Call, headers = this.#session): Promise<void> {
    const stop = new AbortController();
    if (call) call.hangUp = (reason) => stop.abort(reason);
    const { signal } = stop;
    const response = await this.#remote
      .request({ method: "POST", headers, body: message.text, signal, isCall: call !== undefined })
      .catch(async (error) => {
        if (error instanceof Refusal) await this.#checkSession(error);
        throw error;
      });
    if (!call) return discardBody(response);

    const isStart = message.method === "initialize";
    if (isStart) this.#keep("mcp-session-id", response.headers.get("mcp-session-id"));
    if (isEventStream(response)) {
      const reading = this.#follow(response, call, signal);
      await Promise.race([call.ended, reading]);
      this.#linger(stop, reading);
    } else {
      const text = await readAnswer(response);
      if (text.trim()) this.#receive(messagesIn(text), call);
      if (call.isOpen) throw new CursorIdError("failed", "the server's reply held no answer");
    }
    if (isStart) this.#keep("mcp-protocol-version", (await call.ended)?.result?.protocolVersion);
  }

  async listen(): Promise<void> {
    const { signal } = this.#closing;
    const stream = new EventStream(this.#calls.room);
    let failure: unknown;
    for (let hasOpened = false; !signal.aborted && !this.isLost; await stream.pause(failure)) {
      failure = undefined;
      try {
        const response = await this.#open(stream, signal);
        hasOpened = true;
        await stream.read(response, (event) => this.#receive(messagesOfEvent(event)));
      } catch (error) {
        failure = error;
        this.#remote.report?.(`the server's own stream: ${reasonOf(error)}`);
        if ((error as CursorIdError).code === "credential_refused" && !hasOpened) return;
        // Taking the stream up from the same place would bring the same trouble.
        if ((error as CursorIdError).code === "bad_reply") stream.lastId = undefined;
        if (!(error instanceof Refusal) || error.retry) continue;
        // A server with no such stream should say 405, but some say 404.
        if (hasOpened && this.#isSessionGone(error)) this.isLost = true;
        if (this.isLost || !stream.lastId) return;
        stream.lastId = undefined;
      }
    }
  }

  async close(): Promise<void> {
    this.#closing.abort();
    if (this.isLost || !this.#session["mcp-session-id"]) return;
    discardBody(await this.#remote.request({ method: "DELETE", headers: this.#session }));
  }

  /** Reads a call's stream. If that breaks, the rest is asked for; the call is not sent again. */
  async #follow(first: OpenReply, call: Call, signal: AbortSignal): Promise<void> {
    const stream = new EventStream(this.#calls.room);
    const isResumable = ownVersion(call.request) === undefined;
    let response: OpenReply | undefined = first;
    for (let failures = 0;; response = undefined) {
      let failure: unknown;
      try {
        response ??= await this.#open(stream, signal);
        failures = 0;
        await stream.read(response, (event) => {
          this.#receive(messagesOfEvent(event), call);
          // A stream that was taken up again stays open after the answer.
          if (!call.isOpen && response !== first) call.hangUp?.();
        });
      } catch (error) {
        if (error instanceof Refusal && !error.retry) throw brokenOff();
        if (!(error as CursorIdError).retry || ++failures > MAX_RESUME_FAILURES) throw error;
        failure = error;
      }
      if (!call.isOpen) return;
      if (!stream.lastId || !isResumable) throw brokenOff();
      await stream.pause(failure);
      if (!call.isOpen) return;
    }
  }

  async #open({ lastId }: EventStream, signal: AbortSignal): Promise<OpenReply> {
    const headers = lastId ? { ...this.#session, "last-event-id": lastId } : this.#session;
    const response = await this.#remote.request({ method: "GET", headers, signal });
    if (isEventStream(response)) return response;
    throw await refusalOf(this.#remote.url, response);
  }

  #receive(messages: Message[], call?: Call): void {
    for (const message of messages) {
      const { id, error } = message;
      // An error with no id is about the request that it came in reply to.
      if (call && error && id === undefined) {
        call.end(messageOf({ jsonrpc: "2.0", id: call.request.id, error }));
      } else this.#calls.receive(message);
    }
  }

  async #checkSession(refusal: Refusal): Promise<void> {
    if (!this.#isSessionGone(refusal) || this.isLost) return;
    // Only a bare 404 is certain. Other words may be those of a tool that has already run.
    const isCertain = refusal.status === 404 && !refusal.rpcError;
    if (isCertain || await this.#refusesPing()) this.isLost = true;
  }

  async #refusesPing(): Promise<boolean> {
    const body = ownRequest({ method: "ping" }).text;
    try {
      discardBody(await this.#remote.request({ method: "POST", headers: this.#session, body }));
      return false;
    } catch (error) {
      if (error instanceof Refusal) return error.isAboutSession;
      throw error;
    }
  }

  #isSessionGone(refusal: Refusal): boolean {
    return refusal.isAboutSession && "mcp-session-id" in this.#session;
  }

  #keep(header: string, value: unknown): void {
    if (typeof value === "string" && /^[!-~]+$/.test(value)) this.#session[header] = value;
  }

  #linger(stop: AbortController, reading: Promise<void>): void {
    const forget = () => this.#lingering.delete(stop);
    reading.then(forget, forget);
    if (this.#lingering.add(stop).size <= MAX_LINGERING_STREAMS) return;
    const [oldest = stop] = this.#lingering;
    this.#lingering.delete(oldest);
    oldest.abort();
  }
}
