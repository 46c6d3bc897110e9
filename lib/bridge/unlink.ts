import { authFilePath } from "../cursor/home.ts";
import { listProjects } from "../cursor/projects.ts";
import type { Workspace } from "../cursor/workspace.ts";
import { attempt, CursorIdError, reasonOf } from "../system/errors.ts";
import { dirname } from "../system/paths.ts";
import { type Bridge, locked } from "./bridge.ts";
import { eventsOf, reportOf, type SyncReport } from "./events.ts";
import { stopFollowing } from "./follow.ts";
import type { BridgeHome } from "./home.ts";
import { inspectDestination } from "./observe/destination.ts";
import { loadLedger } from "./observe/load_ledger.ts";
import { isLeaving } from "./request.ts";
import { isUnreadable } from "./snapshot.ts";
import { moveAside } from "./store/backups.ts";
import { writeLedger } from "./store/ledger_file.ts";
import { carryOut } from "./sync.ts";

export interface UnlinkReport extends SyncReport {
  /** The auth files that no longer hold the shared sign-ins. */
  removed: string[];
  /** The servers that a workspace stays signed in to, as it was signed in there. */
  kept: { path: string; server: string }[];
}

/** Collects what a member has saved, or what all have, and then ends the membership. */
export async function unlink(bridge: Bridge, target?: Workspace | "all"): Promise<UnlinkReport> {
  const { home } = bridge;
  const leaving = target === "all" ? target : target?.slug;
  if (target) await stopFollowing(bridge, target);
  // Having nothing to remove is a success even in a home that cannot be locked.
  if (!leaving || !home.exists || membersAmong(bridge, leaving).length === 0) {
    return { ...reportOf([]), removed: [], kept: [] };
  }
  return await locked(bridge, async () => {
    try {
      const slugs = leaving === "all" ? leaving : [leaving];
      const { decision, events } = await carryOut(bridge, { kind: "unlink", slugs });
      const left = decision.members.filter(({ slug }) => isLeaving(decision.request, slug));
      const stuck = left.find(isUnreadable);
      if (stuck) throw new CursorIdError("failed", `${stuck.path} ${stuck.problem}`);
      const kept = eventsOf(events, "left")
        .flatMap(({ path, kept }) => kept.map((server) => ({ path, server })));
      return { ...reportOf(events), unlinked: [], removed: left.map(({ path }) => path), kept };
    } catch (error) {
      // Whatever keeps a sync from working must not keep the sign-ins in the workspace.
      const slugs = membersAmong(bridge, leaving);
      const backups = bridge.dryRun ? [] : evict(home, slugs);
      attempt(() => bridge.dryRun || forgetMembers(bridge, slugs));
      const warnings = [`unlinked without a sync: ${reasonOf(error)}`];
      const removed = slugs.map((slug) => authFilePath(home, slug));
      return { ...reportOf([]), backups, warnings, removed, kept: [] };
    }
  });
}

/** The slugs that have a link or are on record as members. */
export function membersAmong(bridge: Bridge, which: "all" | string): string[] {
  const { home } = bridge;
  const recorded = attempt(() => loadLedger(bridge).ledger.members.map(({ slug }) => slug)) ?? [];
  if (which !== "all") {
    return recorded.includes(which) || inspectDestination(home, which) === "linked" ? [which] : [];
  }
  const linked = listProjects(home)
    .filter((slug) => attempt(() => inspectDestination(home, slug)) === "linked");
  return [...new Set([...recorded, ...linked])];
}

/** Takes away members' auth files without a sync, and returns the backups of those not links. */
export function evict(home: BridgeHome, slugs: string[]): string[] {
  const backups: string[] = [];
  const failures: unknown[] = [];
  for (const slug of slugs) {
    try {
      const destination = inspectDestination(home, slug);
      if (destination === "linked") removeLink(authFilePath(home, slug));
      if (destination === "file") backups.push(moveAside(authFilePath(home, slug)));
    } catch (error) {
      // One link that cannot be removed must not keep the others in place.
      failures.push(error);
    }
  }
  if (failures.length > 0) throw failures[0];
  return backups;
}

function forgetMembers(bridge: Bridge, slugs: string[]): void {
  const { ledger, text } = loadLedger(bridge);
  const members = ledger.members.filter(({ slug }) => !slugs.includes(slug));
  if (text) writeLedger(bridge.home, { ...ledger, members });
}

function removeLink(path: string): void {
  try {
    Deno.removeSync(path);
  } catch (error) {
    throw new CursorIdError("failed", `cannot remove the link ${path}: ${reasonOf(error)}`, {
      hint: `make ${dirname(path)} writable by this user`,
    });
  }
}
