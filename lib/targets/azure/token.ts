import type { Token } from "../../identity/token_request.ts";
import type { Expiring } from "../../system/cache.ts";
import { usageError } from "../../system/errors.ts";
import type { TargetRequest } from "../target.ts";
import { ask, oauthToken } from "../token_endpoint.ts";
import { adviseTeamFirst, exchange } from "../token_exchange.ts";
import { type AzureTarget, entraEndpoint } from "./settings.ts";

const RESOURCE_MANAGER = "https://management.azure.com";

/** An access token to one resource. */
export function obtainToken(target: AzureTarget, request: TargetRequest): Promise<Expiring<Token>> {
  const resource = request.scope ?? target.scope;
  if (!resource) {
    throw usageError(
      `an Entra token is for one resource, and none was named for ${target.name}`,
      `pass --scope ${RESOURCE_MANAGER}/.default, or give the target a "scope"`,
    );
  }
  const endpoint = entraEndpoint(request.env, target.tenant);
  return exchange(target, request, async ({ token, realNowMs, connection }) => {
    const next = "compare the app's federated credential with: cursor-id trust azure";
    const reply = await ask(endpoint, {
      ...connection,
      server: "Entra",
      hint: adviseTeamFirst(target, token, next),
      form: {
        grant_type: "client_credentials",
        client_id: target.client,
        scope: resource.endsWith("/.default") ? resource : `${resource}/.default`,
        client_assertion_type: "urn:ietf:params:oauth:client-assertion-type:jwt-bearer",
        client_assertion: token,
      },
    });
    return oauthToken(reply, realNowMs);
  });
}

export function check(target: AzureTarget, request: TargetRequest): Promise<unknown> {
  return obtainToken({ scope: RESOURCE_MANAGER, ...target }, request);
}
