import type { JWK } from "jose";
import { ageMs, type Instant } from "../system/clock.ts";
import { Deadline, type Progress, sleep, TIMED_OUT, within } from "../system/deadline.ts";
import { HOUR, MINUTE, SECOND } from "../system/duration.ts";
import { attempt, CursorIdError, hintOf, reasonOf } from "../system/errors.ts";
import type { KeySource } from "./key_source.ts";

const DEFAULT_KEYS_TIMEOUT_MS = 10 * SECOND;
const FRESH_MS = 10 * MINUTE;
export const USABLE_MS = HOUR;
const REFETCH_INTERVAL_MS = 10 * SECOND;
const POLL_MS = 20;
/** The length of a 2048-bit modulus in base64url. jose refuses any shorter. */
const SHORTEST_MODULUS = 342;

export interface Outage {
  message: string;
  hint?: string;
  at: Instant;
}

/** What is known about an issuer's keys. Processes share it through a cache. */
export interface KeyState {
  /** The source's name. */
  source?: string;
  fetched?: { keys: JWK[]; at: Instant };
  /** When an unknown `kid` last caused a fetch. */
  probedAt?: Instant;
  /** Set if the latest fetch failed. */
  outage?: Outage;
}

export interface SharedKeys {
  read(): KeyState | undefined;
  write(state: KeyState): void;
  /** Runs a fetch while the other processes wait for its result. */
  exclusively?(deadline: Deadline, work: () => Promise<void>): Promise<void>;
}

export interface KeyStoreOptions {
  now(): Instant;
  cache?: SharedKeys;
  timeoutMs?: number;
  progress?: Progress;
  /**
   * For a program that outlives one token: how long old but usable keys wait for their refresh
   * before they answer and leave it to finish behind them.
   */
  patienceMs?: number;
  /**
   * For runtimes like workerd, which drop a fetch when the request that began it ends, and where one
   * request cannot safely await another's promise.
   */
  endsWorkWithRequest?: boolean;
  onFetch?(outage: Outage | undefined): void;
}

/** A fetch that is under way. */
interface Refresh {
  done: Promise<void>;
  patience: Deadline;
  /** After this the fetch counts as lost, and the next caller starts another. */
  sharing: Deadline;
}

/**
 * An issuer's keys: kept for 10 minutes, fetched again for an unknown `kid`, kept through outages.
 */
export class KeyStore {
  #source: KeySource;
  #options: KeyStoreOptions;
  #cache?: SharedKeys;
  #state: KeyState = {};
  #refreshing?: Refresh;

  constructor(source: KeySource, options: KeyStoreOptions) {
    this.#source = source;
    this.#options = options;
    this.#cache = source.name ? options.cache : undefined;
    this.#adoptShared();
  }

  /** Whether a token could be verified now. */
  get isReady(): boolean {
    return this.#usable().some(({ n, e }) => e && n && n.length >= SHORTEST_MODULUS);
  }

  /** The time since the keys were fetched; Infinity if they never were. */
  get ageMs(): number {
    return this.#ageOf(this.#state.fetched?.at);
  }

  /** Whether `key`, which `find` gave, can be relied on without waiting for the issuer. */
  stillHolds(key: JWK): boolean {
    if (this.ageMs < FRESH_MS) return this.#keys.includes(key);
    return this.#usable().includes(key) && !this.refreshIfDue(key.kid);
  }

  /** What `find` would give, if the keys are fresh and have this id. */
  findFresh(kid: string): JWK[] | undefined {
    const found = this.ageMs < FRESH_MS && this.#keys.filter((it) => it.kid === kid);
    return found && found.length > 0 ? found : undefined;
  }

  /** The keys with this id. Throws if, for want of the issuer, there is no telling. */
  async find(kid: string): Promise<JWK[]> {
    const refreshed = this.refreshIfDue(kid);
    if (refreshed) await refreshed;
    const found = this.#usable(kid);
    const { outage } = this.#state;
    if (found.length > 0 || !outage) return found;
    throw new CursorIdError("unreachable", `cannot get the issuer's keys: ${outage.message}`, {
      code: "keys_unavailable",
      hint: outage.hint,
    });
  }

