import type { Env } from "../../system/env.ts";
import { type CursorIdError, usageError } from "../../system/errors.ts";
import { secureUrl } from "../../system/url.ts";
import type { Parser, Settings, Target } from "../target.ts";

export const AWS_AUDIENCE = "sts.amazonaws.com";

export interface AwsTarget extends Target {
  role: string;
  region?: string;
  /** The rest is not in the file: it comes from flags, or from the profile that exec selects. */
  sessionName?: string;
  durationSeconds?: number;
  endpoint?: string;
  isFips?: boolean;
}

export const SETTINGS: Settings = {
  about: "An IAM role. It becomes an AWS profile with the target's name.",
  keys: {
    role: {
      about: "The role's ARN.",
      parse: parseRoleArn,
      isRequired: true,
      pattern: /^arn:.*:role\//,
    },
    region: {
      about: "The profile's region, which is also where STS is called.",
      parse: parseRegion,
    },
  },
  defaultAudience: () => AWS_AUDIENCE,
};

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

function parseRegion(typed: string): string {
  const region = typed.trim().toLowerCase();
  if (/^[a-z0-9-]+$/.test(region)) return region;
  throw usageError("the region is not a name like eu-west-1");
}

export function fromVariable(env: Env, name: string, parse: Parser): string | undefined {
  const value = env(name);
  try {
    return value && parse(value);
  } catch (error) {
    const { message, hint } = error as CursorIdError;
    throw usageError(`${name}: ${message}`, hint);
  }
}

/** Only the commercial partition has a global endpoint. */
const REGION_OF_PARTITION = new Map([
  ["aws-cn", "cn-north-1"],
  ["aws-us-gov", "us-gov-west-1"],
  ["aws-eusc", "eusc-de-east-1"],
]);

export interface AwsService {
  /** As in AWS_ENDPOINT_URL_<id>. */
  id: string;
  /** What stands before the region in its host's name. */
  host: string;
}

export function stsEndpoint(env: Env, target: AwsTarget): URL {
  return awsEndpoint(env, target, { id: "STS", host: "sts" });
}

export function regionOf(env: Env, target: AwsTarget): string | undefined {
  const typed = target.region ?? env("AWS_REGION") ?? env("AWS_DEFAULT_REGION");
  const region = typed && parseRegion(typed);
  return region === "aws-global" ? undefined : region;
}

export function awsEndpoint(env: Env, target: AwsTarget, { id, host }: AwsService): URL {
  const isSet = (name: string) => env(name)?.toLowerCase() === "true";
  if (!isSet("AWS_IGNORE_CONFIGURED_ENDPOINT_URLS")) {
    for (const variable of [`AWS_ENDPOINT_URL_${id}`, "AWS_ENDPOINT_URL"]) {
      const address = env(variable);
      if (address) return secureUrl(address, variable);
    }
    if (target.endpoint) return secureUrl(target.endpoint, "the profile's endpoint_url");
  }

  const isFips = target.isFips || isSet("AWS_USE_FIPS_ENDPOINT");
  const [, partition = ""] = target.role.split(":");
  const region = regionOf(env, target) ?? REGION_OF_PARTITION.get(partition) ??
    (isFips ? "us-east-1" : undefined);
  if (!region) return new URL(`https://${host}.amazonaws.com`);
  const domain = region.startsWith("cn-") ? "com.cn" : region.startsWith("eusc-") ? "eu" : "com";
  // In GovCloud, the ordinary endpoints of these two are their FIPS ones.
  const isFipsAlready = region.startsWith("us-gov-") && ["sts", "ssm"].includes(host);
  const service = isFips && !isFipsAlready ? `${host}-fips` : host;
  return new URL(`https://${service}.${region}.amazonaws.${domain}`);
}
