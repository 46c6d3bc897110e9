// What a secret manager has to provide, and how its refusals are worded.
import type { Env } from "../system/env.ts";
import { attempt, CursorIdError, usageError } from "../system/errors.ts";
import { bytesOf, decodeText } from "../system/text.ts";
import type { Target, TargetRequest } from "./target.ts";

export interface SecretStore<Credential = unknown> {
  /** Checks a secret's name in the targets file, and returns it in its usual form. */
  parseName(typed: string, target: Target): string;
  /** The scope that a credential for this secret needs, where secrets differ in that. */
  scopeOf?(name: string): string;
  /** Called once for all the secrets of a target. Without it, the credential is the target's token. */
  signIn?(target: Target, request: TargetRequest): Promise<Credential>;
  /** Makes one attempt. */
  read(name: string, access: StoreAccess<Credential>): Promise<string>;
}

export interface StoreAccess<Credential, T extends Target = Target> {
  target: T;
  env: Env;
  credential: Credential;
  connection: { limitMs: number; certificates?: string };
}

/** A refusal whose hint says what to grant. Some stores will not say that a secret is missing. */
export function refusedRead(message: string, permission: string): CursorIdError {
  const hint = `check the secret's name, and grant ${permission}`;
  return new CursorIdError("forbidden", message, { hint });
}

export function missingSecret(message: string, permission: string): CursorIdError {
  return usageError(message, `check the secret's name; reading it also takes ${permission}`);
}

export function textOfBase64(encoded: string): string {
  const text = attempt(() => decodeText(bytesOf(atob(encoded))));
  if (text !== undefined) return text;
  throw usageError("the secret is not UTF-8 text", "store it in base64, and decode it where used");
}
