import type { Token } from "../../identity/token_request.ts";
import type { Expiring } from "../../system/cache.ts";
import { isObject } from "../../system/json.ts";
import type { TargetRequest } from "../target.ts";
import { ask, issuedToken } from "../token_endpoint.ts";
import { exchange } from "../token_exchange.ts";
import { DEFAULT_MOUNT, type VaultTarget } from "./settings.ts";

/** Logs in with Vault's JWT method. */
export function obtainToken(target: VaultTarget, request: TargetRequest): Promise<Expiring<Token>> {
  const { address, role, mount = DEFAULT_MOUNT, namespace } = target;
  return exchange(target, request, async ({ token, realNowMs, connection }) => {
    const reply = await ask(new URL(`${address}/v1/auth/${mount}/login`), {
      ...connection,
      server: "Vault",
      hint: `check that the role ${role} is at the mount ${mount}, and compare it with: ` +
        "cursor-id trust vault",
      headers: namespace ? { "X-Vault-Namespace": namespace } : undefined,
      json: { role, jwt: token },
    });
    const auth = isObject(reply.body.auth) ? reply.body.auth : {};
    // A duration of 0 means that it never expires.
    const seconds = auth.lease_duration || Infinity;
    const issued = issuedToken(reply, { token: auth.client_token, seconds, realNowMs });
    // A token with a limited number of uses cannot be shared through the cache.
    return auth.num_uses ? { ...issued, lifetimeMs: 0 } : issued;
  });
}
