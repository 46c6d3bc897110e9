import { Deadline, type Progress, TIMED_OUT, within } from "../../system/deadline.ts";
import { askedDelayMs, CursorIdError } from "../../system/errors.ts";
import { discardBody, type OpenReply } from "../../system/http_request.ts";
import { connectionFailure, timedOut } from "../../system/network_errors.ts";
import { retry } from "../../system/retry.ts";
import { VERSION } from "../../system/version.ts";
import { type Challenge, parseChallenge } from "../challenge.ts";
import { Credential, type TokenSource } from "../credential.ts";
import { ownKeyIn } from "../headers.ts";
import { Channel } from "./channel.ts";
import { Cookies } from "./cookies.ts";
import { brokenOff, Refusal, refusalOf } from "./replies.ts";

/** The last three are how the kernel ends a connection that has stopped answering. */
const BROKEN_MIDWAY =
  /closed before message completed|connection reset|timed out|no route|unreachable/i;
const NEVER_CONNECTED = /connect error|dns error|the proxy \S+ did not/;

export interface RemoteOptions {
  tokens: TokenSource;
  /** The user's own, with names in lower case. */
  headers: Record<string, string>;
  /** How long to wait for anything but the answer to one of the client's calls. */
  limitMs: number;
  /** PEM certificates to trust besides the system's. */
  certificates?: string;
  report?: Progress;
}

export interface RemoteRequest {
  method: "GET" | "POST" | "DELETE";
  /** Only the older HTTP+SSE transport has a second address. */
  url?: URL;
  headers?: Record<string, string>;
  body?: string;
  signal?: AbortSignal;
  /** The reply is a call's answer, which a slow tool may take any time to give. */
  isCall?: boolean;
}

/** The MCP server's address, and everything that a request to it needs. */
export class Remote {
  readonly url: URL;
  readonly limitMs: number;
  readonly report?: Progress;
  #credential: Credential;
  #headers: Record<string, string>;
  #certificates?: string;
  #channels: Channel[] = [];
  #cookies = new Cookies();
  #cookieHolder: unknown;

  constructor(url: URL, { tokens, headers, limitMs, certificates, report }: RemoteOptions) {
    this.url = url;
    this.limitMs = limitMs;
    this.report = report;
    this.#credential = new Credential(tokens, limitMs);
    this.#headers = { "user-agent": `cursor-id/${VERSION}`, ...headers };
    this.#certificates = certificates;
    // This refuses unusable certificates before any call is made.
    this.#channel();
  }

  /** Gives a successful reply, whose body is still to be read. Any other status is thrown. */
  request(request: RemoteRequest): Promise<OpenReply> {
    return retry(() => this.#attempt(request), new Deadline(this.limitMs, this.report), {
      // A rate limit turns a request away before it runs. After any other failure it may have run.
      mayRepeat: (error) =>
        error instanceof Refusal && error.status === 429 && askedDelayMs(error) > 0,
    });
  }

  timedOut(): CursorIdError {
    return timedOut(this.url, this.#channel().client);
  }

  #channel(): Channel {
    this.#channels = this.#channels.filter((channel) => channel.takesRequests());
    const usable = this.#channels.find(({ hasRoom }) => hasRoom);
    if (usable) return usable;
    const added = new Channel(this.url, {
      certificates: this.#certificates,
      limitMs: this.limitMs,
    });
    this.#channels.push(added);
    return added;
  }

  async #attempt(request: RemoteRequest): Promise<OpenReply> {
    const stop = new AbortController();
    const limited = async <T>(work: Promise<T>): Promise<T> => {
      const result = await within(this.limitMs, work);
      if (result !== TIMED_OUT) return result;
      stop.abort();
      throw this.timedOut();
    };
    const { response, token } = await this.#credential.authorize((token) => {
      if (request.isCall) return this.#send(request, token);
      const signal = AbortSignal.any([stop.signal, ...request.signal ? [request.signal] : []]);
      return limited(this.#send({ ...request, signal }, token));
    });
    if (response.ok) return response;

    const challenge = parseChallenge(response.headers.get("www-authenticate"));
    const lacksScope = challenge.error === "insufficient_scope";
    if (response.status !== 401 && !(response.status === 403 && lacksScope)) {
      throw await limited(refusalOf(request.url ?? this.url, response));
    }
    discardBody(response);
    throw await this.#notAllowed(challenge, { hasToken: token !== undefined });
  }

  async #notAllowed(challenge: Challenge, { hasToken }: { hasToken: boolean }): Promise<Error> {
    const { source } = this.#credential;
    const key = hasToken || source.isExpected() ? undefined : ownKeyIn(this.url, this.#headers);
    const hasCredential = hasToken || key !== undefined;
    const problem = challenge.error === "insufficient_scope"
      ? "needs more scopes for this"
      : hasCredential
      ? "refused the credential"
      : "needs a sign-in";
    const hints = key ? [`check ${key}`] : [];
    // A key may only open a gateway, behind which the server asks for a sign-in.
    if (!key || (challenge.resource_metadata && !this.#headers.authorization)) {
      hints.push(await source.advice(challenge));
    }
    return new CursorIdError("forbidden", `${this.url.host} ${problem}`, {
      code: hasCredential ? "credential_refused" : "signed_out",
      hint: hints.join(", or else, "),
    });
  }

  async #send(request: RemoteRequest, token?: string): Promise<OpenReply> {
    const { method, url = this.url, body, signal } = request;
    const headers: Record<string, string> = {
      ...this.#headers,
      accept: method === "GET" ? "text/event-stream" : "application/json, text/event-stream",
      ...request.headers,
    };
    if (body) headers["content-type"] = "application/json";
    if (token) headers.authorization = `Bearer ${token}`;
    // A cookie may stand for the user, so none outlives its sign-in, even from a reply that is late.
    const holder = this.#credential.source.holder?.();
    if (holder !== this.#cookieHolder) this.#cookies = new Cookies();
    this.#cookieHolder = holder;
    const cookies = this.#cookies;
    const cookie = cookies.header(headers.cookie);
    if (cookie) headers.cookie = cookie;
    const channel = this.#channel();
    try {
      const response = await channel.fetch(url, { method, headers, signal, body });
      cookies.keep(response.headers);
      this.report?.(`${method} ${url.host}: ${response.status}`);
      return response;
    } catch (error) {
      if (error instanceof CursorIdError) throw error;
      const failure = connectionFailure(url, error, channel.client);
      const { message } = failure;
      throw body && BROKEN_MIDWAY.test(message) && !NEVER_CONNECTED.test(message)
        ? brokenOff()
        : failure;
    }
  }
}
