import { toByteText } from "../../system/byte_text.ts";
import type { EnvChanges } from "../../system/env.ts";
import { attempt } from "../../system/errors.ts";
import type { ExecSession } from "../exec/session.ts";
import { scriptText } from "../hooks.ts";
import { setupFolder } from "../targets_file/saved.ts";
import type { VaultTarget } from "../../targets/vault/settings.ts";

/** A token helper and not VAULT_TOKEN, which could not be renewed. */
export async function prepare(target: VaultTarget, session: ExecSession): Promise<EnvChanges> {
  const { env, folder } = session;
  await session.mintFor(target);
  const script = toByteText(scriptText(session.helper("vault", target)));
  const helper = session.keepProgram("vault-token-helper", script);
  const config = toByteText(`token_helper = ${JSON.stringify(helper)}\n`);
  const theirCa = env("VAULT_CACERT");
  // It would replace the system's CAs, which this server may need.
  const isAnotherTargets = theirCa?.startsWith(`${attempt(() => setupFolder(env))}/`);
  return {
    VAULT_CONFIG_PATH: folder.keep("vault.hcl", config),
    VAULT_ADDR: target.address,
    VAULT_NAMESPACE: target.namespace,
    VAULT_CACERT: target.ca_file ?? (isAnotherTargets ? undefined : theirCa),
    VAULT_TOKEN: undefined,
    VAULT_AGENT_ADDR: undefined,
  };
}
