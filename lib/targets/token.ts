import { cachedCredential } from "../identity/cached_credential.ts";
import { getToken, type GetTokenOptions } from "../identity/get_token.ts";
import type { Token } from "../identity/token_request.ts";
import type { Expiring } from "../system/cache.ts";
import { now } from "../system/clock.ts";
import { HOUR, MINUTE, SECOND } from "../system/duration.ts";
import { usageError } from "../system/errors.ts";
import { shellCommand } from "../system/text.ts";
import { kindOf } from "./table.ts";
import type { Target, TargetRequest } from "./target.ts";

/** Time for the push or the deployment that the token was asked for. */
const RENEW_AT_MS = 5 * MINUTE;

/** A target's bearer token, from the cache or else from its server. */
export async function targetToken(
  target: Target,
  request: TargetRequest & Pick<GetTokenOptions, "minTtlMs">,
): Promise<Expiring<Token>> {
  const { agent, deadline, fresh, minTtlMs } = request;
  const { token: load } = kindOf(target);
  if (!load) {
    throw usageError(
      `${target.name} is of type ${target.type}, which has keys and no bearer token`,
      `run: ${shellCommand("cursor-id", "exec", "--target", target.name, "--", "COMMAND")}`,
    );
  }
  if (load === "own") {
    const { aud, sub_claim: subClaim } = target;
    return await getToken(agent, { aud, subClaim, deadline, fresh, minTtlMs });
  }
  return await cachedCredential(agent, {
    key: cacheKey(target, request),
    minRemainingMs: (lifetimeMs) =>
      minTtlMs === "half" ? lifetimeMs / 2 : minTtlMs ?? Math.min(RENEW_AT_MS, lifetimeMs / 2),
    isStrict: minTtlMs !== undefined,
    fresh,
    deadline,
    obtain: async (deadline) => (await load()).obtainToken(target, { ...request, deadline }),
  });
}

/** Caches `token` as the target's, for an hour. Without one, it only drops what is cached. */
export async function replaceToken(
  target: Target,
  { token, ...request }: TargetRequest & { token?: string },
): Promise<void> {
  const [obtainedAt, lifetimeMs] = [now(), token ? HOUR : 0];
  const value = { token, expiresAt: Math.floor((obtainedAt.wallMs + lifetimeMs) / SECOND) };
  await cachedCredential(request.agent, {
    key: cacheKey(target, request),
    minRemainingMs: () => 0,
    fresh: true,
    deadline: request.deadline,
    obtain: () => Promise.resolve({ value, obtainedAt, lifetimeMs }),
  });
}

function cacheKey(target: Target, { scope, idTokenFor }: TargetRequest): unknown[] {
  return ["target", target, scope, idTokenFor];
}
