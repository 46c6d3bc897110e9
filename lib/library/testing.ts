/**
 * Tokens like Cursor's for a service's unit tests, with no socket and no network.
 * @module
 */
import { agentClaims } from "../emulator/agent.ts";
import { createSigner, freshClaims } from "../emulator/signer.ts";
import { usageError } from "../system/errors.ts";
import { CURSOR_ISSUER } from "../verify/policy.ts";

export interface TestIssuer {
  /** The `iss` of its tokens, which is Cursor's. */
  issuer: string;
  /** Its public key. Only a verifier that is given this as `jwks` accepts its tokens. */
  jwks: { keys: object[] };
  /**
   * Signs a five-minute token for an agent of user 42 in team 123. Each claim given replaces that
   * agent's own, and `undefined` removes one.
   */
  sign(claims: { aud: string; [claim: string]: unknown }): Promise<string>;
}

/** Makes an issuer with a new key. */
export async function createTestIssuer(): Promise<TestIssuer> {
  const { jwks, sign } = await createSigner();
  const { cloud_agent_id } = agentClaims();
  return {
    issuer: CURSOR_ISSUER,
    jwks,
    async sign(claims) {
      if (!claims?.aud) throw usageError("a token needs an audience", 'sign({ aud: "AUDIENCE" })');
      const agent = agentClaims({ cloud_agent_id, ...claims });
      return await sign({ iss: CURSOR_ISSUER, ...freshClaims(), ...agent });
    },
  };
}
