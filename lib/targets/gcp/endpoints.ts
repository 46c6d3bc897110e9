import type { Env } from "../../system/env.ts";
import { secureUrl } from "../../system/url.ts";

/** An API's address, which gcloud's own variable can replace, as for Private Service Connect. */
export function googleEndpoint(
  env: Env,
  api: "sts" | "iamcredentials" | "secretmanager",
  path: string,
): URL {
  const variable = `CLOUDSDK_API_ENDPOINT_OVERRIDES_${api.toUpperCase()}`;
  const root = (env(variable) ?? `https://${api}.googleapis.com`).trim().replace(/\/$/, "");
  return secureUrl(`${root}/v1/${path}`, variable);
}

export function serviceAccountEndpoint(env: Env, email: string, method: string): URL {
  return googleEndpoint(env, "iamcredentials", `projects/-/serviceAccounts/${email}:${method}`);
}
