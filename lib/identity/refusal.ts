import { attempt, CursorIdError, type ErrorKind } from "../system/errors.ts";
import { parseJsonObject } from "../system/json.ts";
import { retryAdviceOf } from "../system/retry.ts";
import type { SocketReply } from "./socket_request.ts";

const WRONG_SOCKET = "check that this is Cursor's socket, and that cursor-id is up to date";
const SUB_CLAIM =
  "this agent may have no value for --sub-claim (a personal account has no team_id), or Cursor " +
  "does not offer that claim; cursor-id doctor shows what the agent has";
const AUDIENCE = "check --aud and --nonce; an Agent SDK deployment must list its audiences in " +
  "hosting.oidc.audiences";

const HINTS: Record<string, string> = {
  invalid_json: WRONG_SOCKET,
  invalid_aud: "--aud must be printable ASCII without spaces, at most 512 characters, " +
    "and in an Agent SDK deployment be listed in hosting.oidc.audiences",
  invalid_nonce: "--nonce must be at most 512 characters",
  invalid_sub_claim: SUB_CLAIM,
  not_found: WRONG_SOCKET,
  method_not_allowed: WRONG_SOCKET,
  body_too_large: "shorten --aud or --nonce: the request may be at most 4 KB",
  invalid_content_type: WRONG_SOCKET,
  rate_limited: "an agent may mint about 30 tokens a minute; --fresh, --no-cache and --nonce " +
    "mint on every call",
  saturated: "the socket takes 8 connections at once; make fewer calls in parallel",
  host_error: "the fault is in the agent's host; try again later",
  backend_unreachable: "the agent's host cannot reach Cursor; try again later",
};

/** What a reply other than 200 means, and whether to try again. */
export function refusalOf(reply: SocketReply, subClaim?: string): CursorIdError {
  const { status } = reply;
  const stated = attempt(() => parseJsonObject(reply.text).error);
  const code = typeof stated === "string" && /^[a-z_]{1,40}$/.test(stated) ? stated : undefined;
  const [kind, generalHint] = meaningOf(status, subClaim);
  return new CursorIdError(kind, `the socket answered ${status}${code ? ` ${code}` : ""}`, {
    code: code ?? `http_${status}`,
    hint: code && status !== 403 && Object.hasOwn(HINTS, code) ? HINTS[code] : generalHint,
    retry: retryAdviceOf(status, reply.retryAfter),
  });
}

function meaningOf(status: number, subClaim?: string): [ErrorKind, string] {
  if (retryAdviceOf(status)) return ["busy", "try again later, or raise --timeout"];
  if (status === 403) {
    return ["forbidden", "this agent is not allowed to do that; ask your Cursor team's admin"];
  }
  if (status === 400) return ["usage", subClaim ? SUB_CLAIM : AUDIENCE];
  return [status === 413 ? "usage" : "unreachable", WRONG_SOCKET];
}
