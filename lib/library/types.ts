import type { PolicyLayer } from "../verify/policy.ts";
import type { ReplayStore } from "../verify/replay_store.ts";
import type { Verdict } from "../verify/verdict.ts";

export type { ReplayStore };

/** Keeps an issuer's keys between runs. Whoever can write to it can forge tokens. */
export interface KeyCache {
  /** What `write` was last given, if anything. */
  read(): object | undefined;
  /** `state` survives `JSON.stringify`. */
  write(state: object): void;
}

/** The options that every runtime takes. */
export interface PortableVerifyOptions extends PolicyLayer {
  /** A key set's file or URL, instead of discovery. */
  jwks?: string;
  /** For getting the keys. */
  timeoutMs?: number;
  /** Gets the keys in place of the global `fetch`, say through a proxy. */
  fetch?: (url: string, init: RequestInit) => Promise<Response>;
  /** Without one, keys are kept in memory. */
  keyCache?: KeyCache;
  /** Where `once` records used tokens. Giving one turns `once` on. */
  replayStore?: ReplayStore;
}

/** Judges a token, or an `Authorization` header. Throws `CursorIdError` if it cannot get keys. */
export type Verify = (token: string | null | undefined) => Promise<Verdict>;
