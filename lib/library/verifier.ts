import type { Env } from "../system/env.ts";
import { usageError } from "../system/errors.ts";
import { requestThrough, type Transport } from "../system/http_request.ts";
import { isObject } from "../system/json.ts";
import { AcceptedTokens } from "../verify/accepted_tokens.ts";
import { type KeyAccess, keySource } from "../verify/key_source.ts";
import { KeyStore } from "../verify/key_store.ts";
import { extractToken, withoutBearer } from "../verify/pasted_token.ts";
import { buildPolicy } from "../verify/policy.ts";
import type { ReplayStore } from "../verify/replay_store.ts";
import { checkSignature, NOT_A_JWT } from "../verify/signature.ts";
import type { Claims, Verdict } from "../verify/verdict.ts";
import { judge, type Verifier } from "../verify/verifier.ts";
import { rethrow } from "./options.ts";
import { keepAlive, processNow } from "./timing.ts";
import type { PortableVerifyOptions, Verify } from "./types.ts";
import { policyIn } from "./verify_options.ts";

/** Nothing refreshes the keys of an idle service, so a healthy issuer gets time to be heard. */
const PATIENCE_MS = 500;

/** What differs between Node, Deno and edge runtimes. */
export interface Runtime {
  env: Env;
  fetch: Transport["fetch"];
  openFile: KeyAccess["open"];
  /** The store for `once` when the caller gives none. */
  replayStore?(): ReplayStore;
  /** How a program trusts a private CA. */
  caHint: string;
  /** Whether work stops with the request that began it, so that none can finish in the background. */
  endsWorkWithRequest?: boolean;
}

export function createVerifierOn(runtime: Runtime, options: PortableVerifyOptions): Verify {
  let verifier: Verifier;
  try {
    verifier = assemble(runtime, options);
  } catch (error) {
    rethrow(error);
  }
  const accepted = new AcceptedTokens(verifier, (claims) => claims as Claims);

  function check(token: string, mayBePasted = true): Promise<Verdict> {
    return checkSignature(token, verifier.keys).then((signed) => {
      if (!signed.ok) {
        // Tried second, so that a plain token does not pay for it.
        const isPasted = mayBePasted && signed === NOT_A_JWT;
        return isPasted ? check(extractToken(token), false) : copyOf(signed);
      }
      const verdict = judge(verifier, signed);
      // Under `once`, which remembers nothing.
      if (verdict instanceof Promise) return verdict;
      if (!verdict.ok) return copyOf(verdict);
      accepted.remember(token, signed);
      return verdict;
    }, rethrow);
  }

  return (header) => {
    const given = typeof header === "string" ? withoutBearer(header) : "";
    const claims = accepted.recall(given);
    return claims ? Promise.resolve({ ok: true, claims: copyOf(claims) }) : check(given);
  };
}

function assemble(runtime: Runtime, options: PortableVerifyOptions): Verifier {
  const policy = buildPolicy([policyIn(options)], runtime.env);
  const { jwks, timeoutMs, fetch: ownFetch, keyCache } = options;
  const replays = policy.once ? options.replayStore ?? runtime.replayStore?.() : undefined;
  // A store in memory would let a token in once for each worker, and again after a restart.
  if (policy.once && !replays) {
    throw usageError("`once` needs a `replayStore` that all of the service's processes share");
  }
  const fetch: Transport["fetch"] = ownFetch
    ? (url, init) => ownFetch(url.href, init)
    : runtime.fetch;
  const access: KeyAccess = {
    get: (url, limitMs) => requestThrough({ fetch, caHint: runtime.caHint }, url, { limitMs }),
    open: runtime.openFile,
  };
  const { name, load } = keySource(policy.issuer, access, copyOf(jwks));
  const keys = new KeyStore({ name, load: (deadline) => keepAlive(load(deadline)) }, {
    now: processNow,
    cache: keyCache,
    timeoutMs,
    ...runtime.endsWorkWithRequest ? { endsWorkWithRequest: true } : { patienceMs: PATIENCE_MS },
  });
  return { policy, keys, replays };
}

/**
 * A copy that shares nothing, so that no caller can alter the policy or the next caller's verdict.
 * `structuredClone` would take several times as long as the rest of a remembered token's check.
 */
function copyOf<T>(value: T): T {
  if (Array.isArray(value)) return value.map(copyOf) as T;
  if (!isObject(value)) return value;
  const copy: Record<string, unknown> = { ...value };
  for (const name in copy) {
    if (typeof copy[name] === "object") copy[name] = copyOf(copy[name]);
  }
  return copy as T;
}
