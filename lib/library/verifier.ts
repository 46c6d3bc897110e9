import * as v from "valibot";
import { MINUTE } from "../system/duration.ts";
import type { Env } from "../system/env.ts";
import { requestThrough, type Transport } from "../system/http_request.ts";
import { isObject } from "../system/json.ts";
import { AcceptedTokens } from "../verify/accepted_tokens.ts";
import { type KeyAccess, type KeySource, keySource } from "../verify/key_source.ts";
import { KeyStore } from "../verify/key_store.ts";
import { extractToken, withoutBearer } from "../verify/pasted_token.ts";
import { buildPolicy } from "../verify/policy.ts";
import type { ReplayStore } from "../verify/replay_store.ts";
import { checkSignature, NOT_A_JWT } from "../verify/signature.ts";
import type { Claims, Verdict } from "../verify/verdict.ts";
import { judge, type Verifier } from "../verify/verifier.ts";
import { checkOptions, maybeText, milliseconds, rethrow, text, toggle } from "./options.ts";
import type { PortableVerifyOptions, Verify } from "./types.ts";

/** Nothing refreshes the keys of an idle service, so a healthy issuer gets time to be heard. */
const PATIENCE_MS = 500;

const texts = v.optional(v.array(text));
const rule = {
  team: texts,
  sub: texts,
  claims: v.optional(v.record(text, v.array(text))),
  repo: texts,
  exactRepos: toggle,
  anyOwner: toggle,
};

const schema = v.strictObject({
  ...rule,
  aud: texts,
  issuer: maybeText,
  nonce: maybeText,
  leewayMs: milliseconds,
  once: toggle,
  rules: v.optional(v.array(v.strictObject(rule))),
  jwks: maybeText,
  timeoutMs: milliseconds,
  fetch: v.optional(v.function()),
  keyCache: v.optional(v.object({ read: v.function(), write: v.function() })),
  replayStore: v.optional(v.object({ record: v.function() })),
});

/** What differs between Node and Deno. */
export interface Runtime {
  env: Env;
  fetch: Transport["fetch"];
  openFile: KeyAccess["open"];
  /** The store for `once` when the caller gives none. */
  replayStore(): ReplayStore;
  /** How a program trusts a private CA. */
  caHint: string;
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
  checkOptions(schema, options);
  const { jwks, timeoutMs, fetch: ownFetch, keyCache, replayStore, ...layer } = options;
  const once = layer.once || replayStore !== undefined;
  const policy = buildPolicy([{ ...copyOf(layer), once }], runtime.env);
  const fetch: Transport["fetch"] = ownFetch
    ? (url, init) => ownFetch(url.href, init)
    : runtime.fetch;
  const access: KeyAccess = {
    get: (url, limitMs) => requestThrough({ fetch, caHint: runtime.caHint }, url, { limitMs }),
    open: runtime.openFile,
  };
  const keys = new KeyStore(keptAlive(keySource(policy.issuer, access, jwks)), {
    // The second clock cannot be set back, yet means much the same to another process.
    now: () => ({ wallMs: Date.now(), uptimeMs: timeOrigin + performance.now() }),
    cache: keyCache,
    timeoutMs,
    patienceMs: PATIENCE_MS,
  });
  return { policy, keys, replays: once ? replayStore ?? runtime.replayStore() : undefined };
}

const { timeOrigin } = performance;

/** Node does not count the timers between attempts as work, and would end a script among them. */
function keptAlive(source: KeySource): KeySource {
  return {
    name: source.name,
    load(deadline) {
      const timer = setInterval(() => {}, MINUTE);
      return source.load(deadline).finally(() => clearInterval(timer));
    },
  };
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
