import type { Env } from "../system/env.ts";
import { usageError } from "../system/errors.ts";
import { secureUrl } from "../system/https.ts";
import { decodeJwt } from "../system/jwt.ts";

/** Other STS servers, such as MinIO, use their own partition and no account. */
export function parseRoleArn(typed: string): string {
  const arn = typed.trim();
  if (/^arn:[^:\s]+:iam:[^:\s]*:[^:\s]*:role\/[!-~]+$/.test(arn)) return arn;
  throw usageError("not a role's ARN", "write it like arn:aws:iam::123456789012:role/deploy");
}

export function parseSessionName(typed: string): string {
  if (/^[\w+=,.@-]{2,64}$/.test(typed)) return typed;
  throw usageError("a session name is 2 to 64 letters, digits or characters from _+=,.@-");
}

/** The agent's id, so that CloudTrail shows which run did what. */
export function defaultSessionName(token: string): string {
  const id = decodeJwt(token)?.claims.cloud_agent_id ?? "cursor-agent";
  return String(id).replace(/[^\w+=,.@-]/g, "-").slice(0, 64).padEnd(2, "-");
}

export function stsEndpoint(env: Env, region?: string): URL {
  const isIgnored = env("AWS_IGNORE_CONFIGURED_ENDPOINT_URLS")?.toLowerCase() === "true";
  const variable = ["AWS_ENDPOINT_URL_STS", "AWS_ENDPOINT_URL"].find((name) => env(name));
  if (variable && !isIgnored) return secureUrl(env(variable)!, variable);

  region = (region ?? env("AWS_REGION") ?? env("AWS_DEFAULT_REGION"))?.trim().toLowerCase();
  if (!region || region === "aws-global") return new URL("https://sts.amazonaws.com");
  if (!/^[a-z0-9-]+$/.test(region)) throw usageError("the region is not a name like eu-west-1");
  const domain = region.startsWith("cn-") ? "com.cn" : region.startsWith("eusc-") ? "eu" : "com";
  return new URL(`https://sts.${region}.amazonaws.${domain}`);
}
