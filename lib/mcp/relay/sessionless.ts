import { Backoff } from "../../system/backoff.ts";
import { askedDelayMs, CursorIdError } from "../../system/errors.ts";
import type { JsonObject } from "../../system/json.ts";
import type { Call, Calls } from "./calls.ts";
import type { Message } from "./message.ts";
import { HEADER_MISMATCH, MirroredHeaders } from "./mirrored_headers.ts";
import type { Remote } from "./remote.ts";
import { Refusal } from "./replies.ts";
import { StreamableHttp } from "./streamable_http.ts";

const MAX_TOOL_PAGES = 100;

/** The 2026 generation, in which every request stands alone. */
export class Sessionless {
  readonly headers = new MirroredHeaders();
  #calls: Calls;
  #http: StreamableHttp;

  constructor(remote: Remote, calls: Calls) {
    this.#calls = calls;
    this.#http = new StreamableHttp(remote, calls);
  }

  async send(message: Message, call?: Call): Promise<void> {
    if (call && message.method === "subscriptions/listen") return await this.#subscribe(call);
    try {
      await this.#post(message, call);
    } catch (error) {
      const isMismatch = error instanceof Refusal && error.rpcError?.code === HEADER_MISMATCH;
      if (!isMismatch || message.method !== "tools/call") throw error;
      await this.#listTools(message.params?._meta as JsonObject).catch(() => {});
      if (call?.isOpen) await this.#post(message, call);
    }
  }

  #post(message: Message, call?: Call): Promise<void> {
    return this.#http.send(message, call, this.headers.of(message));
  }

  /** Listening changes nothing on the server, so a broken stream is simply asked for again. */
  async #subscribe(call: Call): Promise<void> {
    for (const backoff = new Backoff(); call.isOpen;) {
      try {
        return await this.#post(call.request, call);
      } catch (error) {
        if (!(error instanceof CursorIdError && error.retry)) throw error;
        await backoff.pause(askedDelayMs(error));
      }
    }
  }

  /** Learns which arguments go in headers, for a client that called a tool without listing it. */
  async #listTools({ progressToken: _, ..._meta }: JsonObject): Promise<void> {
    let cursor: unknown;
    for (let page = 0; page === 0 || (cursor && page < MAX_TOOL_PAGES); page++) {
      const call = this.#calls.forRelay({ method: "tools/list", params: { cursor, _meta } });
      await this.#post(call.request, call).finally(() => call.end());
      const result = (await call.ended)?.result ?? {};
      this.headers.learn(result);
      cursor = result.nextCursor;
    }
  }
}
