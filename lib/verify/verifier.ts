import { type CacheDir, findCacheDir } from "../system/cache_dir.ts";
import type { Progress } from "../system/deadline.ts";
import type { Env } from "../system/env.ts";
import { keySource, type KeySourceOptions } from "./key_source.ts";
import { KeyStore } from "./key_store.ts";
import { checkClaims, type Policy } from "./policy.ts";
import { useOnce } from "./replay_guard.ts";
import { checkSignature, type Signed } from "./signature.ts";
import type { Rejection, Verdict } from "./verdict.ts";

export interface VerifierOptions extends KeySourceOptions {
  env: Env;
  /** For getting the keys. */
  timeoutMs?: number;
  progress?: Progress;
}

/** Says yes or no to tokens. It throws only when it cannot get the keys, which is not a verdict. */
export class Verifier {
  readonly policy: Policy;
  readonly keys: KeyStore;
  #cache: CacheDir;

  constructor(policy: Policy, options: VerifierOptions) {
    const { env, timeoutMs, progress } = options;
    this.policy = policy;
    this.#cache = findCacheDir(env);
    const cacheDir = this.#cache.problem ? undefined : this.#cache.path;
    this.keys = new KeyStore(keySource(policy.issuer, options), { cacheDir, timeoutMs, progress });
  }

  async verify(token: string): Promise<Verdict> {
    return this.judge(await checkSignature(token, this.keys));
  }

  /** The second half of `verify`, for callers that overlap or remember the slow first half. */
  judge(signed: Signed | Rejection): Verdict {
    if (!signed.ok) return signed;
    const { claims } = signed;
    const failures = checkClaims(this.policy, claims, Date.now());
    if (failures.length > 0) return { ok: false, failures };
    return (this.policy.once && useOnce(claims, this.#cache)) || { ok: true, claims };
  }
}
