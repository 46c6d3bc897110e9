import { getToken, type GetTokenOptions } from "../identity/get_token.ts";
import { remainingMs } from "../system/cache.ts";
import { readCertificates } from "../system/certificates.ts";
import { SECOND } from "../system/duration.ts";
import { CursorIdError } from "../system/errors.ts";
import { decodeJwt } from "../system/jwt.ts";
import { retry } from "../system/retry.ts";
import type { Target, TargetRequest } from "./target.ts";

/** One attempt's means. */
export interface Presentation {
  /** The agent's token. */
  token: string;
  /** The time by the issuer's clock, which this machine's may not match. */
  realNowMs: number;
  connection: { limitMs: number; certificates?: string };
}

/** Trades the agent's token for a target's credential, with a new token if that one is refused. */
export function exchange<T>(
  target: Target,
  { agent, deadline, fresh, minTtlMs }: TargetRequest & Pick<GetTokenOptions, "minTtlMs">,
  present: (presentation: Presentation) => Promise<T>,
): Promise<T> {
  const certificates = target.ca_file && readCertificates(target.ca_file);
  // Some servers end their token when the agent's ends, so the life that was asked for holds for both.
  const request = { aud: target.aud, subClaim: target.sub_claim, deadline, minTtlMs };
  let identity: Awaited<ReturnType<typeof getToken>> | undefined;
  return retry(async (limitMs) => {
    // Under --no-cache, an outage in the cloud must not use up the agent's mints.
    if (!identity || fresh) identity = await getToken(agent, { ...request, fresh });
    const { token, expiresAt } = identity.value;
    const realNowMs = expiresAt * SECOND - remainingMs(identity);
    const connection = { limitMs: Math.min(limitMs, deadline.remainingMs), certificates };
    deadline.report(`exchanging the token for ${target.name}`);
    try {
      return await present({ token, realNowMs, connection });
    } catch (error) {
      fresh = error instanceof CursorIdError && error.kind === "forbidden";
      throw fresh ? withPresented(error as CursorIdError, token) : error;
    }
  }, deadline);
}

function withPresented(refusal: CursorIdError, token: string): CursorIdError {
  const { iss, aud, sub } = decodeJwt(token)?.claims ?? {};
  const message = `${refusal.message} (presented iss ${iss}, aud ${aud}, sub ${sub})`;
  return new CursorIdError(refusal.kind, message, refusal);
}

/**
 * AWS and Azure see only the subject, so a rule for a team fails until the subject is the team.
 * That is the likeliest cause of a refusal, and `next` is the advice for the others.
 */
export function adviseTeamFirst(target: Target, token: string, next: string): string {
  if (target.sub_claim || !decodeJwt(token)?.claims.team_id) return next;
  const setting = target.isFromFlags
    ? "--sub-claim team_id"
    : `"sub_claim": "team_id" to the target (as --sub-claim team_id would) and run setup again`;
  return `if it is your team that is trusted, add ${setting}; otherwise ${next}`;
}
