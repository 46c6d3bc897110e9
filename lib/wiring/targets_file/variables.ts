// What the targets file's `env` may say, and what has to hold between it and the targets.
import { hintOf, reasonOf, usageError } from "../../system/errors.ts";
import { matching } from "../../targets/parsers.ts";
import { kindOf } from "../../targets/table.ts";
import type { Keys, Target } from "../../targets/target.ts";
import { type EnvVariable, sourceOf } from "../../targets/variables/variable.ts";
import { FOR_KEY } from "../commands/listed.ts";

/** A wrapper needs PATH and HOME to be the caller's, and the rest steer cursor-id itself. */
export const VARIABLE_NAME =
  /^(?!(?:PATH|HOME|CURSOR_ID_\w*|CURSOR_AGENT_SOCKET)$)[A-Za-z_]\w{0,127}$/;

const parseText = matching(/^\P{Cc}{1,2048}$/u, "not one line of 1 to 2,048 characters");

export const VARIABLE_KEYS: Keys = {
  target: {
    about: "The target that the value comes from. With no secret, the value is its token.",
    parse: parseText,
    isRequired: true,
  },
  secret: { about: "A secret in the target's secret manager.", parse: parseText },
  parameter: { about: "A parameter in an aws target's Parameter Store.", parse: parseText },
  field: { about: "The field to take from a secret that is a JSON object.", parse: parseText },
  for: FOR_KEY,
};

/** The variable with its secret's name in the usual form. Throws if its target cannot give it. */
export async function checkedVariable(
  variable: EnvVariable,
  targets: Target[],
): Promise<EnvVariable> {
  const target = targets.find(({ name }) => name === variable.target);
  if (!target) {
    const names = targets.map(({ name }) => name).join(", ") || "none";
    throw usageError(`there is no target named ${variable.target}`, `the targets are: ${names}`);
  }
  if (variable.secret && variable.parameter) {
    throw usageError('it has both "secret" and "parameter"', "keep one of them");
  }
  const source = sourceOf(variable);
  if (!source) {
    checkToken(variable, target);
    return variable;
  }
  const store = await kindOf(target).stores?.[source.key]?.();
  if (!store) throw usageError(`a target of type ${target.type} has no "${source.key}"`);
  try {
    return { ...variable, [source.key]: store.parseName(source.name, target) };
  } catch (error) {
    throw usageError(`its "${source.key}" is wrong: ${reasonOf(error)}`, hintOf(error));
  }
}

function checkToken({ field }: EnvVariable, target: Target): void {
  if (field) throw usageError('it has a "field" and no "secret"', "name the secret too");
  if (kindOf(target).token) return;
  throw usageError(
    `${target.name} is of type ${target.type}, which has keys and no token`,
    'name a "secret", or give the target a "for" to hand commands its keys',
  );
}
