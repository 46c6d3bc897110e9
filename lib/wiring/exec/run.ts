import type { EnvChanges } from "../../system/env.ts";
import type { Target } from "../../targets/target.ts";
import type { EnvVariable } from "../../targets/variables/variable.ts";

/** One command, and what it is to be given. */
export interface Run {
  command: string[];
  targets: Target[];
  variables: EnvVariable[];
  /** The targets that the variables come from. */
  sources: Target[];
  /** For a wrapper: the variables of an outer wrapper, which the command does not keep. */
  inherited?: string[];
  /** What to tell any wrapper that the command goes on to call. */
  record(values: Map<string, string>): EnvChanges;
}
