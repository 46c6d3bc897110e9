// Vault's token helper. Vault asks it for "the" token, so VAULT_ADDR says which one is meant.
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

export interface TokenStore {
  get(): string | Promise<string>;
  /** An empty token erases. */
  store(token: string): unknown;
}

/** The agent's token goes only to a target's address. Any other keeps Vault's own behaviour. */
export function vaultStore(targets: Target[], request: TargetRequest): TokenStore {
  const { env } = request;
  const [byVariable, ...byFlags] = [env("VAULT_AGENT_ADDR") ?? env("VAULT_ADDR"), ...addressFlags()]
    .map((typed) => typed && (attempt(() => parseAddress(typed)) ?? typed));
  const address = byFlags.at(-1) ?? byVariable;
  const here = (targets as VaultTarget[])
    .filter((target) => target.type === "vault" && target.address === address);
  const target = here.find(({ namespace }) => namespace === env("VAULT_NAMESPACE")) ?? here[0];
  if (!target) return fileStore(`${userHome(env)}/.vault-token`);
  // Vault ignores a flag that comes after an argument, so we cannot tell which it will call.
  if ([byVariable ?? address, ...byFlags].some((named) => named !== address)) {
    throw usageError(
      "vault was given two addresses, and the token could go to the wrong one",
      `in place of the flag, set VAULT_ADDR=${shellCommand(target.address)}`,
    );
  }
  return agentStore(target, request);
}

/** Vault does not pass its flags on to a helper, but Linux shows a parent's command line. */
function addressFlags(): string[] {
  const wordsOf = (pid: unknown) =>
    attempt(() => Deno.readTextFileSync(`/proc/${pid}/cmdline`).split("\0")) ?? [];
  let words = wordsOf(Deno.ppid);
  // Older versions of Vault start the helper through a shell.
  if (words[1] === "-c") {
    const status = attempt(() => Deno.readTextFileSync(`/proc/${Deno.ppid}/status`)) ?? "";
    words = wordsOf(/^PPid:\s*(\d+)/m.exec(status)?.[1]);
  }
  return words.flatMap((word, index) => {
    const flag = /^--?(?:agent-)?address(?:=(.*))?$/s.exec(word);
    return flag && (flag[1] ?? words[index + 1]) || [];
  });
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
