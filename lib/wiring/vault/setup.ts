import { absolutePath } from "../../system/paths.ts";
import type { VaultTarget } from "../../targets/vault/settings.ts";
import { withoutBlock } from "../setup/block.ts";
import { conflict, type Machine, type NonEmpty, script, type Wiring } from "../setup/wiring.ts";

/** One token helper for every target, and the first target's address as the default. */
export function wire([first]: NonEmpty<VaultTarget>, machine: Machine): Wiring {
  const config = absolutePath(machine.env("VAULT_CONFIG_PATH") ?? `${machine.home}/.vault`);
  if (/^[ \t{]*"?token_helper\b/m.test(withoutBlock(machine.read(config)))) {
    throw conflict(`Vault already has a token_helper, in ${config}`);
  }
  const helper = script(`${machine.folder}/vault-token-helper`, machine.helper("vault"));
  const { address, namespace, ca_file } = first;
  const onlyWith = { name: "VAULT_ADDR", value: address };
  return {
    edits: [helper, {
      path: config,
      editor: "block",
      lines: [`token_helper = ${JSON.stringify(helper.path)}`],
    }],
    variables: [
      onlyWith,
      ...namespace ? [{ name: "VAULT_NAMESPACE", value: namespace, onlyWith }] : [],
      ...ca_file ? [{ name: "VAULT_CACERT", value: ca_file, onlyWith }] : [],
    ],
    rivals: ["VAULT_TOKEN", "VAULT_AGENT_ADDR"],
  };
}
