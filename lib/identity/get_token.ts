import type { Expiring } from "../system/cache.ts";
import type { Deadline } from "../system/deadline.ts";
import { MINUTE } from "../system/duration.ts";
import { retry } from "../system/retry.ts";
import type { AgentSocket } from "./agent_socket.ts";
import { type Agent, cachedCredential, type CredentialRecipe } from "./cached_credential.ts";
import { mint } from "./mint.ts";
import { checkTokenRequest, type Token, type TokenRequest } from "./token_request.ts";

export const DEFAULT_TIMEOUT_MS = MINUTE;
const DEFAULT_MIN_TTL_MS = MINUTE;

export interface GetTokenOptions extends TokenRequest {
  deadline: Deadline;
  fresh?: boolean;
  /** The life a cached token must have left. Giving it also rules out falling back to less. */
  minTtlMs?: number | "half";
}

/** A token from the cache, or else from the socket. */
export function getToken(agent: Agent, options: GetTokenOptions): Promise<Expiring<Token>> {
  return cachedCredential(agent, tokenRecipe(agent.socket, options));
}

/** How a token is minted, and how long a cached one will do. */
export function tokenRecipe(
  socket: AgentSocket,
  options: GetTokenOptions,
): CredentialRecipe<Token> {
  const { aud, nonce, subClaim, minTtlMs, fresh, deadline } = options;
  checkTokenRequest(options);
  return {
    key: nonce ? undefined : ["token", aud, subClaim],
    minRemainingMs: (lifetimeMs) =>
      minTtlMs === "half" ? lifetimeMs / 2 : minTtlMs ?? DEFAULT_MIN_TTL_MS,
    isStrict: minTtlMs !== undefined,
    fresh,
    deadline,
    obtain: (deadline) =>
      retry((limitMs) => {
        deadline.report(`asking ${socket.path} for a token`);
        return mint(socket, { aud, nonce, subClaim, limitMs });
      }, deadline),
  };
}
