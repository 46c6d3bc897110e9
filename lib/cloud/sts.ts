import { XMLParser } from "fast-xml-parser";
import { attempt, CursorIdError, usageError } from "../system/errors.ts";
import { badReply, type HttpsReply, httpsRequest } from "../system/https.ts";
import { MAX_NESTING } from "../system/json.ts";
import { decodeJwt } from "../system/jwt.ts";
import { retryAfterMs } from "../system/retry.ts";
import { shellCommand } from "../system/text.ts";
import { AWS_AUDIENCE } from "./audiences.ts";

export interface AwsKeys {
  AccessKeyId: string;
  SecretAccessKey: string;
  SessionToken: string;
  /** RFC 3339. */
  Expiration: string;
}

export interface StsRequest {
  token: string;
  roleArn: string;
  sessionName: string;
  durationSeconds: number;
  certificates?: string;
  limitMs: number;
}

/** For these, AWS asks for a new token and another try. */
const BAD_TOKEN_CODES = ["ExpiredTokenException", "ExpiredToken", "InvalidIdentityToken"];
const BAD_TOKEN_ATTEMPTS = 3;
const TRANSIENT_CODES =
  /^(IDPCommunicationError|Throttling.*|RequestLimitExceeded|TooManyRequests.*)$/;

const HINTS = new Map([
  [
    "InvalidIdentityToken",
    "check that IAM has an OIDC provider for this issuer with this audience",
  ],
  ["IDPCommunicationError", "AWS could not get the issuer's keys; try again later"],
  ["RegionDisabledException", "activate STS in that region, or choose another with --region"],
  ["ValidationError", "check --role-arn, and that --duration is within the role's maximum"],
]);

/** Calls AssumeRoleWithWebIdentity, once. */
export async function assumeRole(endpoint: URL, request: StsRequest): Promise<AwsKeys> {
  const form = {
    Action: "AssumeRoleWithWebIdentity",
    Version: "2011-06-15",
    RoleArn: request.roleArn,
    RoleSessionName: request.sessionName,
    WebIdentityToken: request.token,
    DurationSeconds: String(request.durationSeconds),
  };
  const { limitMs, certificates } = request;
  const reply = await httpsRequest(endpoint, { form, limitMs, certificates });
  const parser = new XMLParser({ parseTagValue: false, maxNestedTags: MAX_NESTING });
  // STS sends no DTD, and one could only be there to blow up in memory.
  const document = reply.text.includes("<!DOCTYPE")
    ? undefined
    : attempt(() => parser.parse(reply.text));
  if (reply.status !== 200) throw refusalOf(reply, { ...document?.ErrorResponse?.Error }, request);

  const { AccessKeyId, SecretAccessKey, SessionToken, Expiration } =
    document?.AssumeRoleWithWebIdentityResponse?.AssumeRoleWithWebIdentityResult?.Credentials ?? {};
  const expiry = attempt(() => new Date(Expiration).toISOString().replace(/\.\d+Z/, "Z"));
  const keys = { AccessKeyId, SecretAccessKey, SessionToken, Expiration: expiry! };
  if (Object.values(keys).every((value) => value && typeof value === "string")) return keys;
  throw badReply(endpoint, usageError("holds no credentials"));
}

function refusalOf(
  { status, headers }: HttpsReply,
  stated: { Code?: unknown; Message?: unknown },
  request: StsRequest,
): CursorIdError {
  const code = typeof stated.Code === "string" ? stated.Code.slice(0, 64) : undefined;
  const detail = typeof stated.Message === "string" ? `: ${stated.Message.slice(0, 300)}` : "";
  const message = `STS answered ${code ?? status}${detail}`;
  const details = { code, hint: HINTS.get(code ?? "") };
  if (status === 429 || status >= 500 || TRANSIENT_CODES.test(code ?? "")) {
    const retry = { afterMs: retryAfterMs(headers.get("retry-after")) };
    return new CursorIdError("busy", message, {
      code,
      hint: details.hint ?? "try again later",
      retry,
    });
  }
  if (!code) {
    const hint = "check AWS_ENDPOINT_URL, and whether a proxy answered in its place";
    return new CursorIdError("unreachable", message, { hint });
  }
  if (BAD_TOKEN_CODES.includes(code)) {
    const retry = { attempts: BAD_TOKEN_ATTEMPTS };
    return new CursorIdError("forbidden", `${message} (${presented(request.token)})`, {
      ...details,
      retry,
    });
  }
  if (code === "AccessDenied" || code === "IDPRejectedClaim") {
    const hint = `check that the role exists; a trust policy that matches: ${
      trustCommand(request)
    }`;
    return new CursorIdError("forbidden", `${message} (${presented(request.token)})`, {
      code,
      hint,
    });
  }
  return new CursorIdError(status === 403 ? "forbidden" : "usage", message, details);
}

function presented(token: string): string {
  const { iss, aud, sub } = decodeJwt(token)!.claims;
  return `presented iss ${iss}, aud ${aud}, sub ${sub}`;
}

function trustCommand({ token, roleArn }: StsRequest): string {
  const { aud, sub } = decodeJwt(token)!.claims;
  const team = /^team_id:(.+)/.exec(String(sub))?.[1];
  return shellCommand(
    ...["cursor-id", "trust", "aws", "--account", roleArn.split(":")[4] || "ACCOUNT"],
    ...team ? ["--team", team] : ["--sub", String(sub)],
    ...aud === AWS_AUDIENCE ? [] : ["--aud", String(aud)],
  );
}
