// The targets file's `env`, and the plain commands that get it. No value is ever shown.
import { Deadline } from "../../system/deadline.ts";
import type { Env } from "../../system/env.ts";
import { hintOf, reasonOf } from "../../system/errors.ts";
import { canonicalPath } from "../../system/paths.ts";
import { plural, redactTokens, shellCommand } from "../../system/text.ts";
import type { TargetRequest } from "../../targets/target.ts";
import { Resolver } from "../../targets/variables/resolver.ts";
import { cursorSecretNames } from "../../targets/variables/variable.ts";
import { type Grants, listedCommands } from "../../wiring/commands/listed.ts";
import {
  isWrapper,
  pathFolders,
  programsNamed,
  realProgram,
  WRAPPERS,
} from "../../wiring/commands/search.ts";
import { setupFolder } from "../../wiring/targets_file/saved.ts";
import type { Finding } from "../finding.ts";
import { finding } from "./findings.ts";

/** Gets each value from its server. No cached one counts. */
export async function checkValues(
  { targets, variables = [] }: Grants,
  { agent, env, limitMs }: Pick<TargetRequest, "agent" | "env"> & { limitMs: number },
): Promise<Finding[]> {
  const resolver = new Resolver(targets, { agent, env, deadline: new Deadline(limitMs) });
  const findings = await Promise.all(variables.map(async (variable) => {
    try {
      await resolver.valueOf(variable);
      return [];
    } catch (error) {
      const again = ["cursor-id", "exec", "--env", variable.name, "--verbose", "--", "true"];
      return finding("variable-failed", {
        path: `$${variable.name}`,
        message: redactTokens(reasonOf(error)).replace(`${variable.name}: `, ""),
        fix: hintOf(error) || shellCommand(...again),
      });
    }
  }));
  return findings.flat();
}

/** Whether each listed command, typed in this shell, would reach its wrapper and then a program. */
export function checkCommands(grants: Grants, env: Env): Finding[] {
  const folder = `${setupFolder(env)}/${WRAPPERS}`;
  // A shell that has not read setup's variables is reported as that.
  if (!pathFolders(env).includes(folder)) return [];
  const ownFolder = canonicalPath(folder);
  return listedCommands(grants).flatMap((name) => {
    const [first] = programsNamed(name, pathFolders(env));
    if (first && !isWrapper(first, ownFolder)) {
      return finding("command-hidden", {
        path: first,
        message: `it comes before the wrapper on the PATH, so ${name} runs without its credentials`,
        fix: `export PATH=${shellCommand(folder)}:"$PATH"`,
      });
    }
    return realProgram(name, { env, ownFolder }) ? [] : finding("command-absent", {
      path: `${folder}/${name}`,
      message: `${name} is listed under "for", and the PATH has no such program`,
      fix: `install ${name}, or take it out of "for" and run: cursor-id setup`,
    });
  });
}

export function checkCursorStore({ variables = [] }: Grants, env: Env): Finding[] {
  const names = cursorSecretNames(env);
  if (names.length === 0) return [];
  const replaced = names.filter((name) => variables.some((variable) => variable.name === name));
  return [finding("secrets-stored", {
    path: "$CLOUD_AGENT_INJECTED_SECRET_NAMES",
    message: `Cursor's store gives every process ${plural(names.length, "secret")}: ` +
      names.join(", "),
    fix: replaced.length > 0
      ? `delete ${replaced.join(", ")} in Cursor's dashboard, as the targets file has them now`
      : 'move them to a secret manager, and name them under "env" in .cursor/identity.jsonc',
  })];
}
