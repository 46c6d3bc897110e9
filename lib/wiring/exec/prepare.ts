import type { EnvChanges } from "../../system/env.ts";
import { usageError } from "../../system/errors.ts";
import type { Target } from "../../targets/target.ts";
import { type Program, PROGRAMS } from "../table.ts";
import type { ExecSession } from "./session.ts";

/** The row of the wiring table that hands this target to one command. */
export function programFor({ type }: Target): Program & { name: string } {
  for (const [name, program] of Object.entries(PROGRAMS)) {
    if (program.exec && program.serves(type)) return { name, ...program };
  }
  throw usageError(`exec cannot hand a command a target of type ${type}`);
}

/** Throws if one command cannot have all of these. */
export function checkCompatible(targets: Target[], command = "the command"): void {
  const served = new Map<string, Target>();
  for (const target of targets) {
    const { name } = programFor(target);
    const other = served.get(name);
    if (other) {
      throw usageError(
        `${other.name} and ${target.name} would set the same variables`,
        `give ${command} one of them, and reach the other after cursor-id setup`,
      );
    }
    served.set(name, target);
  }
}

/** Gets every target ready for one command, and returns the changes to its environment. */
export async function prepareTargets(targets: Target[], session: ExecSession): Promise<EnvChanges> {
  checkCompatible(targets);
  const changes: EnvChanges = {};
  for (const target of targets) {
    const { exec, rivals = [] } = programFor(target);
    for (const name of rivals) changes[name] = undefined;
    Object.assign(changes, await (await exec?.())?.prepare(target, session));
  }
  return changes;
}
