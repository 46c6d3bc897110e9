import { routeServer } from "../../mcp/routing/route_server.ts";
import { type Env } from "../../system/env.ts";
import { reasonOf } from "../../system/errors.ts";
import { repairFiles, type Repairs } from "../file_repairs.ts";
import type { Section } from "../finding.ts";

export function repairMcp(
  sections: Section[],
  { env, repairs, dryRun }: { env: Env; repairs: Repairs; dryRun?: boolean },
): void {
  repairFiles(sections, { kind: "restrict", repairs, dryRun });
  for (const { repair } of sections.flatMap(({ findings }) => findings)) {
    if (repair?.kind !== "route") continue;
    const action = `update the route of ${repair.server.name} in ${repair.server.file}`;
    try {
      routeServer(repair.server, { env, dryRun });
      if (!repairs.actions.includes(action)) repairs.actions.push(action);
    } catch (error) {
      repairs.failures.push(`cannot ${action}: ${reasonOf(error)}`);
    }
  }
}
