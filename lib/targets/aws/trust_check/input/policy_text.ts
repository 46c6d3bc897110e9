import { attempt, usageError } from "../../../../system/errors.ts";
import { isObject } from "../../../../system/json.ts";
import { reading } from "../../../../system/read.ts";
import { KIB } from "../../../../system/text.ts";
import { type Role, type Statement, statementsOf } from "../policy.ts";
import { parseJson } from "./json.ts";

/** What IAM's API takes, white space included. */
export const MAX_POLICY_LENGTH = 128 * KIB;

export interface RoleList {
  roles: Role[];
  /** Why the input may leave roles out, and how to get them all. */
  gap?: { cause: string; remedy: string };
}

export function roleWith(name: string, policy: unknown): Role {
  return { name, statements: reading(`has a role ${name} whose policy`, () => policyOf(policy)) };
}

/** Reads a policy as an object or as text. The API percent-encodes it, and most SDKs leave it so. */
export function policyOf(stated: unknown): Statement[] {
  const document = typeof stated === "string" ? parseJson(decoded(stated)) : stated;
  if (!isObject(document)) throw usageError("is not a JSON object");
  if (JSON.stringify(document).length > MAX_POLICY_LENGTH) {
    throw usageError(`is longer than IAM's limit of ${MAX_POLICY_LENGTH} characters`);
  }
  return statementsOf(document);
}

function decoded(text: string): string {
  return text.trimStart().startsWith("{") ? text : attempt(() => decodeURIComponent(text)) ?? text;
}
