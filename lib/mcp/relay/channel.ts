// After a network change, Deno goes on using a connection that will never answer: it sends neither
// TCP keepalives nor HTTP/2 pings. So the relay finds out for itself whether a silent one is alive.
import { sleep, TIMED_OUT, within } from "../../system/deadline.ts";
import { MINUTE } from "../../system/duration.ts";
import { discardBody } from "../../system/http_request.ts";
import { commandClient, type HttpClient } from "../../system/http_client.ts";
import { bareHost } from "../../system/url.ts";
import { brokenOff } from "./replies.ts";

/** HTTP/2 servers allow 100 requests on a connection, or more. A probe must not queue behind them. */
const MAX_OPEN = 64;

/** An HTTP client for one server, whose requests fail once its connection is found to be dead. */
export class Channel {
  readonly client: HttpClient;
  isDead = false;
  #url: URL;
  #certificates?: string;
  /** The length of the silence before a check, and of each wait within the check. */
  #stepMs: number;
  /**
   * Each request whose reply has not been read to its end. The reply is held because Deno no longer
   * aborts a body once its `Response` has been garbage collected.
   */
  #open = new Map<AbortController, Response | undefined>();
  #hasHeard = false;
  #isWatching = false;

  constructor(url: URL, { certificates, limitMs }: { certificates?: string; limitMs: number }) {
    this.client = commandClient(certificates);
    this.#url = url;
    this.#certificates = certificates;
    this.#stepMs = Math.min(limitMs, MINUTE) / 4;
  }

  get hasRoom(): boolean {
    return this.#open.size < MAX_OPEN;
  }

  async fetch(url: URL, { signal, ...init }: RequestInit): Promise<Response> {
    signal?.throwIfAborted();
    const stop = new AbortController();
    const finish = () => {
      this.#open.delete(stop);
      signal?.removeEventListener("abort", abort);
    };
    function abort(): void {
      stop.abort(signal?.reason);
      finish();
    }
    signal?.addEventListener("abort", abort);
    this.#open.set(stop, undefined);
    if (!this.#isWatching) this.#watch();
    try {
      const response = await this.client.fetch(url, { ...init, signal: stop.signal });
      this.#open.set(stop, response);
      return this.#observed(response, finish);
    } catch (error) {
      finish();
      throw error;
    }
  }

  /** The same reply, with each piece of its body noted as a sign of life. */
  #observed(response: Response, finish: () => void): Response {
    this.#hasHeard = true;
    const reader = response.body?.getReader();
    if (!reader) {
      finish();
      return response;
    }
    reader.closed.then(finish, finish);
    const body = new ReadableStream<Uint8Array>({
      pull: async (stream) => {
        const { done, value } = await reader.read();
        this.#hasHeard = true;
        if (done) stream.close();
        else stream.enqueue(value);
      },
      cancel: () => reader.cancel(),
    }, { highWaterMark: 0 });
    return new Response(body, { status: response.status, headers: response.headers });
  }

  async #watch(): Promise<void> {
    this.#isWatching = true;
    while (this.#open.size > 0 && !this.isDead) {
      this.#hasHeard = false;
      await sleep(this.#stepMs);
      if (this.#hasHeard || this.#open.size === 0) continue;
      this.isDead = await this.#seemsDead() && !this.#hasHeard;
    }
    this.#isWatching = false;
    if (!this.isDead) return;
    for (const stop of this.#open.keys()) stop.abort(brokenOff());
    this.client.close();
  }

  /** Compares this connection with a new one, since a server that is busy answers on neither. */
  async #seemsDead(): Promise<boolean> {
    const stop = new AbortController();
    const spare = commandClient(this.#certificates);
    const probe = (client: HttpClient) =>
      client.fetch(this.#url, { method: "OPTIONS", signal: stop.signal })
        .then(discardBody).then(() => "answered" as const, () => "failed" as const);
    try {
      const old = probe(this.client);
      if (await within(this.#stepMs, old) === "answered") return false;
      const [fresh, hostAnswers] = await Promise.all([
        within(this.#stepMs, probe(spare)),
        within(this.#stepMs, this.#reachesHost()),
      ]);
      // A server that has just stopped being busy answers both, in either order.
      const late = await within(this.#stepMs / 2, old);
      if (late === "answered") return false;
      if (fresh !== "answered" && hostAnswers !== true) return true;
      return late === TIMED_OUT && fresh !== TIMED_OUT;
    } finally {
      stop.abort();
      spare.close();
    }
  }

  /** The server's kernel accepts or refuses a connection however busy the server is. */
  async #reachesHost(): Promise<boolean> {
    const proxy = this.client.proxyFor?.(this.#url);
    const url = proxy ? new URL(`http://${proxy.address}`) : this.#url;
    const port = Number(url.port) || (url.protocol === "https:" ? 443 : 80);
    try {
      (await Deno.connect({ hostname: bareHost(url), port })).close();
      return true;
    } catch (error) {
      return error instanceof Deno.errors.ConnectionRefused;
    }
  }
}
