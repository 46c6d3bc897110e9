import { TIMED_OUT, within } from "../../system/deadline.ts";
import { SECOND } from "../../system/duration.ts";
import { CursorIdError, usageError } from "../../system/errors.ts";
import { type ByteSource, reading, tooLarge } from "../../system/read.ts";
import { decodeText } from "../../system/text.ts";
import { type Call, Calls } from "./calls.ts";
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

/** Each may hold a connection. */
const MAX_IN_FLIGHT = 256;
/** How long to wait for some message to finish, when the input has ended or too many are open. */
const PATIENCE_MS = 5 * SECOND;
const GOODBYE_MS = SECOND;

export interface Client {
  /** Takes one message for the client, without a line ending. */
  write(text: string): void;
  warn(error: unknown): void;
}

/** Passes messages between a client on stdio and a remote server. */
export class Relay {
  #client: Client;
  #calls: Calls;
  #session: Session;
  #sessionless: Sessionless;
  #usesSessions = true;
  #inFlight = 0;
  #isStuck = false;
  #onFinish?: () => void;

  constructor(remote: Remote, client: Client) {
    this.#client = client;
    this.#calls = new Calls(remote, (message, request) => {
      if (request?.method === "tools/list" && message.result && ownVersion(request)) {
        this.#sessionless.headers.learn(message.result);
      }
      client.write(message.text);
    });
    this.#session = new Session(remote, this.#calls);
    this.#sessionless = new Sessionless(remote, this.#calls);
  }

  /** Resolves when the input has ended, and the last answers have had time to come. */
  async run(input: ByteSource): Promise<void> {
    for await (const line of readLines(input, MAX_MESSAGE_BYTES)) {
      for (const message of this.#parse(line)) {
        if (message.method === "notifications/cancelled") this.#cancel(message);
        else if (message.method === undefined) this.#forward(message);
        else if (this.#calls.open.has(message.id!)) this.#refuse(message, "its id is in use");
        else if (this.#inFlight < MAX_IN_FLIGHT || await this.#fewerThan(MAX_IN_FLIGHT)) {
          this.#forward(message);
        } else this.#refuse(message, `${MAX_IN_FLIGHT} others are waiting for the server`);
      }
    }
    this.#endCalls(({ request }) => request.method === "subscriptions/listen");
    await this.#fewerThan(1);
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
    const hasOwnVersion = ownVersion(message) !== undefined;
    if (call) this.#usesSessions = !hasOwnVersion;
    this.#inFlight++;
    try {
      await (hasOwnVersion ? this.#sessionless : this.#session).send(message, call);
    } catch (error) {
      if (!call || call.isOpen) this.#client.warn(error);
      call?.end(answerTo(message.id!, error));
    }
    this.#inFlight--;
    this.#isStuck = false;
    this.#onFinish?.();
  }

  /** In the 2026 generation, closing a call's stream is what cancels it. */
  #cancel(notice: Message): void {
    const call = this.#calls.open.get(notice.params?.requestId as Id);
    call?.end();
    call?.hangUp?.();
    if (call ? !ownVersion(call.request) : this.#usesSessions) this.#forward(notice);
  }

  #endCalls(isChosen: (call: Call) => boolean): void {
    const error = new CursorIdError("failed", "the relay stopped before the server answered");
    for (const call of [...this.#calls.open.values()].filter(isChosen)) call.fail(error);
  }

  /** Waits while messages keep finishing. It gives up so that the input is never left unread. */
  async #fewerThan(count: number): Promise<boolean> {
    while (this.#inFlight >= count && !this.#isStuck) {
      const finished = new Promise<void>((resolve) => this.#onFinish = resolve);
      this.#isStuck = await within(PATIENCE_MS, finished) === TIMED_OUT;
    }
    return this.#inFlight < count;
  }
}

/** The server's own error if it gave one, since a client may know what to do about it. */
function answerTo(id: Id, failure: unknown): Message {
  const error = failure instanceof Refusal && failure.rpcError;
  return error ? messageOf({ jsonrpc: "2.0", id, error }) : failureOf(id, failure);
}
