import { TIMED_OUT, within } from "../../system/deadline.ts";
import { failureOf, type Id, type Message, ownRequest } from "./message.ts";
import type { Remote } from "./remote.ts";

/** A request that is waiting for its answer. */
export class Call {
  readonly request: Message;
  /** Gives the answer, or undefined if the call was cancelled. */
  readonly ended: Promise<Message | undefined>;
  isOpen = true;
  /** Closes the stream that the answer was to come on. */
  hangUp?: (reason?: unknown) => void;
  #resolve: (answer?: Message) => void = () => {};
  #onEnd: (answer?: Message) => void;

  constructor(request: Message, onEnd: (answer?: Message) => void) {
    this.request = request;
    this.ended = new Promise((resolve) => this.#resolve = resolve);
    this.#onEnd = onEnd;
  }

  /** Only the first end counts, so no request is answered twice. */
  end(answer?: Message): void {
    if (!this.isOpen) return;
    this.isOpen = false;
    this.#onEnd(answer);
    this.#resolve(answer);
  }

  /** Answers with an error of our own, and stops waiting for the server. */
  fail(error: unknown): void {
    this.end(failureOf(this.request.id, error));
    this.hangUp?.(error);
  }
}

export interface Outlet {
  write(message: Message, request?: Message): void;
  /** Something to wait for before reading more from the server, if the client is far behind. */
  room(): Promise<void> | undefined;
}

/** The open calls, and the one way from the server to the client. */
export class Calls {
  readonly open = new Map<Id | undefined, Call>();
  readonly room: Outlet["room"];
  #remote: Remote;
  #write: Outlet["write"];

  constructor(remote: Remote, { write, room }: Outlet) {
    this.room = room;
    this.#remote = remote;
    this.#write = write;
  }

  forClient(request: Message): Call {
    return this.#add(request, (answer) => answer && this.#write(answer, request));
  }

  /** A request of the relay's own, whose answer the client never sees. It has a deadline. */
  forRelay(request: Pick<Message, "method" | "params">): Call {
    const call = this.#add(ownRequest(request));
    within(this.#remote.limitMs, call.ended).then((answer) => {
      if (answer === TIMED_OUT) call.fail(this.#remote.timedOut());
    });
    return call;
  }

  /** Takes a message from the server. An answer that nobody waits for is dropped. */
  receive(message: Message): void {
    if (message.method !== undefined) this.#write(message);
    else this.open.get(message.id)?.end(message);
  }

  #add(request: Message, deliver?: (answer?: Message) => void): Call {
    const call = new Call(request, (answer) => {
      this.open.delete(request.id);
      deliver?.(answer);
    });
    this.open.set(request.id, call);
    return call;
  }
}
