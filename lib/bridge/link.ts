import { type Bridge, locked } from "./bridge.ts";
import { authFilePath } from "../cursor/home.ts";
import type { Workspace } from "../cursor/workspace.ts";
import { type LinkOptions, type LinkOutcome, planLink } from "./link_plan.ts";
import { carryOut, emptyReport, reportedWithheld, type SyncReport } from "./sync.ts";
import { ensureWatcher } from "./watcher/start.ts";

export interface LinkReport extends LinkOutcome, SyncReport {
  workspace: string;
  path: string;
  /** The process id of the watcher, if this started it. */
  startedWatcher?: number;
}

/** Makes the workspace a member as part of a sync, and sees to it that the members are watched. */
export async function link(
  bridge: Bridge,
  workspace: Workspace,
  options: LinkOptions = {},
): Promise<LinkReport> {
  const { home } = bridge;
  const place = { workspace: workspace.path, path: authFilePath(home, workspace.slug) };
  if (!home.exists) {
    const message = `nothing to do: there is no Cursor home at ${home.dir}`;
    return { result: "no-cursor-home", message, ...place, ...emptyReport() };
  }
  return await locked(bridge, async () => {
    const { plan, report, ledger } = await carryOut(
      bridge,
      () => planLink(bridge, workspace, options),
    );
    report.updated = report.updated.filter((path) => path !== place.path);
    if (plan.turnedDown) report.withheld = reportedWithheld(plan.turnedDown);
    const startedWatcher = ledger.members.length > 0
      ? await ensureWatcher(bridge, (warning) => report.warnings.push(warning))
      : undefined;
    return { ...plan.outcome, ...place, ...report, startedWatcher };
  });
}
