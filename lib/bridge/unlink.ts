import { authFilePath } from "../cursor/home.ts";
import { listProjects } from "../cursor/projects.ts";
import { slugOf, type Workspace } from "../cursor/workspace.ts";
import { attempt, CursorIdError, reasonOf } from "../system/errors.ts";
import { type Bridge, locked } from "./bridge.ts";
import { inspectDestination, removeAuthFile } from "./destination.ts";
import type { BridgeHome } from "./home.ts";
import { planSync } from "./plan.ts";
import { moveAside } from "./store/backups.ts";
import { readLedger, writeLedger } from "./store/ledger_file.ts";
import { carryOut, emptyReport, type SyncReport } from "./sync.ts";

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
  // Having nothing to remove is a success even in a home that cannot be locked.
  if (!leaving || !home.exists || membersAmong(home, leaving).length === 0) {
    return { ...emptyReport(), removed: [], kept: [] };
  }
  return await locked(bridge, async () => {
    try {
      const { plan, report } = await carryOut(
        bridge,
        () => planSync(bridge, { leaving, parks: "still" }),
      );
      const left = plan.members.filter(({ key }) => leaving === "all" || key === leaving);
      const stuck = left.find(({ isUnreadable }) => isUnreadable);
      if (stuck) throw new CursorIdError("failed", `${stuck.path} ${stuck.problem}`);
      const kept = left.flatMap(({ key, path }) =>
        [...plan.gifts.get(key)!.keys()].map((server) => ({ path, server }))
      );
      return { ...report, unlinked: [], removed: left.map(({ path }) => path), kept };
    } catch (error) {
      // Whatever keeps a sync from working must not keep the sign-ins in the workspace.
      const slugs = membersAmong(home, leaving);
      const backups = bridge.dryRun ? [] : evict(home, slugs);
      attempt(() => bridge.dryRun || forgetMembers(home, slugs));
      const warnings = [`unlinked without a sync: ${reasonOf(error)}`];
      const removed = slugs.map((slug) => authFilePath(home, slug));
      return { ...emptyReport(), backups, warnings, removed, kept: [] };
    }
  });
}

/** The slugs that have a link or are on record as members. */
export function membersAmong(home: BridgeHome, which: "all" | string): string[] {
  const { ledger, format1 } = attempt(() => readLedger(home)) ?? {};
  const recorded = ledger?.members.map(({ slug }) => slug) ?? format1?.workspaces.map(slugOf) ?? [];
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
      if (destination === "linked") removeAuthFile(authFilePath(home, slug));
      if (destination === "file") backups.push(moveAside(authFilePath(home, slug)));
    } catch (error) {
      // One link that cannot be removed must not keep the others in place.
      failures.push(error);
    }
  }
  if (failures.length > 0) throw failures[0];
  return backups;
}

function forgetMembers(home: BridgeHome, slugs: string[]): void {
  const { ledger } = readLedger(home);
  const members = ledger?.members.filter(({ slug }) => !slugs.includes(slug));
  if (members) writeLedger(home, { ...ledger!, members });
}
