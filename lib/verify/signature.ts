import { compactVerify, decodeProtectedHeader, importJWK, type JWK } from "jose";
import { attempt } from "../system/errors.ts";
import { type JsonObject, parseJsonObject } from "../system/json.ts";
import { looksLikeJwt, MAX_TOKEN_BYTES } from "../system/jwt.ts";
import { decodeText, formatSize } from "../system/text.ts";
import type { KeyStore } from "./key_store.ts";
import { reject, type Rejection } from "./verdict.ts";

/** Claims that the issuer really made, and the key that shows it. */
export interface Signed {
  ok: true;
  claims: JsonObject;
  key: JWK;
}

export const TOO_LARGE: Rejection = reject(
  "malformed",
  `the input is larger than the limit of ${formatSize(MAX_TOKEN_BYTES)}`,
);

const NOT_A_JWT = reject(
  "malformed",
  "the input is not a JWT",
  "a token is three base64url parts joined by dots; was it cut short?",
);

const imported = new WeakMap<JWK, ReturnType<typeof importJWK>>();

/** Checks who signed a token. Until that has passed, nothing in it is quoted or believed. */
export async function checkSignature(token: string, keys: KeyStore): Promise<Signed | Rejection> {
  if (token.length > MAX_TOKEN_BYTES) return TOO_LARGE;
  const header = looksLikeJwt(token) ? attempt(() => decodeProtectedHeader(token)) : undefined;
  if (!header) return NOT_A_JWT;
  if (header.alg !== "RS256") return reject("algorithm_not_allowed", "the algorithm is not RS256");

  const candidates = typeof header.kid === "string" ? await keys.find(header.kid) : [];
  if (candidates.length === 0) {
    const hint = "the token may be from another issuer, such as the emulator; " +
      "compare --issuer with: cursor-id inspect";
    return reject("unknown_key", "the issuer has no RSA key with the token's kid", hint);
  }
  for (const key of candidates) {
    if (!imported.has(key)) imported.set(key, importJWK(key, "RS256"));
    let payload: Uint8Array;
    try {
      ({ payload } = await compactVerify(token, await imported.get(key)!, {
        algorithms: ["RS256"],
      }));
    } catch {
      continue;
    }
    const claims = attempt(() => parseJsonObject(decodeText(payload)));
    return claims ? { ok: true, claims, key } : NOT_A_JWT;
  }
  return reject(
    "bad_signature",
    "the signature does not match",
    "was the token cut short or edited?",
  );
}
