// After a network change, Deno goes on using a connection that will never answer: it sends neither
// TCP keepalives nor HTTP/2 pings. So the relay turns the first on, and probes in place of the second.
import { sleep } from "../../system/deadline.ts";
import { MINUTE } from "../../system/duration.ts";
import { attempt } from "../../system/errors.ts";
import { commandClient, type HttpClient } from "../../system/http_client.ts";
import type { OpenReply } from "../../system/http_request.ts";
import { isLoopback } from "../../system/url.ts";
import { keepConnectionsAlive } from "./keepalive.ts";
import { Network } from "./network.ts";
import { type Probing, seemsDead } from "./probe.ts";
import { brokenOff } from "./replies.ts";

/** HTTP/2 servers allow 100 requests on a connection, or more. A probe must not queue behind them. */
const MAX_OPEN = 64;
/** A dead connection is given up within this many checks. */
const STEPS = 4;

/** A request whose reply has not been read to its end. */
interface Exchange {
  stop: AbortController;
  /** Held because Deno no longer aborts a body once its `Response` has been garbage collected. */
  response?: Response;
}

/** An HTTP client for one server, whose requests fail once their connection is found to be dead. */
export class Channel {
  readonly client: HttpClient;
  #probing: Probing;
  /** Absent for a server on this machine, whose connections no sleep or network change breaks. */
  #network?: Network;
  #open = new Set<Exchange>();
  #isRetired = false;
  #hasHeard = false;
  #isWatching = false;

  constructor(url: URL, { certificates, limitMs }: { certificates?: string; limitMs: number }) {
    this.client = commandClient(certificates);
    const stepMs = Math.min(limitMs, MINUTE) / STEPS;
    this.#probing = { url, client: this.client, certificates, stepMs };
    if (!isLoopback(url)) this.#network = new Network();
  }

  get hasRoom(): boolean {
    return this.#open.size < MAX_OPEN;
  }

  /** False once its idle connections cannot be trusted. The requests that are open carry on. */
  takesRequests(): boolean {
    if (!this.#isRetired && this.#network?.hasChanged()) {
      this.#isRetired = true;
      if (!this.#isWatching) this.client.close();
    }
    return !this.#isRetired;
  }

  async fetch(url: URL, { signal, ...init }: RequestInit): Promise<OpenReply> {
    signal?.throwIfAborted();
    const exchange: Exchange = { stop: new AbortController() };
    const finish = () => {
      this.#open.delete(exchange);
      signal?.removeEventListener("abort", abort);
    };
    function abort(): void {
      exchange.stop.abort(signal?.reason);
      finish();
    }
    signal?.addEventListener("abort", abort);
    this.#open.add(exchange);
    if (!this.#isWatching) this.#watch();
    try {
      exchange.response = await this.client.fetch(url, { ...init, signal: exchange.stop.signal });
      return this.#observed(exchange.response, finish);
    } catch (error) {
      finish();
      throw error;
    }
  }

  /** The same reply, with each piece of its body noted as a sign of life. */
  #observed(response: Response, finish: () => void): OpenReply {
    const hear = () => this.#hasHeard = true;
    hear();
    const { ok, status, headers, body } = response;
    if (!body) {
      finish();
      return response;
    }
    const reader = body.getReader();
    reader.closed.then(finish, finish);
    async function* pieces(): AsyncGenerator<Uint8Array> {
      try {
        for (let next; !(next = await reader.read()).done;) {
          hear();
          yield next.value;
        }
      } finally {
        reader.cancel().catch(() => {});
      }
    }
    return {
      ok,
      status,
      headers,
      body: { [Symbol.asyncIterator]: pieces, cancel: () => reader.cancel() },
    };
  }

  async #watch(): Promise<void> {
    this.#isWatching = true;
    while (this.#open.size > 0) {
      this.#hasHeard = false;
      await sleep(this.#probing.stepMs);
      // With no descriptor to spare, this fails until the next round.
      if (this.#network) attempt(() => keepConnectionsAlive(this.#probing.stepMs));
      if (this.#hasHeard || this.#open.size === 0) continue;
      if (await seemsDead(this.#probing) && !this.#hasHeard) {
        this.#isRetired = true;
        for (const { stop } of this.#open) stop.abort(brokenOff());
        this.#open.clear();
      }
    }
    this.#isWatching = false;
    if (this.#isRetired) this.client.close();
  }
}
