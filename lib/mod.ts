/**
 * Get and verify Cursor cloud agent tokens from a Deno program. See `examples/library.ts`.
 * @module
 */
import * as v from "valibot";
import { findSocket } from "./identity/agent_socket.ts";
import { DEFAULT_TIMEOUT_MS, getToken } from "./identity/get_token.ts";
import type { Token } from "./identity/mint.ts";
import type { TokenRequest } from "./identity/token_request.ts";
import { usableCacheDir } from "./system/cache_dir.ts";
import { Deadline } from "./system/deadline.ts";
import { processEnv } from "./system/env.ts";
import { usageError } from "./system/errors.ts";
import type { KeySourceOptions } from "./verify/key_source.ts";
import { extractToken } from "./verify/pasted_token.ts";
import { buildPolicy, type PolicyLayer } from "./verify/policy.ts";
import type { Verdict } from "./verify/verdict.ts";
import { Verifier } from "./verify/verifier.ts";

export { CursorIdError, type ErrorKind } from "./system/errors.ts";
export { readPolicyFile } from "./verify/policy_file.ts";
export type { Rule } from "./verify/rule.ts";
export type { Failure } from "./verify/verdict.ts";
export type { Token, Verdict };

const text = v.pipe(v.string(), v.nonEmpty());
const maybeText = v.optional(text);
const texts = v.optional(v.array(text));
const toggle = v.optional(v.boolean());
const milliseconds = v.optional(v.pipe(v.number(), v.minValue(0), v.maxValue(2 ** 31 - 1)));
const rule = {
  team: texts,
  sub: texts,
  claims: v.optional(v.record(text, v.array(text))),
  repo: texts,
  exactRepos: toggle,
  anyOwner: toggle,
};

const issueSchema = v.strictObject({
  aud: text,
  nonce: maybeText,
  subClaim: maybeText,
  socket: maybeText,
  fresh: toggle,
  noCache: toggle,
  minTtlMs: milliseconds,
  timeoutMs: milliseconds,
});

const verifySchema = v.strictObject({
  ...rule,
  aud: texts,
  issuer: maybeText,
  nonce: maybeText,
  leewayMs: milliseconds,
  once: toggle,
  rules: v.optional(v.array(v.strictObject(rule))),
  jwks: maybeText,
  caFile: maybeText,
  timeoutMs: milliseconds,
});

export interface IssueOptions extends TokenRequest {
  /** Defaults to `CURSOR_AGENT_SOCKET`, then Cursor's usual path. */
  socket?: string;
  /** Mint even if a token is cached. */
  fresh?: boolean;
  /** Neither read nor write the cache. */
  noCache?: boolean;
  /** The life a cached token must have left. */
  minTtlMs?: number;
  timeoutMs?: number;
}

/** Gets a token as `cursor-id issue` does, through the same cache. Throws `CursorIdError`. */
export async function issueToken(options: IssueOptions): Promise<Token> {
  checkOptions(issueSchema, options);
  const socket = findSocket(processEnv, options.socket);
  const cacheDir = options.noCache ? undefined : usableCacheDir(processEnv);
  const deadline = new Deadline(options.timeoutMs ?? DEFAULT_TIMEOUT_MS);
  return (await getToken({ socket, cacheDir }, { ...options, deadline })).value;
}

export interface VerifyOptions extends PolicyLayer, KeySourceOptions {
  /** For getting the keys. */
  timeoutMs?: number;
}

/**
 * Makes a function that judges a token, or an `Authorization` header, as `cursor-id verify` does.
 * This throws if the policy has no audience or owner; the function throws if it cannot get keys.
 */
export function createVerifier(
  options: VerifyOptions,
): (token: string | null | undefined) => Promise<Verdict> {
  checkOptions(verifySchema, options);
  const policy = buildPolicy([options], processEnv);
  const verifier = new Verifier(policy, { ...options, env: processEnv });
  return (token) => verifier.verify(extractToken(token ?? ""));
}

/** Types stop neither a NaN nor a misspelt key, and either could switch a check off. */
function checkOptions(schema: v.GenericSchema, options: unknown): void {
  const [issue] = v.safeParse(schema, options).issues ?? [];
  if (issue) {
    throw usageError(
      `the option ${v.getDotPath(issue) ?? "object"} is unknown, missing or invalid`,
    );
  }
}
