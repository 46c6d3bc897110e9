import { absolutePath } from "../../system/paths.ts";
import { isFile } from "../../system/read.ts";
import type { VaultTarget } from "../../targets/vault/settings.ts";
import { withoutOwnLines } from "../setup/block.ts";
import {
  conflict,
  type EditedFile,
  type Machine,
  type NonEmpty,
  ownFile,
  script,
  type Variable,
  type Wiring,
} from "../setup/wiring.ts";

/**
 * One token helper for every target, and the first target's address as the default. Vault's usual
 * config file, ~/.vault, is also where people keep Ansible's password, so the helper is named in a
 * file of our own, unless VAULT_CONFIG_PATH already says which file is Vault's.
 */
export function wire([first]: NonEmpty<VaultTarget>, machine: Machine): Wiring {
  const named = namedConfig(machine);
  const theirs = named ?? usualConfig(machine);
  const text = isFile(theirs) ? withoutOwnLines(machine.read(theirs)) : "";
  if (/^[ \t{]*"?token_helper\b/m.test(text)) {
    throw conflict(`Vault already has a token_helper, in ${theirs}`);
  }
  // That is the only key of Vault's config.
  if (named && /^[ \t]*(?!#|\/\/)\S/m.test(text)) {
    throw conflict(`VAULT_CONFIG_PATH names ${named}, which holds more than comments`);
  }
  const helper = script(`${machine.folder}/vault-token-helper`, machine.helper("vault"));
  const line = `token_helper = ${JSON.stringify(helper.path)}`;
  const config = named
    ? { path: named, editor: "block", lines: [line] }
    : ownFile(ownConfig(machine), line);

  const { address, namespace, ca_file } = first;
  const onlyWith = { name: "VAULT_ADDR", value: address };
  const variables: Variable[] = [onlyWith, { name: "VAULT_CONFIG_PATH", value: config.path }];
  if (namespace) variables.push({ name: "VAULT_NAMESPACE", value: namespace, onlyWith });
  if (ca_file) variables.push({ name: "VAULT_CACERT", value: ca_file, onlyWith });
  return { edits: [helper, config], variables, rivals: ["VAULT_TOKEN", "VAULT_AGENT_ADDR"] };
}

/** 0.2.0 wrote in the usual file. */
export function editedFiles(machine: Machine): EditedFile[] {
  return [namedConfig(machine) ?? [], usualConfig(machine)].flat()
    .map((path) => ({ path, editor: "block" }));
}

function usualConfig({ home }: Machine): string {
  return `${home}/.vault`;
}

function ownConfig({ folder }: Machine): string {
  return `${folder}/vault.hcl`;
}

function namedConfig(machine: Machine): string | undefined {
  const named = machine.env("VAULT_CONFIG_PATH");
  return named && named !== ownConfig(machine) ? absolutePath(named) : undefined;
}
