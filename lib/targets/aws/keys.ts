import { cachedCredential } from "../../identity/cached_credential.ts";
import { checkTokenRequest } from "../../identity/token_request.ts";
import { MINUTE } from "../../system/duration.ts";
import type { TargetRequest } from "../target.ts";
import { type AwsTarget, fromVariable, parseSessionName, stsEndpoint } from "./settings.ts";
import type { AwsKeys } from "./sts.ts";

/** With under 15 minutes left, the AWS CLI runs its credential process again for every request. */
const RENEW_AT_MS = 16 * MINUTE;

/** A role's keys from the cache, or else from STS. */
export async function getAwsKeys(target: AwsTarget, request: TargetRequest): Promise<AwsKeys> {
  const { agent, env, deadline } = request;
  const { role, durationSeconds, aud, sub_claim: subClaim } = target;
  checkTokenRequest({ aud, subClaim });
  const sessionName = target.sessionName ??
    fromVariable(env, "AWS_ROLE_SESSION_NAME", parseSessionName);
  const { value } = await cachedCredential(agent, {
    key: ["aws", stsEndpoint(env, target).href, role, sessionName, durationSeconds, aud, subClaim],
    minRemainingMs: (lifetimeMs) => Math.min(RENEW_AT_MS, lifetimeMs / 2),
    fresh: request.fresh,
    deadline,
    async obtain(deadline) {
      // A cache hit should not pay for the XML parser.
      const { obtainKeys } = await import("./sts.ts");
      return await obtainKeys({ ...target, sessionName }, { ...request, deadline });
    },
  });
  return value;
}
