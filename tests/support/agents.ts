import { nodeSocket } from "./node_socket.ts";
import { startIssuer } from "../../lib/emulator/issuer.ts";
import { agentClaims } from "../../lib/emulator/agent.ts";

/** The emulator's issuer behind a socket whose agent can be swapped, as a cloud sees many. */
export async function manyAgents(box, tls = undefined) {
  const issuer = await startIssuer({ tls });
  box.defer(issuer.close);
  box.env.CURSOR_ID_ISSUER = issuer.url;
  let claims;
  await nodeSocket(box, async (response, { body: { aud } }) => {
    const iat = Math.floor(Date.now() / 1000);
    response.end(
      JSON.stringify({
        token: await issuer.sign({ ...claims, aud, iat, nbf: iat - 5, exp: iat + 300 }),
      }),
    );
  });
  /** Runs `script` as an agent with these claims. */
  return async function runAs(script, overrides = {}) {
    claims = agentClaims(overrides);
    const env = { CURSOR_ID_CACHE_DIR: box.path(`cache-${crypto.randomUUID()}`) };
    return await box.spawn(["sh", "-ec", script], { env }).done;
  };
}
