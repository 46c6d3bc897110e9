// After a network change, Deno goes on using a connection that will never answer: it sends neither
// TCP keepalives nor HTTP/2 pings. So the relay finds out for itself whether a silent one is alive.
import { sleep } from "../../system/deadline.ts";
import { MINUTE } from "../../system/duration.ts";
import { commandClient, type HttpClient } from "../../system/http_client.ts";
import { isLoopback } from "../../system/url.ts";
import { hasSleptSince, Network, sleepClock } from "./network.ts";
import { type Probing, seemsDead, sourceAddress, speaksHttp2 } from "./probe.ts";
import { brokenOff } from "./replies.ts";

/** HTTP/2 servers allow 100 requests on a connection, or more. A probe must not queue behind them. */
const MAX_OPEN = 64;
/** A dead connection is given up within this many checks. */
const STEPS = 4;

/** A request whose reply has not been read to its end. */
class Exchange {
  readonly stop = new AbortController();
  /** Held because Deno no longer aborts a body once its `Response` has been garbage collected. */
  response?: Response;
  /** False while the next piece is not asked for, as when the client is behind with its reading. */
  isWaiting = true;
  /** The sleep clock's reading at the last sign of life. */
  aliveAt = sleepClock();
  /** How many checks in a row have found a reason to think that its connection has died. */
  doubts = 0;

  noteAlive(): void {
    this.aliveAt = sleepClock();
    this.doubts = 0;
  }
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
    if (!isLoopback(url)) this.#network = new Network(() => sourceAddress(this.#probing));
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

  async fetch(url: URL, { signal, ...init }: RequestInit): Promise<Response> {
    signal?.throwIfAborted();
    const exchange = new Exchange();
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
    this.#network?.noteSource();
    if (!this.#isWatching) this.#watch();
    try {
      exchange.response = await this.client.fetch(url, { ...init, signal: exchange.stop.signal });
      return this.#observed(exchange.response, { exchange, finish });
    } catch (error) {
      finish();
      throw error;
    }
  }

  /** The same reply, with each piece of its body noted as a sign of life. */
  #observed(
    response: Response,
    { exchange, finish }: { exchange: Exchange; finish(): void },
  ): Response {
    const hear = () => {
      this.#hasHeard = true;
      exchange.isWaiting = false;
      exchange.noteAlive();
    };
    hear();
    const reader = response.body?.getReader();
    if (!reader) {
      finish();
      return response;
    }
    reader.closed.then(finish, finish);
    const body = new ReadableStream<Uint8Array>({
      async pull(stream) {
        exchange.isWaiting = true;
        const { done, value } = await reader.read();
        hear();
        if (done) stream.close();
        else stream.enqueue(value);
      },
      cancel: () => reader.cancel(),
    }, { highWaterMark: 0 });
    return new Response(body, { status: response.status, headers: response.headers });
  }

  async #watch(): Promise<void> {
    this.#isWatching = true;
    while (this.#open.size > 0) {
      this.#hasHeard = false;
      await sleep(this.#probing.stepMs);
      await this.#failStranded();
      if (this.#hasHeard || this.#open.size === 0) continue;
      if (await seemsDead(this.#probing) && !this.#hasHeard) {
        this.#isRetired = true;
        this.#fail([...this.#open]);
      }
    }
    this.#isWatching = false;
    if (this.#isRetired) this.client.close();
  }

  /**
   * Over HTTP/1.1 a request has its connection to itself, so no probe can try it. It is taken for
   * dead if it stays silent after a long sleep, or after the loss of its local address.
   */
  async #failStranded(): Promise<void> {
    if (!this.#network) return;
    const hasLostSource = this.#network.hasLostSource();
    for (const exchange of this.#open) {
      const isInDoubt = exchange.isWaiting && (hasLostSource || hasSleptSince(exchange.aliveAt));
      exchange.doubts = isInDoubt ? exchange.doubts + 1 : 0;
    }
    const stranded = () => [...this.#open].filter(({ doubts }) => doubts >= STEPS);
    if (stranded().length === 0) return;
    if (hasLostSource || !await speaksHttp2(this.#probing)) this.#fail(stranded());
    else for (const exchange of stranded()) exchange.noteAlive();
  }

  #fail(exchanges: Exchange[]): void {
    for (const exchange of exchanges) {
      exchange.stop.abort(brokenOff());
      this.#open.delete(exchange);
    }
  }
}
