import type { Env } from "../../system/env.ts";
import { usageError } from "../../system/errors.ts";
import { secureUrl } from "../../system/url.ts";
import { parseScope } from "../parsers.ts";
import type { Settings, Target } from "../target.ts";

export const AZURE_AUDIENCE = "api://AzureADTokenExchange";

export interface AzureTarget extends Target {
  client: string;
  tenant: string;
  scope?: string;
}

export const SETTINGS: Settings = {
  about: "An Entra app with a federated credential.",
  keys: {
    client: { about: "The app's client id.", parse: parseAzureId, isRequired: true },
    tenant: { about: "The app's tenant id.", parse: parseAzureId, isRequired: true },
    scope: { about: "The scope to ask for when --scope is not given.", parse: parseScope },
  },
  defaultAudience: () => AZURE_AUDIENCE,
};

export function parseAzureId(typed: string): string {
  const id = typed.trim();
  if (/^\w[\w.-]*$/.test(id)) return id;
  throw usageError("not an id", "copy the id from the app's overview page");
}

export function entraEndpoint(env: Env, tenant: string): URL {
  const host = (env("AZURE_AUTHORITY_HOST") ?? "login.microsoftonline.com").trim().replace(
    /\/+$/,
    "",
  );
  // Some of Azure's SDKs take the host without a scheme.
  const authority = host.includes("://") ? host : `https://${host}`;
  return secureUrl(`${authority}/${tenant}/oauth2/v2.0/token`, "AZURE_AUTHORITY_HOST");
}
