import { formatDuration, MINUTE, SECOND } from "../system/duration.ts";
import type { Env } from "../system/env.ts";
import { usageError } from "../system/errors.ts";
import type { JsonObject } from "../system/json.ts";
import {
  checkRule,
  mismatch,
  normalizeRule,
  ownerRequired,
  type Rule,
  settlesOwner,
} from "./rule.ts";
import type { Failure } from "./verdict.ts";

export const CURSOR_ISSUER = "https://api.cursor.com";
export const DEFAULT_LEEWAY_MS = 30 * SECOND;
/**
 * Used `jti`s are forgotten this long after their token expires, whichever process recorded them.
 */
export const MAX_ONCE_LEEWAY_MS = 5 * MINUTE;

const OTHER_ISSUERS = new Map([
  ["https://api2.cursor.sh/cloud-agent/identity", "Cursor's retired issuer"],
  ["https://api.cursor.com/self-hosted/claims", "Cursor's issuer for self-hosted claims"],
]);

/** Who to accept, as one source states it: a file, the flags or a program. */
export interface PolicyLayer extends Rule {
  /** The audiences to accept. */
  aud?: string[];
  issuer?: string;
  nonce?: string;
  /** Allowance for clocks that differ. */
  leewayMs?: number;
  /** Accept each token, by its `jti`, one time. */
  once?: boolean;
  /** Alternatives, one of which must hold as well. */
  rules?: Rule[];
}

/** A complete policy. A token must satisfy every layer, so adding one can only narrow it. */
export interface Policy {
  issuer: string;
  leewayMs: number;
  once: boolean;
  layers: PolicyLayer[];
}

export function defaultIssuer(env: Env): string {
  return env("CURSOR_ID_ISSUER")?.trim() ?? CURSOR_ISSUER;
}

/** Combines layers, and refuses a policy that would accept strangers by accident. */
export function buildPolicy(stated: PolicyLayer[], env: Env): Policy {
  const layers = stated.map((layer) => ({
    ...layer,
    ...normalizeRule(layer),
    aud: layer.aud?.map((aud) => aud.trim()),
    rules: layer.rules?.map(normalizeRule),
  }));
  const audiences = layers.flatMap(({ aud }) => aud ? [aud] : []);
  if (!audiences[0]) throw usageError("--aud is required", "name your service's own audience");
  if (!audiences[0].some((aud) => audiences.every((list) => list.includes(aud)))) {
    throw usageError("--aud shares no audience with the policy", "flags can only narrow a policy");
  }
  checkOwner(layers);

  const issuers = new Set(layers.flatMap(({ issuer }) => issuer?.trim() ?? []));
  if (issuers.size > 1) throw usageError("--issuer differs from the policy's issuer");
  const leeways = layers.flatMap(({ leewayMs }) => leewayMs ?? []);
  const leewayMs = leeways.length > 0 ? Math.min(...leeways) : DEFAULT_LEEWAY_MS;
  const once = layers.some((layer) => layer.once);
  if (once && leewayMs > MAX_ONCE_LEEWAY_MS) {
    throw usageError(`with --once the leeway is at most ${formatDuration(MAX_ONCE_LEEWAY_MS)}`);
  }
  return { issuer: [...issuers][0] ?? defaultIssuer(env), leewayMs, once, layers };
}

function checkOwner(layers: PolicyLayer[]): void {
  if (layers.some(({ rules }) => rules?.length === 0)) throw usageError("rules is an empty list");
  const withRules = layers.find((layer) => layer.rules);
  // Another layer may supply the owner that rules lack, but may not waive it.
  const settles = (layer: PolicyLayer) =>
    settlesOwner(withRules && layer !== withRules ? { ...layer, anyOwner: false } : layer);
  if (layers.some(settles)) return;
  if (!withRules) throw ownerRequired("the policy");
  const open = withRules.rules!.findIndex((rule) => !settlesOwner(rule));
  if (open >= 0) throw ownerRequired(`rule ${open + 1} of the policy`);
}

/** Every way in which signed claims fall short of the policy at a moment. */
export function checkClaims(policy: Policy, claims: JsonObject, nowMs: number): Failure[] {
  const failures = [
    ...checkIssuer(policy.issuer, claims.iss),
    ...checkTimes(policy, claims, nowMs),
  ];
  for (const claim of policy.once ? ["sub", "jti"] : ["sub"]) {
    if (typeof claims[claim] !== "string" || !claims[claim]) {
      failures.push(missing(claim, "text", claims));
    }
  }
  for (const layer of policy.layers) {
    const { aud, nonce, rules } = layer;
    const audiences = Array.isArray(claims.aud) ? claims.aud : [claims.aud];
    if (aud && !aud.some((wanted) => audiences.includes(wanted))) {
      failures.push(
        mismatch("audience_mismatch", { claim: "aud", expected: aud, actual: claims.aud }),
      );
    }
    if (nonce !== undefined && claims.nonce !== nonce) {
      const details = { claim: "nonce", expected: [nonce], actual: claims.nonce };
      failures.push(mismatch("nonce_mismatch", details));
    }
    failures.push(...checkRule(layer, claims));
    if (rules) failures.push(...checkAlternatives(rules, claims));
  }
  return failures;
}

function checkAlternatives(rules: Rule[], claims: JsonObject): Failure[] {
  const failures: Failure[] = [];
  for (const [index, rule] of rules.entries()) {
    const misses = checkRule(rule, claims);
    if (misses.length === 0) return [];
    failures.push(...misses.map((failure) => ({ ...failure, rule: index + 1 })));
  }
  return failures;
}

function checkIssuer(expected: string, actual: unknown): Failure[] {
  if (actual === expected) return [];
  const failure = mismatch("issuer_mismatch", { claim: "iss", expected: [expected], actual });
  const other = [String(actual), expected].find((issuer) => OTHER_ISSUERS.has(issuer));
  const hint = other &&
    `${other} is ${OTHER_ISSUERS.get(other)}; cloud agents' tokens come from ${CURSOR_ISSUER}`;
  return [{ ...failure, hint }];
}

function checkTimes({ leewayMs }: Policy, claims: JsonObject, nowMs: number): Failure[] {
  const failures: Failure[] = [];
  for (const claim of ["exp", "iat", "nbf"]) {
    const actual = claims[claim];
    if (typeof actual !== "number") {
      if (claim !== "nbf" || actual !== undefined) {
        failures.push(missing(claim, "a number", claims));
      }
      continue;
    }
    const aheadMs = actual * SECOND - nowMs;
    if (claim === "exp" && aheadMs <= -leewayMs) {
      const expected = `after ${Math.floor((nowMs - leewayMs) / SECOND)}`;
      const message = `exp is ${actual}, ${formatDuration(-aheadMs)} ago, expected ${expected}`;
      const hint = "tokens live 5 minutes; get a new one, or check this machine's clock";
      failures.push({ code: "expired", message, claim, expected, actual, hint });
    } else if (claim !== "exp" && aheadMs > leewayMs) {
      const expected = `at most ${Math.floor((nowMs + leewayMs) / SECOND)}`;
      const message = `${claim} is ${actual}, ${
        formatDuration(aheadMs)
      } ahead, expected ${expected}`;
      const hint = "check this machine's clock";
      failures.push({ code: "not_yet_valid", message, claim, expected, actual, hint });
    }
  }
  return failures;
}

function missing(claim: string, expected: string, claims: JsonObject): Failure {
  const message = `${claim} is missing, or is not ${expected}`;
  return { code: "claim_missing", message, claim, expected, actual: claims[claim] ?? null };
}
