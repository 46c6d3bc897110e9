import { sleep } from "../system/deadline.ts";
import { CursorIdError } from "../system/errors.ts";
import { retry } from "../system/retry.ts";
import { plural } from "../system/text.ts";
import { type Bridge, locked } from "./bridge.ts";
import { commit, type Receipt } from "./commit.ts";
import { isSameValue } from "../cursor/entry.ts";
import { authFilePath } from "../cursor/home.ts";
import { type Change as MergeChange, MASTER } from "./merge/types.ts";
import { type Plan, planSync, type SyncOptions } from "./plan.ts";
import type { Ledger } from "./store/ledger.ts";
import { type Withheld, withheldIn } from "./withheld.ts";

/** Cursor 1.2.0 empties a file before it writes. Replacing it in between would lose that write. */
const TORN_WAITS_MS = [20, 40, 80, 160];
const MAX_SOURCE_WARNINGS = 3;

/** A change that the merge made, or one that the master needs for another reason. */
type Change = MergeChange | { server: string; kind: "updated" | "withheld"; message: string };

export interface SyncReport extends Receipt {
  master: "written" | "unchanged" | "none";
  changes: Change[];
  /** The auth files of the members that were brought up to date. */
  updated: string[];
  /** The sign-ins that were taken from a member, or kept from the one being linked. */
  withheld: Pick<Withheld, "workspace" | "server" | "reason">[];
  /** The members that were dropped, and why. */
  unlinked: { workspace: string; reason: string }[];
}

export function emptyReport(): SyncReport {
  const lists = { changes: [], updated: [], withheld: [], unlinked: [] };
  return { master: "none", ...lists, writtenBack: [], backups: [], warnings: [] };
}

/** What a sync did, a line for each thing. */
export function syncLines(report: SyncReport): string[] {
  const { changes, writtenBack, updated, unlinked, backups } = report;
  return [
    ...changes.map(({ server, message }) => `${server}: ${message}`),
    ...writtenBack.map(({ server, path }) => `${server}: wrote the refresh back to ${path}`),
    ...updated.map((path) => `brought ${path} up to date`),
    ...unlinked.map(({ workspace, reason }) => `unlinked ${workspace}: ${reason}`),
    ...backups.map((path) => `kept a backup at ${path}`),
  ];
}

export async function sync(bridge: Bridge, options: SyncOptions = {}): Promise<SyncReport> {
  if (!bridge.home.exists) return emptyReport();
  const { report } = await locked(bridge, () => carryOut(bridge, () => planSync(bridge, options)));
  return report;
}

/** Signs every member out of a server. */
export function forget(bridge: Bridge, server: string): Promise<SyncReport> {
  function unknown(names: string[]): CursorIdError {
    return new CursorIdError("failed", `no server named ${server} is shared`, {
      hint: names.length > 0 ? `there are: ${names.join(", ")}` : "see: cursor-id bridge status",
    });
  }
  if (!bridge.home.exists) throw unknown([]);
  return locked(bridge, async () => {
    const { report } = await carryOut(bridge, () => {
      const plan = planSync(bridge, { forget: server, parks: "still" });
      const names = plan.records.filter((it) => !it.neverShared).map(({ name }) => name);
      if (!names.includes(server)) throw unknown(names);
      return plan;
    });
    return report;
  });
}

/** Plans and commits, again if Cursor gets in between. The caller holds the lock. */
export async function carryOut<P extends Plan>(
  bridge: Bridge,
  makePlan: () => P,
): Promise<{ plan: P; report: SyncReport; ledger: Ledger }> {
  const { home, dryRun } = bridge;
  const report = emptyReport();
  const { plan, ledger } = await retry(async () => {
    let plan = makePlan();
    for (const waitMs of TORN_WAITS_MS) {
      const files = [plan.master, ...plan.members.map(({ member, file }) => member && file)];
      if (!files.some((file) => file && !file.entries)) break;
      await sleep(waitMs);
      plan = makePlan();
    }
    report.changes.push(...changesOf(plan));
    if (plan.rewritesMaster) report.master = "written";
    const { ledger, changed } = dryRun ? { ledger: plan.ledger } : commit(home, plan, report);
    if (!changed) return { plan, ledger };
    throw new CursorIdError("busy", `${changed} keeps changing`, {
      hint: "try again when Cursor is quieter",
      retry: {},
    });
  }, bridge.deadline);

  if (plan.isInUse && report.master === "none") report.master = "unchanged";
  for (const { server, slug } of dryRun ? plan.writeBacks : []) {
    report.writtenBack.push({ server, path: authFilePath(home, slug) });
  }
  for (const { project: { path, member, gets } } of plan.writes) {
    if (member && gets === "shared") report.updated.push(path);
  }
  for (const { isGone, folders, isUnreadable } of plan.members) {
    if (!isGone || isUnreadable) continue;
    report.unlinked.push({ workspace: folders[0]!, reason: "its folder is gone" });
  }
  report.withheld = reportedWithheld(plan);
  report.warnings.push(...warningsOf(bridge, plan));
  return { plan, report, ledger };
}

export function reportedWithheld(plan: Plan): SyncReport["withheld"] {
  return withheldIn(plan).filter(({ isHeld, project }) => isHeld || project.isJoining)
    .map(({ workspace, server, reason }) => ({ workspace, server, reason }));
}

/** The merge's own account, and any difference from the master that it does not explain. */
export function changesOf({ changes, records, gifts, master, takenOut, world }: Plan): Change[] {
  const explained = new Set(changes.map(({ server }) => server));
  const others = records.flatMap(({ name: server, neverShared }): Change | [] => {
    const [wanted, published] = [gifts.get(MASTER)!.get(server), master?.entries?.get(server)];
    if (takenOut.includes(server) || (neverShared && published?.tokens)) {
      return { server, kind: "withheld", message: "taken out, as never_share asks" };
    }
    if (explained.has(server) || isSameValue(wanted?.entry, published?.value)) return [];
    if (wanted && published?.tokens === wanted.signIn?.tokens && published) {
      return { server, kind: "updated", message: "its entry was brought up to date" };
    }
    if (!published?.tokens) {
      if (wanted?.signIn) return { server, kind: "restored", message: "restored to the master" };
      const message = wanted ? "registered, but not signed in" : "dropped a bare registration";
      return { server, kind: wanted ? "added" : "updated", message };
    }
    return world.isParked
      ? { server, kind: "withheld", message: "left with one holder while nothing is watching" }
      : { server, kind: "undone", message: "took tokens that are not shared out of the master" };
  });
  return [...changes, ...others].sort((a, b) => +(a.server > b.server) - +(a.server < b.server));
}

function warningsOf({ home }: Bridge, { projects, stored, endpoints, isInUse }: Plan): string[] {
  // A member's invalid file is backed up and replaced.
  const skipped = projects.filter((it) => it.problem && !it.isIgnored && !(it.member && it.file));
  const warnings = skipped.slice(0, MAX_SOURCE_WARNINGS)
    .map(({ path, problem }) => `skipped ${path}: it ${problem}`);
  const unnamed = skipped.length - warnings.length;
  if (unnamed > 0) warnings.push(`skipped ${plural(unnamed, "more file")}; see: cursor-id doctor`);
  if (stored.problem) warnings.push(`${home.ledger} ${stored.problem}; starting a new one`);
  const { file, problem } = endpoints.global;
  if (problem && isInUse) warnings.push(`${file} ${problem}`);
  return warnings;
}
