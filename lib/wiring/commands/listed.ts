// The plain commands that the targets file lists under "for".
import { usageError } from "../../system/errors.ts";
import type { Key, Target } from "../../targets/target.ts";
import type { EnvVariable } from "../../targets/variables/variable.ts";

const COMMAND_NAME = /^\w[\w.+-]{0,63}$/;
/** A wrapper runs these itself, so wrapping one would never end. */
const UNWRAPPABLE = ["cursor-id", "dirname", "readlink"];

export const FOR_KEY: Key = {
  about: "The plain commands that get it after cursor-id setup.",
  shape: "list",
  pattern: COMMAND_NAME,
  parse(typed) {
    const name = typed.trim();
    if (UNWRAPPABLE.includes(name)) throw usageError("cursor-id needs that command as it is");
    if (COMMAND_NAME.test(name)) return name;
    throw usageError("not a command's name", 'write it like "npm", with no folder or arguments');
  },
};

export interface Grants {
  targets: Target[];
  variables?: EnvVariable[];
}

export function listedCommands({ targets, variables = [] }: Grants): string[] {
  return [...new Set([...targets, ...variables].flatMap((entry) => entry.for ?? []))].sort();
}

/** What one command is listed for. */
export function grantsOf(command: string, { targets, variables = [] }: Grants): Required<Grants> {
  return {
    targets: targets.filter((target) => target.for?.includes(command)),
    variables: variables.filter((variable) => variable.for?.includes(command)),
  };
}
