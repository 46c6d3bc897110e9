// When the relay renews its bearer token. The rules are the same for a sign-in and an agent's token.
import { type Expiring, remainingMs } from "../system/cache.ts";
import { Deadline, TIMED_OUT, within } from "../system/deadline.ts";
import { SECOND } from "../system/duration.ts";
import { askedDelayMs, CursorIdError } from "../system/errors.ts";
import { discardBody, type OpenReply } from "../system/http_request.ts";
import type { Challenge } from "./challenge.ts";

const EARLY_RENEWAL_MS = 30 * SECOND;
/** How long a call waits for a renewal while the token that it has is still good. */
const EARLY_WAIT_MS = 3 * SECOND;
/** Mints and refreshes are rationed, so a server that refuses every token must not cost one a call. */
const REFUSAL_PAUSE_MS = 10 * SECOND;

/** Where a relay gets its bearer token. */
export interface TokenSource {
  held(): HeldToken;
  /** A value that changes when the token that was last held may be another user's, or none. */
  holder?(): unknown;
  /** Whether the server is known to want a token from here, even if there is none now. */
  isExpected(): boolean;
  /** What the user should do now that the server has turned the token down for good. */
  advice(challenge: Challenge): string | Promise<string>;
  /** Renews no more, and resolves once the process can end without losing anything. */
  close?(): Promise<void>;
}

export interface HeldToken {
  token?: string;
  /** Absent if the token does not say when it expires. */
  life?: { remainingMs: number; totalMs: number };
  /** Gets this token's successor. Absent if there can be none. */
  renew?(wasRefused: boolean): Promise<string | undefined>;
}

/** A source of short-lived tokens that are kept in memory, such as the agent's own. */
export function mintedTokens(
  obtain: (fresh: boolean) => Promise<Expiring<{ token: string }>>,
  advice: string,
): TokenSource {
  let latest: Expiring<{ token: string }> | undefined;
  return {
    held: () => ({
      token: latest?.value.token,
      life: latest && { remainingMs: remainingMs(latest), totalMs: latest.lifetimeMs },
      renew: async (wasRefused) => (latest = await obtain(wasRefused)).value.token,
    }),
    isExpected: () => true,
    advice: () => advice,
  };
}

export class Credential {
  readonly source: TokenSource;
  #limitMs: number;
  #renewal?: Promise<string | undefined>;
  #refusalPause = new Deadline(0);
  /** The last renewal's failure, for as long as its `Retry-After` lasts. */
  #postponed?: { error: unknown; until: Deadline };

  /** `limitMs` is how long the source may take to renew. */
  constructor(source: TokenSource, limitMs: number) {
    this.source = source;
    this.#limitMs = limitMs;
  }

  /** Sends a request with the token. After a 401 nothing has run, so it goes once more with a new one. */
  async authorize(
    send: (token?: string) => Promise<OpenReply>,
  ): Promise<{ response: OpenReply; token?: string }> {
    const token = await this.#token();
    const first = await send(token);
    if (first.status !== 401) return { response: first, token };
    discardBody(first);
    const replacement = await this.#token(token);
    if (!replacement || replacement === token) return { response: first, token: replacement };
    const second = await send(replacement);
    if (second.status === 401) this.#refusalPause = new Deadline(REFUSAL_PAUSE_MS);
    return { response: second, token: replacement };
  }

  async #token(refused?: string): Promise<string | undefined> {
    const { token, life, renew } = this.source.held();
    const isRefused = token !== undefined && token === refused;
    const isDue = !token ||
      (life && life.remainingMs < Math.min(EARLY_RENEWAL_MS, life.totalMs / 10));
    const isWanted = isRefused ? this.#refusalPause.remainingMs === 0 : isDue;
    if (!renew || !isWanted) return token;

    const stillGood = new Deadline(isRefused ? 0 : life?.remainingMs ?? 0);
    // The extra second lets the source give its own reason for running out of time.
    const waitMs = stillGood.remainingMs > 2 * EARLY_WAIT_MS
      ? EARLY_WAIT_MS
      : this.#limitMs + SECOND;
    try {
      // Only the call gives up. The renewal goes on, so that its tokens are not lost.
      const renewed = await within(waitMs, this.#shared(() => renew(isRefused)));
      if (renewed !== TIMED_OUT) return renewed;
      throw new CursorIdError("busy", "the token was not renewed in time", {
        hint: "try again",
        retry: {},
      });
    } catch (error) {
      if (stillGood.remainingMs > 0) return token;
      throw error;
    }
  }

  /** One renewal serves every call that is waiting. */
  #shared(renew: () => Promise<string | undefined>): Promise<string | undefined> {
    if (this.#postponed?.until.remainingMs) return Promise.reject(this.#postponed.error);
    return this.#renewal ??= renew().catch((error) => {
      this.#postponed = { error, until: new Deadline(askedDelayMs(error)) };
      throw error;
    }).finally(() => this.#renewal = undefined);
  }
}
