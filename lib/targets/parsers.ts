// Values that several kinds of target have.
import { usageError } from "../system/errors.ts";
import { secureUrl } from "../system/url.ts";
import type { Parser } from "./target.ts";

const MAX_ADDRESS_LENGTH = 2048;

export const URL_PATTERN = /^https?:\/\//;

export function matching(pattern: RegExp, complaint: string, hint?: string): Parser {
  return (typed) => {
    if (pattern.test(typed.trim())) return typed.trim();
    throw usageError(complaint, hint);
  };
}

export const parseWord: Parser = matching(
  /^[!-~]{1,512}$/,
  "not printable ASCII without spaces, of at most 512 characters",
);

/** An OAuth scope, which is words with spaces between them. */
export const parseScope: Parser = matching(/^[ -~]{1,4096}$/, "not printable ASCII");

/** A server's address, to which paths are added. */
export function parseAddress(typed: string): string {
  if (typed.length > MAX_ADDRESS_LENGTH) {
    throw usageError(`the address is longer than the limit of ${MAX_ADDRESS_LENGTH} characters`);
  }
  const url = secureUrl(typed.trim(), "the address");
  if (/[?#]/.test(url.href)) throw usageError("the address must not have a query or a fragment");
  return url.href.replace(/\/+$/, "");
}
