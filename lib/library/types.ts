import type { TokenRequest } from "../identity/token_request.ts";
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

type OneOrMore<T> = T | readonly T[];

/** Conditions on an agent, all of which must hold. Within a list, any entry will do. */
export interface RuleOptions {
  /** Team ids. */
  team?: OneOrMore<string | number>;
  /** Patterns for `sub`. */
  sub?: OneOrMore<string>;
  /** Patterns by claim name. */
  claims?: Record<string, OneOrMore<string | number | boolean>>;
  /** The repositories that the agent may have; `*` is a wildcard. */
  repo?: OneOrMore<string>;
  /** The agent must also have every one of them. */
  exactRepos?: boolean;
  /** Accept agents of every Cursor customer. */
  anyOwner?: boolean;
  /** A policy file's name for `exactRepos`. */
  "exact-repos"?: boolean;
  /** A policy file's name for `anyOwner`. */
  "any-owner"?: boolean;
}

/** The options that every runtime takes. */
export interface PortableVerifyOptions extends RuleOptions {
  /** The audiences to accept. */
  aud?: OneOrMore<string>;
  issuer?: string;
  nonce?: string;
  /** Allowance for clocks that differ. */
  leewayMs?: number;
  /** The same as a policy file writes it: `"30s"`, or a number of seconds. */
  leeway?: string | number;
  /** Accept each token, by its `jti`, one time. */
  once?: boolean;
  /** Alternatives, one of which must hold as well. */
  rules?: readonly RuleOptions[];
  /** A key set, or its file or URL, instead of discovery. */
  jwks?: string | { keys: readonly object[] };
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

export interface IssueOptions extends TokenRequest {
  /** Defaults to `CURSOR_AGENT_SOCKET`, then Cursor's usual path. */
  socket?: string;
  /** Mint even if a token is cached. */
  fresh?: boolean;
  /** Neither read nor write the cache. */
  noCache?: boolean;
  /** The life a cached token must have left. */
  minTtlMs?: number;
  timeoutMs?: number;
}
