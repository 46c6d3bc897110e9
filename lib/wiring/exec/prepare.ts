import type { EnvChanges } from "../../system/env.ts";
import { usageError } from "../../system/errors.ts";
import type { Target } from "../../targets/target.ts";
import { type Program, PROGRAMS } from "../table.ts";
import type { ExecSession } from "./session.ts";

/** Gets every target ready for one command, and returns the changes to its environment. */
export async function prepareTargets(targets: Target[], session: ExecSession): Promise<EnvChanges> {
  const served = new Map<Program, Target>();
  for (const target of targets) {
    const program = Object.values(PROGRAMS).find(({ serves, exec }) => exec && serves(target.type));
    if (!program) throw usageError(`exec cannot hand a command a target of type ${target.type}`);
    const other = served.get(program);
    if (other) {
      throw usageError(
        `${other.name} and ${target.name} would set the same variables`,
        "give the command one of them, and reach the other after cursor-id setup",
      );
    }
    served.set(program, target);
  }
  const changes: EnvChanges = {};
  for (const [{ exec, rivals = [] }, target] of served) {
    for (const name of rivals) changes[name] = undefined;
    Object.assign(changes, await (await exec?.())?.prepare(target, session));
  }
  return changes;
}
