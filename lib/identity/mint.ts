import type { Expiring } from "../system/cache.ts";
import { SECOND } from "../system/duration.ts";
import { attempt } from "../system/errors.ts";
import { parseJsonObject } from "../system/json.ts";
import { decodeJwt } from "../system/jwt.ts";
import type { AgentSocket } from "./agent_socket.ts";
import { refusalOf } from "./refusal.ts";
import { badReply, cutOff, socketRequest } from "./socket_request.ts";
import type { Token, TokenRequest } from "./token_request.ts";

/** Asks the socket for a token, once. */
export async function mint(
  socket: AgentSocket,
  { aud, nonce, subClaim, limitMs }: TokenRequest & { limitMs: number },
): Promise<Expiring<Token>> {
  const obtainedAt = socket.runtime.now();
  const json = JSON.stringify({ aud, nonce, sub_claim: subClaim });
  const reply = await socketRequest(socket, { path: "/v1/tokens/oidc", json, limitMs });
  if (reply.status !== 200) throw refusalOf(reply, subClaim);

  const body = attempt(() => parseJsonObject(reply.text));
  if (!body) {
    // A reply framed only by the connection's end can be cut off without HTTP noticing.
    throw /^\s*(\{[^}]*)?$/.test(reply.text)
      ? cutOff("the reply was cut off")
      : badReply("is not a JSON object");
  }
  const token = typeof body.token === "string" ? body.token : "";
  const claims = decodeJwt(token)?.claims;
  if (!claims) throw badReply("holds no JWT");
  if (![claims.aud].flat().includes(aud)) throw badReply("holds a token for another audience");
  if (nonce && claims.nonce !== nonce) throw badReply("holds a token without the nonce");
  const { iat, exp } = claims;
  if (typeof iat !== "number" || typeof exp !== "number") {
    throw badReply("holds a token without iat and exp");
  }
  return { value: { token, expiresAt: exp }, obtainedAt, lifetimeMs: (exp - iat) * SECOND };
}
