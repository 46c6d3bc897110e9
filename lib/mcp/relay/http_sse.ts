import { TIMED_OUT, within } from "../../system/deadline.ts";
import { SECOND } from "../../system/duration.ts";
import { attempt, CursorIdError } from "../../system/errors.ts";
import { discardBody } from "../../system/http_request.ts";
import type { Call, Calls } from "./calls.ts";
import type { Connection } from "./connection.ts";
import type { Message } from "./message.ts";
import type { Remote } from "./remote.ts";
import {
  brokenOff,
  EventStream,
  isEventStream,
  messagesOfEvent,
  Refusal,
  refusalOf,
} from "./replies.ts";

/** A server of a later generation may open a stream too, but it never names an address. */
const ENDPOINT_WAIT_MS = 10 * SECOND;

/** The 2024 transport: one stream brings every answer, and names the address to post to. */
export class HttpSse implements Connection {
  isLost = false;
  #remote: Remote;
  #endpoint: Promise<URL>;
  #reading = Promise.resolve();
  #closing = new AbortController();
  #waiting = new Set<(error: unknown) => void>();

  constructor(remote: Remote, calls: Calls) {
    this.#remote = remote;
    this.#endpoint = new Promise((resolve, reject) => {
      this.#reading = this.#read(calls, resolve).then(brokenOff, (error) => error).then((error) => {
        this.isLost = true;
        for (const fail of [reject, ...this.#waiting]) fail(error);
      });
    });
  }

  async send(message: Message, call?: Call): Promise<void> {
    const url = await within(ENDPOINT_WAIT_MS, this.#endpoint);
    if (url === TIMED_OUT) {
      this.close();
      const message = `${this.#remote.url.host} did not say where to send messages`;
      throw new CursorIdError("failed", message, { code: "no_endpoint" });
    }
    try {
      // Some servers reply to the POST only once the tool has run.
      const request = { url, body: message.text, isCall: call !== undefined };
      const stop = new AbortController();
      if (call) call.hangUp = (reason) => stop.abort(reason);
      discardBody(await this.#remote.request({ method: "POST", ...request, signal: stop.signal }));
    } catch (error) {
      if (error instanceof Refusal && error.isAboutSession) this.isLost = true;
      throw error;
    }
    if (!call?.isOpen) return;
    if (this.isLost) throw brokenOff();
    await new Promise((resolve, reject) => {
      this.#waiting.add(reject);
      call.ended.then(() => resolve(this.#waiting.delete(reject)));
    });
  }

  listen(): Promise<void> {
    return this.#reading;
  }

  close(): Promise<void> {
    this.#closing.abort();
    return this.#reading;
  }

  async #read(calls: Calls, onEndpoint: (url: URL) => void): Promise<void> {
    const { url } = this.#remote;
    const response = await this.#remote.request({ method: "GET", signal: this.#closing.signal });
    if (!isEventStream(response)) throw await refusalOf(url, response);
    await new EventStream(calls.room).read(response, (event) => {
      for (const message of messagesOfEvent(event)) calls.receive(message);
      if (event.event !== "endpoint") return;
      const endpoint = attempt(() => new URL(event.data, url));
      if (endpoint?.origin === url.origin) return onEndpoint(endpoint);
      throw new CursorIdError("failed", `${url.host} asked for messages to go to another origin`);
    });
  }
}
