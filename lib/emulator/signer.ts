import { exportJWK, generateKeyPair, SignJWT } from "jose";
import { MINUTE, SECOND } from "../system/duration.ts";
import type { JsonObject } from "../system/json.ts";

export interface Signer {
  jwks: { keys: JsonObject[] };
  sign(claims: JsonObject): Promise<string>;
}

/** Signs tokens as Cursor does, with a new key that lives only in this process. */
export async function createSigner(): Promise<Signer> {
  const { publicKey, privateKey } = await generateKeyPair("RS256");
  const kid = crypto.randomUUID();
  return {
    jwks: { keys: [{ ...await exportJWK(publicKey), kid, alg: "RS256", use: "sig" }] },
    sign: (claims) =>
      new SignJWT(claims).setProtectedHeader({ alg: "RS256", typ: "JWT", kid }).sign(privateKey),
  };
}

/** The claims that differ for each token: its times and its id. */
export function freshClaims(lifetimeMs = 5 * MINUTE) {
  const iat = Math.floor(Date.now() / SECOND);
  const exp = iat + Math.ceil(lifetimeMs / SECOND);
  return { iat, nbf: iat - 5, exp, jti: crypto.randomUUID() };
}