  /** Starts a fetch if the keys are old or lack `kid`. Returns what, if anything, to wait for. */
  refreshIfDue(kid?: string): Promise<unknown> | undefined {
    if (!this.#isDue(kid)) return undefined;
    const shared = this.#refreshing?.sharing.remainingMs ? this.#refreshing : undefined;
    const { done, patience, sharing } = shared ?? this.#startRefresh(kid);
    if (this.#options.patienceMs !== undefined && this.#usable(kid).length > 0) {
      return patience.remainingMs > 0 ? within(patience.remainingMs, done) : undefined;
    }
    if (!shared) return done;
    const askAgain = () => this.refreshIfDue(kid);
    if (this.#options.endsWorkWithRequest) return sleep(POLL_MS).then(askAgain);
    return within(sharing.remainingMs, done).then((outcome) => outcome === TIMED_OUT && askAgain());
  }

  #startRefresh(kid?: string): Refresh {
    const { patienceMs = 0, timeoutMs = DEFAULT_KEYS_TIMEOUT_MS } = this.#options;
    const shareMs = this.#options.endsWorkWithRequest ? SECOND : Math.min(timeoutMs + SECOND, HOUR);
    const refresh: Refresh = {
      // An issuer that failed last time is not waited for again.
      patience: new Deadline(this.#state.outage ? 0 : patienceMs),
      sharing: new Deadline(shareMs),
      done: this.#refresh(kid).finally(() => {
        if (this.#refreshing === refresh) this.#refreshing = undefined;
      }),
    };
    return this.#refreshing = refresh;
  }

  async #refresh(kid?: string): Promise<void> {
    const { timeoutMs = DEFAULT_KEYS_TIMEOUT_MS, progress, patienceMs } = this.#options;
    const whole = new Deadline(timeoutMs, progress);
    const holdsUpAnAnswer = patienceMs === undefined && this.#usable(kid).length > 0;
    const deadline = holdsUpAnAnswer ? whole.shortTry() : whole;
    const update = async () => {
      this.#adoptShared();
      if (!this.#isDue(kid)) return;
      await this.#fetch(deadline);
      // With no keys to fall back on, the next process should try for itself at once.
      if (this.ageMs < USABLE_MS) attempt(() => this.#cache?.write(this.#state));
    };
    await (this.#cache?.exclusively?.(deadline, update) ?? update());
  }

  async #fetch(deadline: Deadline): Promise<void> {
    const { now, onFetch } = this.#options;
    const source = this.#source.name;
    const probedAt = this.ageMs < FRESH_MS ? now() : this.#state.probedAt;
    let outage: Outage | undefined;
    try {
      const keys = await this.#source.load(deadline);
      this.#replace({ source, fetched: { keys, at: now() }, probedAt });
    } catch (error) {
      outage = { message: reasonOf(error), hint: hintOf(error), at: now() };
      // A process that began sooner may have had the time that this one lacked.
      this.#adoptShared();
      this.#state = { source, fetched: this.#state.fetched, probedAt, outage };
    }
    onFetch?.(outage);
  }

  #adoptShared(): void {
    const shared = attempt(() => this.#cache?.read());
    if (!shared || shared.source !== this.#source.name) return;
    // A process that cannot reach the issuer may still hold a key that this one has seen withdrawn.
    if (this.#ageOf(shared.fetched?.at) > this.ageMs + SECOND) return;
    const sinceLastTry = ({ outage, fetched }: KeyState) => this.#ageOf((outage ?? fetched)?.at);
    if (sinceLastTry(shared) < sinceLastTry(this.#state)) this.#replace(shared);
  }

  /** A key that has not changed stays the same object, so that `stillHolds` knows it. */
  #replace(state: KeyState): void {
    const held = new Map(this.#state.fetched?.keys.map((key) => [JSON.stringify(key), key]));
    const { fetched } = state;
    const keys = fetched?.keys.map((key) => held.get(JSON.stringify(key)) ?? key) ?? [];
    this.#state = { ...state, fetched: fetched && { ...fetched, keys } };
  }

  #isDue(kid?: string): boolean {
    const { ageMs } = this;
    const { probedAt, outage } = this.#state;
    if (ageMs >= FRESH_MS) {
      return this.#ageOf(outage?.at) >= (ageMs < USABLE_MS ? REFETCH_INTERVAL_MS : SECOND);
    }
    const isKnown = kid === undefined ? this.isReady : this.#keys.some((it) => it.kid === kid);
    return !isKnown && this.#ageOf(probedAt) >= REFETCH_INTERVAL_MS;
  }

  /** The keys that are not too old to use: all of them, or those with one id. */
  #usable(kid?: string): JWK[] {
    if (this.ageMs >= USABLE_MS) return [];
    return this.#keys.filter((key) => kid === undefined || key.kid === kid);
  }

  get #keys(): JWK[] {
    return this.#state.fetched?.keys ?? [];
  }

  #ageOf(instant?: Instant): number {
    return instant ? ageMs(instant, this.#options.now()) : Infinity;
  }
}
