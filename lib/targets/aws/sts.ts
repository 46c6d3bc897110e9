import { XMLParser } from "fast-xml-parser";
import type { Expiring } from "../../system/cache.ts";
import { formatTime, now } from "../../system/clock.ts";
import { SECOND } from "../../system/duration.ts";
import { attempt, CursorIdError } from "../../system/errors.ts";
import { httpRequest } from "../../system/http_client.ts";
import { type HttpReply, unusableReply } from "../../system/http_request.ts";
import { MAX_NESTING } from "../../system/json.ts";
import { decodeJwt } from "../../system/jwt.ts";
import { shellCommand } from "../../system/text.ts";
import type { TargetRequest } from "../target.ts";
import { adviseTeamFirst, exchange, type Presentation } from "../token_exchange.ts";
import { AWS_AUDIENCE, type AwsTarget, stsEndpoint } from "./settings.ts";

export interface AwsKeys {
  AccessKeyId: string;
  SecretAccessKey: string;
  SessionToken: string;
  /** RFC 3339. */
  Expiration: string;
}

const DEFAULT_DURATION_SECONDS = 3600;

/** For these, AWS asks for a new token and another try. */
const BAD_TOKEN_CODES = ["ExpiredTokenException", "ExpiredToken", "InvalidIdentityToken"];
const BAD_TOKEN_ATTEMPTS = 3;
/** STS's own, and those that AWS's SDKs retry for every service. */
export const TRANSIENT_CODES =
  /^IDPCommunicationError|Throttl|^Request(Timeout|LimitExceeded)|^TooMany|^PriorRequest|^SlowDown/;

const HINTS = new Map([
  [
    "InvalidIdentityToken",
    "check that IAM has an OIDC provider for this issuer with this audience",
  ],
  ["IDPCommunicationError", "AWS could not get the issuer's keys; try again later"],
  [
    "RegionDisabledException",
    "activate STS in that region, or choose another with --region or the key region",
  ],
  ["ValidationError", "check --role-arn, and that --duration is within the role's maximum"],
]);

/** A role's keys from STS, uncached. */
export function obtainKeys(target: AwsTarget, request: TargetRequest): Promise<Expiring<AwsKeys>> {
  const endpoint = stsEndpoint(request.env, target);
  const bundle = endpoint.protocol === "https:" ? request.env("AWS_CA_BUNDLE") : undefined;
  const withDefaults = { ca_file: bundle, ...target };
  withDefaults.durationSeconds ??= DEFAULT_DURATION_SECONDS;
  return exchange(withDefaults, request, async (presentation) => {
    const obtainedAt = now();
    const keys = await assumeRole(endpoint, withDefaults, presentation);
    const statedMs = Date.parse(keys.Expiration) - presentation.realNowMs;
    const lifetimeMs = Math.min(withDefaults.durationSeconds! * SECOND, statedMs);
    return { value: keys, obtainedAt, lifetimeMs };
  });
}

/** The agent's id, so that CloudTrail shows which run did what. */
function defaultSessionName(token: string): string {
  const id = decodeJwt(token)?.claims.cloud_agent_id ?? "cursor-agent";
  return String(id).replace(/[^\w+=,.@-]/g, "-").slice(0, 64).padEnd(2, "-");
}

async function assumeRole(
  endpoint: URL,
  target: AwsTarget,
  { token, connection }: Presentation,
): Promise<AwsKeys> {
  const form = {
    Action: "AssumeRoleWithWebIdentity",
    Version: "2011-06-15",
    RoleArn: target.role,
    RoleSessionName: target.sessionName ?? defaultSessionName(token),
    WebIdentityToken: token,
    DurationSeconds: String(target.durationSeconds),
  };
  const reply = await httpRequest(endpoint, { ...connection, form });
  const parser = new XMLParser({ parseTagValue: false, maxNestedTags: MAX_NESTING });
  // STS sends no DTD, and one could only be there to blow up in memory.
  const document = reply.text.includes("<!DOCTYPE")
    ? undefined
    : attempt(() => parser.parse(reply.text));
  if (reply.status !== 200) {
    throw stsRefusal(reply, { ...document?.ErrorResponse?.Error }, deniedHint(target, token));
  }

  const { AccessKeyId, SecretAccessKey, SessionToken, Expiration } =
    document?.AssumeRoleWithWebIdentityResponse?.AssumeRoleWithWebIdentityResult?.Credentials ?? {};
  const expiry = attempt(() => formatTime(Date.parse(Expiration)));
  const keys = { AccessKeyId, SecretAccessKey, SessionToken, Expiration: expiry! };
  if (Object.values(keys).every((value) => value && typeof value === "string")) return keys;
  throw unusableReply(endpoint, "holds no credentials");
}

function stsRefusal(
  { status, retry }: HttpReply,
  stated: { Code?: unknown; Message?: unknown },
  hintIfDenied: string,
): CursorIdError {
  const code = typeof stated.Code === "string" ? stated.Code.slice(0, 64) : undefined;
  const detail = typeof stated.Message === "string" ? `: ${stated.Message.slice(0, 300)}` : "";
  const message = `STS answered ${code ?? status}${detail}`;
  const details = { code, hint: HINTS.get(code ?? "") };
  if (retry || TRANSIENT_CODES.test(code ?? "")) {
    const hint = details.hint ?? "try again later";
    return new CursorIdError("busy", message, { code, hint, retry: retry ?? {} });
  }
  if (!code) {
    const hint = "check AWS_ENDPOINT_URL, and whether a proxy answered in its place";
    return new CursorIdError("unreachable", message, { hint });
  }
  if (BAD_TOKEN_CODES.includes(code)) {
    const retry = { attempts: BAD_TOKEN_ATTEMPTS };
    return new CursorIdError("forbidden", message, { ...details, retry });
  }
  if (code === "AccessDenied" || code === "IDPRejectedClaim") {
    return new CursorIdError("forbidden", message, { code, hint: hintIfDenied });
  }
  return new CursorIdError(status === 403 ? "forbidden" : "usage", message, details);
}

function deniedHint(target: AwsTarget, token: string): string {
  const { aud, sub } = decodeJwt(token)!.claims;
  const team = /^team_id:(.+)/.exec(String(sub))?.[1];
  const [, partition = "", , , account] = target.role.split(":");
  const trust = shellCommand(
    ...["cursor-id", "trust", "aws", "--account", account || "ACCOUNT"],
    ...partition.startsWith("aws-") ? ["--partition", partition] : [],
    ...team ? ["--team", team] : ["--sub", String(sub)],
    ...aud === AWS_AUDIENCE ? [] : ["--aud", String(aud)],
  );
  const next = `check that the role exists; a trust policy that matches: ${trust}`;
  return adviseTeamFirst(target, token, next);
}
