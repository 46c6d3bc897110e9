import type { JWK } from "jose";
import { CacheSlot } from "../system/cache.ts";
import { ageMs, type Instant, now } from "../system/clock.ts";
import { Deadline, type Progress } from "../system/deadline.ts";
import { HOUR, MINUTE, SECOND } from "../system/duration.ts";
import { CursorIdError, reasonOf } from "../system/errors.ts";
import type { KeySource } from "./key_source.ts";

const DEFAULT_KEYS_TIMEOUT_MS = 10 * SECOND;
const FRESH_MS = 10 * MINUTE;
const USABLE_MS = HOUR;
const REFETCH_INTERVAL_MS = 10 * SECOND;

/** What is known about an issuer's keys. Processes share it through the cache. */
interface KeyState {
  fetched?: { keys: JWK[]; at: Instant };
  /** When an unknown `kid` last caused a fetch. */
  probedAt?: Instant;
  /** Set if the latest fetch failed. */
  outage?: { message: string; hint?: string; at: Instant };
}

export interface KeyStoreOptions {
  cacheDir?: string;
  timeoutMs?: number;
  progress?: Progress;
}

/**
 * An issuer's keys: kept for 10 minutes, fetched again for an unknown `kid`, kept through outages.
 */
export class KeyStore {
  #source: KeySource;
  #options: KeyStoreOptions;
  #slot?: CacheSlot<KeyState>;
  #state: KeyState;
  #fetching?: Promise<void>;

  constructor(source: KeySource, options: KeyStoreOptions = {}) {
    this.#source = source;
    this.#options = options;
    if (options.cacheDir && source.cacheKey) {
      this.#slot = new CacheSlot(options.cacheDir, source.cacheKey);
    }
    this.#state = this.#slot?.read()?.value ?? {};
  }

  /** Whether `key`, which `find` gave, can be relied on without asking the issuer again. */
  stillHolds(key: JWK): boolean {
    return !needsFetch(this.#state, key.kid!) && !!usableKeys(this.#state)?.includes(key);
  }

  /** The keys with this id. Throws if, for want of the issuer, there is no telling. */
  async find(kid: string): Promise<JWK[]> {
    if (needsFetch(this.#state, kid)) {
      await (this.#fetching ??= this.#refresh(kid).finally(() => this.#fetching = undefined));
    }
    const found = keysFor(this.#state, kid);
    const { outage } = this.#state;
    if (found.length > 0 || !outage) return found;
    throw new CursorIdError("unreachable", `cannot get the issuer's keys: ${outage.message}`, {
      code: "keys_unavailable",
      hint: outage.hint,
    });
  }

  async #refresh(kid: string): Promise<void> {
    const { timeoutMs = DEFAULT_KEYS_TIMEOUT_MS, progress } = this.#options;
    const hasFallback = keysFor(this.#state, kid).length > 0;
    const whole = new Deadline(timeoutMs, progress);
    const deadline = hasFallback ? whole.shortTry() : whole;
    const slot = this.#slot;
    if (!slot) return await this.#fetch(deadline);
    await slot.exclusively(deadline, async () => {
      const shared = slot.read()?.value;
      if (shared && sinceLastTry(shared) < sinceLastTry(this.#state)) this.#state = shared;
      if (!needsFetch(this.#state, kid)) return;
      await this.#fetch(deadline);
      // With no keys to fall back on, the next process should try for itself at once.
      if (!usableKeys(this.#state)) return;
      slot.write({
        value: this.#state,
        obtainedAt: this.#state.fetched!.at,
        lifetimeMs: USABLE_MS,
      });
    });
  }

  async #fetch(deadline: Deadline): Promise<void> {
    const { fetched } = this.#state;
    const probedAt = isWithin(FRESH_MS, fetched?.at) ? now() : this.#state.probedAt;
    try {
      this.#state = { fetched: { keys: await this.#source.load(deadline), at: now() }, probedAt };
    } catch (error) {
      const { hint } = error as CursorIdError;
      this.#state = { fetched, probedAt, outage: { message: reasonOf(error), hint, at: now() } };
    }
  }
}

function needsFetch(state: KeyState, kid: string): boolean {
  if (isWithin(FRESH_MS, state.fetched?.at)) {
    const isKnown = state.fetched!.keys.some((key) => key.kid === kid);
    return !isKnown && !isWithin(REFETCH_INTERVAL_MS, state.probedAt);
  }
  return !isWithin(usableKeys(state) ? REFETCH_INTERVAL_MS : SECOND, state.outage?.at);
}

function usableKeys({ fetched }: KeyState): JWK[] | undefined {
  return isWithin(USABLE_MS, fetched?.at) ? fetched!.keys : undefined;
}

function keysFor(state: KeyState, kid: string): JWK[] {
  return usableKeys(state)?.filter((key) => key.kid === kid) ?? [];
}

function sinceLastTry({ outage, fetched }: KeyState): number {
  const at = outage?.at ?? fetched?.at;
  return at ? ageMs(at) : Infinity;
}

function isWithin(ms: number, instant?: Instant): boolean {
  return instant !== undefined && ageMs(instant) < ms;
}
