import { usageError } from "../system/errors.ts";

/** What to put in a token. Cursor fills in everything else. */
export interface TokenRequest {
  /** Who the token is for. */
  aud: string;
  /** Copied into the token, which is then never cached. */
  nonce?: string;
  /** Makes `sub` `<claim>:<value>`, such as `team_id:123`. */
  subClaim?: string;
}

/** A token and its `exp`, in Unix seconds on the issuer's clock. */
export interface Token {
  token: string;
  expiresAt: number;
}

/** Checks a request against Cursor's limits, so that a bad one costs no mint. */
export function checkTokenRequest({ aud, nonce, subClaim }: TokenRequest): void {
  if (!/^[!-~]+$/.test(aud)) {
    throw usageError(
      "--aud must be printable ASCII without spaces",
      "look for a stray space, a curly quote or a Windows line ending in the script",
    );
  }
  checkLength("--aud", aud, 512);
  checkLength("--nonce", nonce, 512);
  checkLength("--sub-claim", subClaim, 64);
}

function checkLength(flag: string, value: string | undefined, limit: number): void {
  if (value === "") throw usageError(`${flag} is empty`);
  if (value && value.length > limit && [...value].length > limit) {
    throw usageError(`${flag} is longer than Cursor's limit of ${limit} characters`);
  }
}
