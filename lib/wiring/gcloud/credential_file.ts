import type { Env } from "../../system/env.ts";
import { JWT_TYPE } from "../../targets/token_endpoint.ts";
import { googleEndpoint, serviceAccountEndpoint } from "../../targets/gcp/endpoints.ts";
import type { GcpTarget } from "../../targets/gcp/settings.ts";

/** What Google's libraries and gcloud read to make the exchange by themselves. It holds no secret. */
export function credentialFile(target: GcpTarget, env: Env, source: object): string {
  const { provider, service_account: account } = target;
  const content = {
    type: "external_account",
    audience: provider,
    subject_token_type: JWT_TYPE,
    token_url: googleEndpoint(env, "sts", "token"),
    credential_source: source,
    ...account
      ? {
        service_account_impersonation_url: serviceAccountEndpoint(
          env,
          account,
          "generateAccessToken",
        ),
      }
      : { token_info_url: googleEndpoint(env, "sts", "introspect") },
  };
  return JSON.stringify(content, null, 2);
}

export function gcloudFolder(env: Env): string {
  return env("CLOUDSDK_CONFIG") ?? `${env("HOME") ?? ""}/.config/gcloud`;
}
