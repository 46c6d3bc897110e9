import { reasonOf } from "../system/errors.ts";
import type { Section } from "./finding.ts";

export interface Repairs {
  /** What was done, or in a dry run would be, as short commands. */
  actions: string[];
  failures: string[];
}

const STEPS = {
  restrict: { verb: "set mode 600 on", apply: (path: string) => Deno.chmodSync(path, 0o600) },
  remove: { verb: "remove", apply: (path: string) => Deno.removeSync(path) },
};

/** Makes the findings' repairs of one kind, once for each file, and adds each to `repairs`. */
export function repairFiles(
  sections: Section[],
  { kind, repairs, dryRun }: { kind: keyof typeof STEPS; repairs: Repairs; dryRun?: boolean },
): void {
  const paths = sections.flatMap(({ findings }) => findings)
    .flatMap(({ repair }) => repair?.kind === kind && "path" in repair ? repair.path : []);
  const { verb, apply } = STEPS[kind];
  for (const path of new Set(paths)) {
    try {
      if (!dryRun) apply(path);
      repairs.actions.push(`${verb} ${path}`);
    } catch (error) {
      repairs.failures.push(`cannot ${verb} ${path}: ${reasonOf(error)}`);
    }
  }
}
