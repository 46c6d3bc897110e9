// Calling WebCrypto directly would be a little quicker, but signatures are worth leaving to jose.
import {
  compactVerify,
  decodeProtectedHeader,
  errors,
  importJWK,
  type JWK,
  type ProtectedHeaderParameters,
} from "jose";
import { attempt, CursorIdError } from "../system/errors.ts";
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

export const NOT_A_JWT: Rejection = reject(
  "malformed",
  "the input is not a JWT",
  "a token is three base64url parts joined by dots; is it cut short, or a mistyped file name?",
);

const imported = new WeakMap<JWK, CryptoKey | Uint8Array>();
const ONLY_RS256 = { algorithms: ["RS256"] };

let lastHeader: { encoded: string; decoded?: ProtectedHeaderParameters } | undefined;

/** An issuer's tokens all have the same header, and decoding it shows in a batch's rate. */
function headerOf(token: string): ProtectedHeaderParameters | undefined {
  const encoded = token.slice(0, token.indexOf("."));
  if (encoded !== lastHeader?.encoded) {
    lastHeader = { encoded, decoded: attempt(() => decodeProtectedHeader(token)) };
  }
  return lastHeader.decoded;
}

/** Checks who signed a token. Until that has passed, nothing in it is quoted or believed. */
export async function checkSignature(token: string, keys: KeyStore): Promise<Signed | Rejection> {
  if (token.length > MAX_TOKEN_BYTES) return TOO_LARGE;
  if (token === "") {
    return reject("malformed", "the input is empty", "did the command before fail?");
  }
  const header = looksLikeJwt(token) ? headerOf(token) : undefined;
  if (!header) return NOT_A_JWT;
  if (header.alg !== "RS256") return reject("algorithm_not_allowed", "the algorithm is not RS256");

  // The usual token waits for nothing but its signature: every other `await` shows in the rate.
  const { kid } = header;
  const candidates = typeof kid === "string" ? keys.findFresh(kid) ?? await keys.find(kid) : [];
  if (candidates.length === 0) {
    const hint = "the token may be from another issuer, such as the emulator; " +
      "cursor-id inspect shows whose it is";
    return reject("unknown_key", "the issuer has no RSA key with the token's kid", hint);
  }
  let unusable = 0;
  for (const key of candidates) {
    let payload: Uint8Array;
    try {
      if (!imported.has(key)) imported.set(key, await importJWK(key, "RS256"));
      ({ payload } = await compactVerify(token, imported.get(key)!, ONLY_RS256));
    } catch (error) {
      // jose blames a token with its own errors, and a key with any other.
      if (!(error instanceof errors.JOSEError)) unusable++;
      continue;
    }
    const claims = attempt(() => parseJsonObject(decodeText(payload)));
    return claims ? { ok: true, claims, key } : NOT_A_JWT;
  }
  if (unusable === candidates.length) {
    const hint = "check the key set: an RSA key needs n and e, and at least 2048 bits";
    throw new CursorIdError("unreachable", "the issuer's key with the token's kid is unusable", {
      hint,
    });
  }
  return reject(
    "bad_signature",
    "the signature does not match",
    "was the token cut short or edited?",
  );
}
