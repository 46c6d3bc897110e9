import type { Token } from "../../identity/token_request.ts";
import type { Expiring } from "../../system/cache.ts";
import { SECOND } from "../../system/duration.ts";
import { usageError } from "../../system/errors.ts";
import type { TargetRequest } from "../target.ts";
import {
  ACCESS_TOKEN_TYPE,
  ask,
  EXCHANGE_GRANT,
  issuedToken,
  JWT_TYPE,
  oauthToken,
} from "../token_endpoint.ts";
import { exchange } from "../token_exchange.ts";
import { googleEndpoint, serviceAccountEndpoint } from "./endpoints.ts";
import type { GcpTarget } from "./settings.ts";

const ALL_APIS = "https://www.googleapis.com/auth/cloud-platform";

/** The pool's token from Google's STS, traded in turn for the service account's if there is one. */
export function obtainToken(target: GcpTarget, request: TargetRequest): Promise<Expiring<Token>> {
  const { env, deadline, idTokenFor, scope = ALL_APIS } = request;
  const { service_account: account } = target;
  if (idTokenFor && !account) {
    throw usageError(
      "Google makes ID tokens only for a service account",
      `add "service_account" to the target ${target.name}`,
    );
  }
  // Without a service account, Google's token ends when the agent's does, so that must be new.
  const fresh = request.fresh || (!account && !request.isTrial);
  return exchange(target, { ...request, fresh }, async ({ token, realNowMs, connection }) => {
    const first = await ask(googleEndpoint(env, "sts", "token"), {
      ...connection,
      server: "Google",
      hint: "compare the provider and its condition with: cursor-id trust gcp",
      form: {
        grant_type: EXCHANGE_GRANT,
        audience: target.provider,
        scope: account ? ALL_APIS : scope,
        requested_token_type: ACCESS_TOKEN_TYPE,
        subject_token_type: JWT_TYPE,
        subject_token: token,
      },
    });
    const federated = oauthToken(first, realNowMs);
    if (!account) return federated;

    const method = idTokenFor ? "generateIdToken" : "generateAccessToken";
    const second = await ask(serviceAccountEndpoint(env, account, method), {
      ...connection,
      limitMs: Math.min(connection.limitMs, deadline.remainingMs),
      server: "Google IAM",
      hint: `grant the pool's principals roles/iam.workloadIdentityUser on ${account}`,
      headers: { Authorization: `Bearer ${federated.value.token}` },
      json: idTokenFor ? { audience: idTokenFor, includeEmail: true } : { scope: scope.split(" ") },
    });
    const { token: idToken, accessToken, expireTime } = second.body;
    const seconds = idTokenFor ? undefined : (Date.parse(String(expireTime)) - realNowMs) / SECOND;
    return issuedToken(second, { token: idTokenFor ? idToken : accessToken, seconds, realNowMs });
  });
}
