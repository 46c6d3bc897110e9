// An issuer that tests control: they sign any claims, change its keys and take it down.
import { exportJWK, generateKeyPair, SignJWT } from "jose";

const keys = new Map();

/** The same key for the same name, since making one is slow. */
export function signingKey(name, { kid = name, alg = "RS256" } = {}) {
  if (!keys.has(name)) {
    keys.set(
      name,
      generateKeyPair(alg).then(async ({ privateKey, publicKey }) => ({
        privateKey,
        header: { alg, typ: "JWT", kid },
        jwk: { ...await exportJWK(publicKey), kid },
      })),
    );
  }
  return keys.get(name);
}

export const nowSeconds = () => Math.floor(Date.now() / 1000);

export async function testIssuer(box, tls = undefined) {
  const key = await signingKey("first");
  const issuer = {
    keys: [key.jwk],
    keyFetches: 0,
    /** Set to answer every request in some other way. */
    override: undefined,
    sign(claims = {}, { privateKey, header } = key) {
      const iat = nowSeconds();
      return new SignJWT({
        iss: issuer.url,
        aud: "api",
        sub: "user:42",
        team_id: "123",
        cloud_agent_id: "bc-1",
        repo_urls: ["github.com/acme/shop"],
        repo_count: 1,
        jti: crypto.randomUUID(),
        iat,
        nbf: iat - 5,
        exp: iat + 300,
        ...claims,
      }).setProtectedHeader(header).sign(privateKey);
    },
  };
  issuer.url = box.env.CURSOR_ID_ISSUER = box.serve(async (request) => {
    const overridden = await issuer.override?.(request);
    if (overridden) return overridden;
    if (!request.url.endsWith("/keys")) {
      return Response.json({ issuer: issuer.url, jwks_uri: `${issuer.url}/keys` });
    }
    issuer.keyFetches++;
    return Response.json({ keys: issuer.keys });
  }, tls);
  return issuer;
}
