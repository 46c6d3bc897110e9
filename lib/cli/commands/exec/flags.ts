import { usageError } from "../../../system/errors.ts";
import { AWS_AUDIENCE, parseRoleArn } from "../../../targets/aws/settings.ts";
import { AZURE_AUDIENCE, parseAzureId } from "../../../targets/azure/settings.ts";
import { parseGoogleProvider, parseServiceAccount } from "../../../targets/gcp/settings.ts";
import type { Target } from "../../../targets/target.ts";
import { type FlagValues, parsed, text } from "../../args/flags.ts";

/** These describe a target with no file. */
export const describingFlags = {
  aud: text("AUDIENCE", "Keep a token for this audience at CURSOR_ID_TOKEN_FILE"),
  "aws-role": parsed("ARN", "Let AWS tools assume this role", parseRoleArn),
  "gcp-provider": parsed(
    "NAME",
    "Let Google's tools use this workload identity provider",
    (typed) => parseGoogleProvider(typed).audience,
  ),
  "gcp-service-account": parsed(
    "EMAIL",
    "And impersonate this service account",
    parseServiceAccount,
  ),
  "azure-client": parsed("ID", "Give Azure's tools this app as a managed identity", parseAzureId),
  "azure-tenant": parsed("ID", "The app's tenant", parseAzureId),
};

export function targetsOfFlags(flags: FlagValues<typeof describingFlags>): Target[] {
  const { aud, "aws-role": role, "azure-client": client, "azure-tenant": tenant } = flags;
  const { "gcp-provider": provider, "gcp-service-account": service_account } = flags;
  if (!client !== !tenant) throw usageError("--azure-client and --azure-tenant go together");
  if (service_account && !provider) throw usageError("--gcp-service-account needs --gcp-provider");

  const targets: Target[] = [];
  const add = (type: string, aud: string, keys = {}) =>
    targets.push({ name: `the ${type} flags`, type, aud, isFromFlags: true, ...keys });
  if (aud) add("oidc", aud, { name: "the flag --aud" });
  if (role) add("aws", AWS_AUDIENCE, { role });
  if (provider) add("gcp", provider, { provider, service_account });
  if (client) add("azure", AZURE_AUDIENCE, { client, tenant });
  return targets;
}
