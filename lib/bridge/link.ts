import { authFilePath } from "../cursor/home.ts";
import type { Workspace } from "../cursor/workspace.ts";
import { type Bridge, locked } from "./bridge.ts";
import {
  type BridgeEvent,
  eventsOf,
  type LinkOutcome,
  reportOf,
  type SyncReport,
} from "./events.ts";
import type { LinkOptions } from "./request.ts";
import { carryOut } from "./sync.ts";
import { ensureWatcher } from "./watcher/control.ts";

export interface LinkReport extends LinkOutcome, SyncReport {
  workspace: string;
  path: string;
  /** The process id of the watcher, if this started it. */
  startedWatcher?: number;
}

/** Links workspaces as part of one sync, and sees to it that the members are watched. */
export async function linkAll(
  bridge: Bridge,
  workspaces: Workspace[],
  options: LinkOptions = {},
): Promise<{ events: BridgeEvent[]; startedWatcher?: number }> {
  if (!bridge.home.exists) return { events: [] };
  return await locked(bridge, async () => {
    const { events, ledger } = await carryOut(bridge, { ...options, kind: "link", workspaces });
    if (ledger.members.length === 0) return { events };
    const warn = (message: string) => events.push({ type: "warning", message });
    return { events, startedWatcher: await ensureWatcher(bridge, warn) };
  });
}

export async function link(
  bridge: Bridge,
  workspace: Workspace,
  options: LinkOptions = {},
): Promise<LinkReport> {
  const { events, startedWatcher } = await linkAll(bridge, [workspace], options);
  const outcome = eventsOf(events, "link")[0] ?? {
    result: "no-cursor-home",
    message: `nothing to do: there is no Cursor home at ${bridge.home.dir}`,
    workspace: workspace.path,
    path: authFilePath(bridge.home, workspace.slug),
  };
  return { ...outcome, ...reportOf(events), startedWatcher };
}
