import { Backoff } from "../../system/backoff.ts";
import { TIMED_OUT, within } from "../../system/deadline.ts";
import { askedDelayMs, CursorIdError, reasonOf } from "../../system/errors.ts";
import type { Call, Calls } from "./calls.ts";
import type { Connection } from "./connection.ts";
import { HttpSse } from "./http_sse.ts";
import { isRequest, type Message } from "./message.ts";
import type { Remote } from "./remote.ts";
import { Refusal } from "./replies.ts";
import { StreamableHttp } from "./streamable_http.ts";

const INITIALIZED = "notifications/initialized";

/**
 * What a client that begins with `initialize` takes for one session. When the server forgets it,
 * a new one is set up in the same way, and the client does not notice.
 */
export class Session {
  #remote: Remote;
  #calls: Calls;
  #connection: Connection;
  /** The messages that made the session what it is, in order. */
  #setup = new Map<string, Message>();
  #handshake: Promise<unknown> = Promise.resolve();
  #renewal?: Promise<void>;
  #backoff = new Backoff();
  #isClosed = false;

  constructor(remote: Remote, calls: Calls) {
    this.#remote = remote;
    this.#calls = calls;
    this.#connection = new StreamableHttp(remote, calls);
  }

  send(message: Message, call?: Call): Promise<void> {
    // The server may be waiting for this answer before it ends the handshake.
    if (message.method === undefined) return this.#connection.send(message);
    const isStart = message.method === "initialize" && call;
    const sent = this.#handshake.then(() =>
      isStart ? this.#initialize(call) : this.#deliver(message, call)
    );
    if (isStart || message.method === INITIALIZED) this.#handshake = sent.catch(() => {});
    return sent;
  }

  close(): Promise<void> {
    this.#isClosed = true;
    return this.#connection.close();
  }

  async #initialize(call: Call): Promise<void> {
    this.#setup = new Map([["initialize", call.request]]);
    try {
      // Every later message waits for this one, so unlike other calls it has a deadline.
      if (await within(this.#remote.limitMs, this.#connect(call)) !== TIMED_OUT) return;
      const error = this.#remote.timedOut();
      call.hangUp?.(error);
      throw error;
    } catch (error) {
      this.#connection.isLost = true;
      throw error;
    }
  }

  /** Only a refused `initialize` tells that a server has the older transport. */
  async #connect(call: Call): Promise<void> {
    try {
      await this.#replace(StreamableHttp).send(call.request, call);
    } catch (error) {
      if (!(error instanceof Refusal) || ![400, 404, 405].includes(error.status)) throw error;
      if (error.status === 400 && error.rpcError) throw error;
      await this.#replace(HttpSse).send(call.request, call).catch((second) => {
        throw second instanceof Refusal || second.code === "no_endpoint" ? error : second;
      });
    }
  }

  #replace(Transport: typeof StreamableHttp | typeof HttpSse): Connection {
    this.#connection.close().catch(() => {});
    return this.#connection = new Transport(this.#remote, this.#calls);
  }

  async #deliver(message: Message, call?: Call, mayRepeat = true): Promise<void> {
    if (this.#renewal || this.#connection.isLost) await this.#renew();
    if (call && !call.isOpen) return;
    const connection = this.#connection;
    try {
      await connection.send(message, call);
    } catch (error) {
      const hasNotRun = error instanceof Refusal && error.isAboutSession && connection.isLost;
      if (hasNotRun && mayRepeat) return await this.#deliver(message, call, false);
      throw error;
    }
    if (call && !(await call.ended)?.result) return;
    this.#remember(message);
    if (message.method === INITIALIZED) this.#listen(connection);
  }

  #remember(message: Message): void {
    const { method, params } = message;
    if (method === INITIALIZED || method === "logging/setLevel") this.#setup.set(method, message);
    if (method === "resources/subscribe") this.#setup.set(`uri ${params?.uri}`, message);
    if (method === "resources/unsubscribe") this.#setup.delete(`uri ${params?.uri}`);
  }

  #renew(): Promise<void> {
    return this.#renewal ??= this.#repeatSetup().catch((error) => {
      this.#connection.isLost = true;
      throw error;
    }).finally(() => this.#renewal = undefined);
  }

  async #repeatSetup(): Promise<void> {
    this.#remote.report?.("starting a new session");
    for (const message of this.#setup.values()) {
      const call = isRequest(message) ? this.#calls.forRelay(message) : undefined;
      const isStart = message.method === "initialize" && call;
      await (isStart ? this.#connect(call) : this.#connection.send(call?.request ?? message, call))
        .finally(() => call?.end());
      if (isStart && !(await call.ended)?.result) {
        throw new CursorIdError("failed", `${this.#remote.url.host} refused a new session`);
      }
    }
    if (this.#setup.has(INITIALIZED)) this.#listen(this.#connection);
  }

  /** A client that only waits for notifications sends nothing that would renew the session. */
  async #listen(connection: Connection): Promise<void> {
    await connection.listen();
    if (this.#connection !== connection) return;
    let failure: unknown;
    while (true) {
      await this.#backoff.pause(askedDelayMs(failure));
      if (this.#isClosed || !this.#connection.isLost) return;
      failure = await this.#renew().catch((error) => error);
      if (failure) this.#remote.report?.(reasonOf(failure));
    }
  }
}
