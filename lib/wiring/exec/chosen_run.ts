import type { Env } from "../../system/env.ts";
import { usageError } from "../../system/errors.ts";
import type { Target } from "../../targets/target.ts";
import type { EnvVariable } from "../../targets/variables/variable.ts";
import { givenIn, recording } from "../commands/nesting.ts";
import { isWrapperFolder, pathFolders } from "../commands/search.ts";
import { findTargets, type FoundTargets, hasTargets } from "../targets_file/find.ts";
import { targetNamed } from "../targets_file/saved.ts";
import { programFor } from "./prepare.ts";
import type { Run } from "./run.ts";

export interface Choice {
  env: Env;
  files?: string[];
  /** Targets that are in no file. */
  described: Target[];
  targetNames: string[];
  variableNames: string[];
}

/** What `exec` was asked for. If that is nothing in particular, it is every variable. */
export async function chosenRun(command: string[], choice: Choice): Promise<Run> {
  const { env, files, described, targetNames, variableNames } = choice;
  const namesAny = targetNames.length + variableNames.length > 0;
  const wantsAll = !namesAny && described.length === 0;
  if (files && !namesAny && !wantsAll) throw usageError("--file goes with --target or --env");
  const found: FoundTargets = namesAny || (wantsAll && (files || hasTargets(env)))
    ? await findTargets(env, files)
    : { sources: [], targets: [], advice: "" };

  const named = [...new Set(targetNames)].map((name) =>
    targetNamed(name, found.targets, found.advice)
  );
  const targets = [...described, ...named];
  const variables = wantsAll
    ? found.variables ?? []
    : [...new Set(variableNames)].map((name) => variableNamed(name, found));
  if (targets.length + variables.length === 0) {
    throw usageError(
      'no credentials were asked for, and no targets file has an "env"',
      `add --target, --aud, --aws-role, --gcp-provider or --azure-client${found.advice}`,
    );
  }
  return {
    command,
    targets,
    variables,
    sources: found.targets,
    record(values) {
      if (!pathFolders(env).some(isWrapperFolder)) return {};
      const outer = givenIn(env);
      const programs = targets.map((target) => programFor(target).name);
      return recording({
        variables: [...new Set([...outer.variables, ...values.keys()])],
        programs: [...new Set([...outer.programs, ...programs])],
        wrapped: Object.fromEntries(
          Object.entries(outer.wrapped).filter(([name]) => !values.has(name)),
        ),
      });
    },
  };
}

function variableNamed(name: string, { variables = [], advice }: FoundTargets): EnvVariable {
  const variable = variables.find((variable) => variable.name === name);
  if (variable) return variable;
  const names = variables.map(({ name }) => name).join(", ") || "none";
  // What follows an equals sign may be a secret.
  throw usageError(
    `there is no variable named ${name.replace(/=.*/s, "=…")}`,
    `the variables are: ${names}${advice}`,
  );
}
