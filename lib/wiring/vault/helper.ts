// Vault's token helper. Vault asks it for "the" token, and does not say for which server.
import { toByteText } from "../../system/byte_text.ts";
import { userHome } from "../../system/env.ts";
import { attempt, usageError } from "../../system/errors.ts";
import { MAX_TOKEN_BYTES } from "../../system/jwt.ts";
import { readFoundFile } from "../../system/read.ts";
import { shellCommand } from "../../system/text.ts";
import { changeFile } from "../../system/user_file.ts";
import { parseAddress } from "../../targets/parsers.ts";
import type { Target, TargetRequest } from "../../targets/target.ts";
import { replaceToken, targetToken } from "../../targets/token.ts";
import type { VaultTarget } from "../../targets/vault/settings.ts";
import { flagValues, vaultArguments } from "./caller.ts";

export interface TokenStore {
  get(): string | Promise<string>;
  /** An empty token erases. */
  store(token: string): unknown;
}

/**
 * The agent's token goes only to the `vault` command, and only for a target's address. Otherwise
 * the helper does what Vault does without one.
 */
export function vaultStore(targets: Target[], request: TargetRequest): TokenStore {
  const { env } = request;
  const args = vaultArguments();
  const [byVariable, ...byFlags] = [
    env("VAULT_AGENT_ADDR") ?? env("VAULT_ADDR"),
    ...flagValues(args ?? [], /^(agent-)?address$/).filter(Boolean),
  ].map((typed) => typed && (attempt(() => parseAddress(typed)) ?? typed));
  const address = byFlags.at(-1) ?? byVariable;
  const here = (targets as VaultTarget[])
    .filter((target) => target.type === "vault" && target.address === address);
  // To Vault, -ns wins over -namespace.
  const namespace = [/^namespace$/, /^ns$/].flatMap((name) => flagValues(args ?? [], name)).at(-1);
  const target = targetForNamespace(here, namespace ?? env("VAULT_NAMESPACE"));
  const usersOwn = () => fileStore(`${userHome(env)}/.vault-token`);
  if (!target) return usersOwn();
  if (!args) return storeForOtherCaller(target, usersOwn());
  // Vault ignores a flag that comes after an argument, so we cannot tell which it will call.
  if ([byVariable ?? address, ...byFlags].some((named) => named !== address)) {
    throw usageError(
      "vault was given two addresses, and the token could go to the wrong one",
      `in place of the flag, set VAULT_ADDR=${shellCommand(target.address)}`,
    );
  }
  return agentStore(target, request);
}

/** A token also works below its own namespace, so the nearest one above serves. Else the first. */
function targetForNamespace(targets: VaultTarget[], asked?: string): VaultTarget | undefined {
  const asPath = (namespace = "") => `/${namespace.trim()}/`.replace(/\/+/g, "/");
  const above = targets.filter(({ namespace }) => asPath(asked).startsWith(asPath(namespace)));
  return above.sort((a, b) => asPath(b.namespace).length - asPath(a.namespace).length)[0] ??
    targets[0];
}

/** Such as Terraform's provider, which sends the answer to the `address` in its own settings. */
function storeForOtherCaller({ name }: VaultTarget, usersOwn: TokenStore): TokenStore {
  function refuse(): never {
    throw usageError(
      "only the vault command is given the agent's token, as another program may send it elsewhere",
      `start this program with: VAULT_TOKEN=$(${shellCommand("cursor-id", "token", name)})`,
    );
  }
  return { ...usersOwn, get: async () => await usersOwn.get() || refuse() };
}

/** What `vault login` stores is kept in this agent's cache, and never on the disk. */
function agentStore(target: VaultTarget, request: TargetRequest): TokenStore {
  return {
    get: async () => (await targetToken(target, request)).value.token,
    store: (token) => replaceToken(target, { ...request, token }),
  };
}

function fileStore(path: string): TokenStore {
  return {
    get: () => attempt(() => readFoundFile(path, { maxBytes: MAX_TOKEN_BYTES }).trim()) ?? "",
    store: (token) => changeFile(path, () => token ? toByteText(token) : undefined),
  };
}
