import type { AgentSocket } from "../../identity/agent_socket.ts";
import { mint } from "../../identity/mint.ts";
import type { TokenRequest } from "../../identity/token_request.ts";
import { openKeys } from "../../service/keys.ts";
import { readCertificates } from "../../system/certificates.ts";
import { Deadline } from "../../system/deadline.ts";
import { formatDuration, SECOND } from "../../system/duration.ts";
import type { Env } from "../../system/env.ts";
import { CursorIdError } from "../../system/errors.ts";
import type { JsonObject } from "../../system/json.ts";
import { decodeJwt } from "../../system/jwt.ts";
import { retry } from "../../system/retry.ts";
import { shellCommand } from "../../system/text.ts";
import { KeyStore } from "../../verify/key_store.ts";
import { buildPolicy, checkClaims, DEFAULT_LEEWAY_MS, defaultIssuer } from "../../verify/policy.ts";
import { checkSignature } from "../../verify/signature.ts";
import type { Finding } from "../finding.ts";
import { finding } from "./findings.ts";

/** Who a trust policy has to match. */
export interface Identity {
  issuer: unknown;
  subject: unknown;
  team: unknown;
  agent: unknown;
  repositories: unknown;
  verified: boolean;
}

export interface IdentityOptions extends TokenRequest {
  env: Env;
  socket: AgentSocket;
  caFile?: string;
  /** For the mint, and again for the keys. */
  limitMs: number;
}

/** Mints one token, past the cache, and verifies it against freshly fetched keys. */
export async function checkIdentity(
  options: IdentityOptions,
): Promise<{ findings: Finding[]; identity?: Identity }> {
  const { socket } = options;
  let token: string;
  const askedAtMs = Date.now();
  const minting = mintInTurn(options);
  // Each takes a round trip or two, so the keys are fetched meanwhile.
  const keys = fetchKeys(options);
  keys.catch(() => {});
  try {
    token = await minting;
  } catch (error) {
    if (!(error instanceof CursorIdError)) throw error;
    return { findings: [mintFinding(error, options)] };
  }
  const claims = decodeJwt(token)?.claims ?? {};
  const findings = checkClock(Number(claims.iat) * SECOND, { askedAtMs, path: socket.path });
  const tokenFindings = await checkToken(token, { ...options, claims, keys });
  const identity = {
    issuer: claims.iss,
    subject: claims.sub,
    team: claims.team_id ?? null,
    agent: claims.cloud_agent_id ?? null,
    repositories: claims.repo_urls ?? null,
    verified: tokenFindings.length === 0,
  };
  return { findings: [...findings, ...tokenFindings], identity };
}

async function fetchKeys({ env, caFile, limitMs }: IdentityOptions): Promise<KeyStore> {
  const certificates = caFile && readCertificates(caFile);
  const keys = openKeys(defaultIssuer(env), { certificates, timeoutMs: limitMs });
  await keys.refreshIfDue();
  return keys;
}

/** Waits out the rate limit, which an earlier `doctor` may have reached. Other trouble is reported. */
async function mintInTurn({ socket, aud, subClaim, limitMs }: IdentityOptions): Promise<string> {
  const deadline = new Deadline(limitMs);
  const { value } = await retry(
    () => mint(socket, { aud, subClaim, limitMs: deadline.remainingMs }),
    deadline,
    { mayRepeat: ({ code }) => code === "rate_limited" },
  );
  return value.token;
}

function mintFinding(
  error: CursorIdError,
  { socket: { path }, aud, subClaim }: IdentityOptions,
): Finding {
  const message = `${error.message}; ${error.hint}`;
  const again = shellCommand(
    "cursor-id",
    "issue",
    "--verbose",
    "--aud",
    aud,
    ...subClaim ? ["--sub-claim", subClaim] : [],
  );
  switch (error.code) {
    case "socket_absent":
    case "socket_refused":
    case "not_a_socket":
    case "connection_failed":
      return finding("socket-unreachable", {
        path,
        message,
        fix: "cursor-id emulate -- cursor-id doctor",
      });
    case "socket_permission":
      return finding("socket-unreachable", {
        path,
        message,
        fix: `${shellCommand("ls", "-l", path)}  # shows its owner`,
      });
    case "timeout":
    case "cut_off":
      return finding("socket-unreachable", { path, message, fix: `${again} >/dev/null` });
    default:
      return finding(error.code === "bad_reply" ? "token-invalid" : "mint-refused", {
        path,
        message,
        fix: `${again} >/dev/null`,
      });
  }
}

function checkClock(
  issuedAtMs: number,
  { askedAtMs, path }: { askedAtMs: number; path: string },
): Finding[] {
  const [ahead, behind] = [askedAtMs - issuedAtMs, issuedAtMs - Date.now()];
  if (Math.max(ahead, behind) <= DEFAULT_LEEWAY_MS) return [];
  const offset = `${formatDuration(Math.max(ahead, behind))} ${ahead > 0 ? "ahead of" : "behind"}`;
  const message = `this machine's clock is ${offset} the issuer's, so tools here misjudge expiry`;
  return [finding("clock-skew", { path, message, fix: "sudo timedatectl set-ntp true" })];
}

async function checkToken(
  token: string,
  options: IdentityOptions & { claims: JsonObject; keys: Promise<KeyStore> },
): Promise<Finding[]> {
  const { env, aud, claims, keys } = options;
  const issuer = defaultIssuer(env);
  const invalid = (reason: string) => [finding("token-invalid", {
    path: issuer,
    message: `a new token does not verify against this issuer: ${reason}`,
    fix: claims.iss === issuer
      ? `${shellCommand("cursor-id", "issue", "--aud", aud)} | cursor-id inspect`
      : `export CURSOR_ID_ISSUER=${shellCommand(String(claims.iss))}  # if you trust it`,
  })];

  // Judged at the moment of issue, so that a wrong clock is reported once, as what it is.
  const policy = buildPolicy([{ aud: [aud], anyOwner: true }], env);
  const failures = checkClaims(policy, claims, Number(claims.iat) * SECOND);
  if (failures.length > 0) return invalid(failures.map(({ message }) => message).join("; "));
  try {
    const signed = await checkSignature(token, await keys);
    return signed.ok ? [] : invalid(signed.failures.map(({ message }) => message).join("; "));
  } catch (error) {
    if (!(error instanceof CursorIdError)) throw error;
    return [finding("keys-unreachable", {
      path: issuer,
      message: `${error.message}. Minting works, but verify will not work on this machine`,
      fix: `${
        shellCommand("curl", "-sS", `${issuer}/.well-known/openid-configuration`)
      }  # shows why`,
    })];
  }
}
