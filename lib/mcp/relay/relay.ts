import { TIMED_OUT, within } from "../../system/deadline.ts";
import { SECOND } from "../../system/duration.ts";
import { CursorIdError, usageError } from "../../system/errors.ts";
import { type ByteSource, reading, tooLarge } from "../../system/read.ts";
import { decodeText } from "../../system/text.ts";
import { type Call, Calls, type Outlet } from "./calls.ts";
import { type Oversized, readLines } from "./lines.ts";
import {
  failureOf,
  type Id,
  INVALID_REQUEST,
  isRequest,
  MAX_MESSAGE_BYTES,
  type Message,
  messageOf,
  ownVersion,
  PARSE_ERROR,
  parseMessages,
} from "./message.ts";
import type { Remote } from "./remote.ts";
import { Refusal } from "./replies.ts";
import { Session } from "./session.ts";
import { Sessionless } from "./sessionless.ts";
import { callSlots, Slots } from "./slots.ts";

const MAX_IN_FLIGHT = 256;
/** Cancellations are counted apart, so that a server that ignores them holds up nothing else. */
const MAX_CANCELLATIONS = 1024;
const CANCELLATIONS_AT_ONCE = 16;
const CANCELLED = "notifications/cancelled";
/** How long to wait for some message to finish, when the input has ended or too many are open. */
const PATIENCE_MS = 5 * SECOND;
const GOODBYE_MS = SECOND;

export interface Client {
  /** Takes one message for the client, without a line ending. */
  write(text: string): void;
  room: Outlet["room"];
  warn(error: unknown): void;
}

/** Passes messages between a client on stdio and a remote server. */
export class Relay {
  #client: Client;
  #calls: Calls;
  #session: Session;
  #sessionless: Sessionless;
  #usesSessions = true;
  #callSlots = callSlots();
  #cancellationSlots = new Slots((running) => running < CANCELLATIONS_AT_ONCE);
  #inFlight = 0;
  #cancellations = 0;
  #isStuck = false;
  #onFinish?: () => void;

  constructor(remote: Remote, client: Client) {
    this.#client = client;
    this.#calls = new Calls(remote, {
      room: client.room,
      write: (message, request) => {
        if (request?.method === "tools/list" && message.result && ownVersion(request)) {
          this.#sessionless.headers.learn(message.result);
        }
        client.write(message.text);
      },
    });
    this.#session = new Session(remote, this.#calls);
    this.#sessionless = new Sessionless(remote, this.#calls);
  }

  /** Resolves when the input has ended, and the last answers have had time to come. */
  async run(input: ByteSource): Promise<void> {
    const hasRoom = () => this.#inFlight < MAX_IN_FLIGHT;
    for await (const line of readLines(input, MAX_MESSAGE_BYTES)) {
      for (const message of this.#parse(line)) {
        if (message.method === CANCELLED) this.#cancel(message);
        else if (message.method === undefined) this.#forward(message);
        else if (this.#calls.open.has(message.id)) this.#refuse(message, "its id is in use");
        else if (hasRoom() || await this.#waitUntil(hasRoom)) {
          this.#forward(message);
        } else this.#refuse(message, `${MAX_IN_FLIGHT} others are waiting for the server`);
      }
      await this.#client.room();
    }
    this.#endCalls(({ request }) => request.method === "subscriptions/listen");
    await this.#waitUntil(() => this.#inFlight + this.#cancellations === 0);
  }

  /** Answers what is still open, and ends the session on the server. */
  async close(): Promise<void> {
    this.#endCalls(() => true);
    await within(GOODBYE_MS, this.#session.close().catch(() => {}));
  }

  #parse(line: Uint8Array | Oversized): Message[] {
    try {
      return reading("a message from the client", () => {
        if (!(line instanceof Uint8Array)) throw tooLarge(MAX_MESSAGE_BYTES);
        const text = decodeText(line);
        return text.trim() ? parseMessages(text) : [];
      });
    } catch (error) {
      this.#client.warn(error);
      const [id, code] = line instanceof Uint8Array
        ? [undefined, PARSE_ERROR]
        : [line.id, INVALID_REQUEST];
      this.#client.write(failureOf(id, error, code).text);
      return [];
    }
  }

  #refuse(message: Message, reason: string): void {
    const error = usageError(`a message was not sent, because ${reason}`);
    this.#client.warn(error);
    if (isRequest(message)) this.#client.write(failureOf(message.id, error, INVALID_REQUEST).text);
  }

  async #forward(message: Message): Promise<void> {
    const call = isRequest(message) ? this.#calls.forClient(message) : undefined;
    if (call) this.#usesSessions = ownVersion(message) === undefined;
    const send = () => this.#send(message, call);
    this.#inFlight++;
    await (call ? this.#callSlots.run(send) : send());
    this.#inFlight--;
    this.#isStuck = false;
    this.#onFinish?.();
  }

  async #send(message: Message, call?: Call): Promise<void> {
    if (call && !call.isOpen) return;
    try {
      await (ownVersion(message) === undefined ? this.#session : this.#sessionless).send(
        message,
        call,
      );
    } catch (error) {
      if (!call || call.isOpen) this.#client.warn(error);
      call?.end(answerTo(message.id, error));
    }
  }

  /** In the 2026 generation, closing a call's stream is what cancels it. */
  async #cancel(notice: Message): Promise<void> {
    const call = this.#calls.open.get(notice.params?.requestId as Id);
    call?.end();
    call?.hangUp?.();
    if (call ? ownVersion(call.request) : !this.#usesSessions) return;
    if (this.#cancellations >= MAX_CANCELLATIONS) {
      return this.#refuse(notice, `${MAX_CANCELLATIONS} cancellations are waiting for the server`);
    }
    this.#cancellations++;
    await this.#cancellationSlots.run(() => this.#send(notice));
    this.#cancellations--;
    this.#onFinish?.();
  }

  #endCalls(isChosen: (call: Call) => boolean): void {
    const error = new CursorIdError("failed", "the relay stopped before the server answered");
    for (const call of [...this.#calls.open.values()].filter(isChosen)) call.fail(error);
  }

  /** Waits while messages keep finishing. It gives up so that the input is never left unread. */
  async #waitUntil(isMet: () => boolean): Promise<boolean> {
    while (!isMet() && !this.#isStuck) {
      const finished = new Promise<void>((resolve) => this.#onFinish = resolve);
      this.#isStuck = await within(PATIENCE_MS, finished) === TIMED_OUT;
      // Answers that wait for the client to read are not the server's fault.
      const reading = this.#client.room();
      if (reading) this.#isStuck = false;
      await reading;
    }
    return isMet();
  }
}

/** The server's own error if it gave one, since a client may know what to do about it. */
function answerTo(id: Id | undefined, failure: unknown): Message {
  const error = failure instanceof Refusal && failure.rpcError;
  return error ? messageOf({ jsonrpc: "2.0", id, error }) : failureOf(id, failure);
}
