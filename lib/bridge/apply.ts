// Step three of a sync: writing the files, in an order that a kill at any point cannot hurt.
import { type AuthFile, MAX_MASTER_BYTES } from "../cursor/auth_file.ts";
import { formatJson } from "../cursor/exact_json.ts";
import { authFilePath } from "../cursor/home.ts";
import { CursorIdError, reasonOf } from "../system/errors.ts";
import { isStill, unlessSavedMeanwhile } from "../system/file_version.ts";
import { removeLeftovers } from "../system/leftovers.ts";
import { makeFolder } from "../system/owner.ts";
import { dirname } from "../system/paths.ts";
import { lstatIfExists, tooLarge } from "../system/read.ts";
import { cannotWrite, publish, writeAtomic } from "../system/write.ts";
import { removeAuthFile } from "./destination.ts";
import type { BridgeHome } from "./home.ts";
import { ledgerAfter } from "./ledger_after.ts";
import type { Write } from "./member_files.ts";
import { type Gift, MASTER } from "./merge/types.ts";
import type { Plan } from "./plan.ts";
import { backUp, moveAside } from "./store/backups.ts";
import type { Ledger } from "./store/ledger.ts";
import { writeLedger } from "./store/ledger_file.ts";
import type { SyncProgress } from "./store/remember.ts";
import { writeBack } from "./write_back.ts";

/** What a commit has done, added to as it goes. */
export interface Receipt {
  writtenBack: { server: string; path: string }[];
  backups: string[];
  warnings: string[];
}

/**
 * Returns the ledger as it was saved, and the path of a file that Cursor changed meanwhile, if one
 * did. That file was left alone, and must be observed again.
 */
export function commit(
  home: BridgeHome,
  plan: Plan,
  receipt: Receipt,
): { ledger: Ledger; changed?: string } {
  const { stored, master, members, writes, rewritesMaster } = plan;
  const progress: SyncProgress = { settled: new Set(), writtenBack: new Set() };
  const hasMemory = stored.text || stored.problem || plan.ledger.excludedRoots.length > 0;
  if (!plan.isInUse && !hasMemory) return { ledger: plan.ledger };
  const masterText = rewritesMaster ? textOf(plan.gifts.get(MASTER)!) : "";
  removeLeftovers(home.dir);
  if (stored.problem) receipt.backups.push(moveAside(home.ledger));
  if (plan.takenOut.length > 0) {
    if (master && rewritesMaster) receipt.backups.push(backUp(home.master));
    if (stored.text) receipt.backups.push(backUp(home.ledger));
  }

  const written = new Set(writes.map(({ project }) => project));
  const linked = members.filter((it) => it.destination === "linked" && !written.has(it));
  let text = stored.text;
  // No file is replaced before the ledger has what it held.
  if (rewritesMaster || plan.writeBacks[0] || writes.some(({ project }) => project.info)) {
    const unsure = new Set([...written, ...rewritesMaster ? linked : []].map(({ key }) => key));
    if (rewritesMaster) unsure.add(MASTER);
    text = writeLedger(home, ledgerAfter(plan, { ...progress, unsure }), text);
  }
  for (const spent of plan.writeBacks) {
    try {
      if (!writeBack(home, spent)) continue;
      progress.writtenBack.add(spent);
      receipt.writtenBack.push({ server: spent.server, path: authFilePath(home, spent.slug) });
    } catch (error) {
      receipt.warnings.push(`a source keeps a spent token for ${spent.server}: ${reasonOf(error)}`);
    }
  }

  let changed: string | undefined;
  const failures: unknown[] = [];
  function carryOut(write: Write): void {
    const { key, path, file, destination, gets, isJoining } = write.project;
    const replace = () => rewrite(home, write, { gifts: plan.gifts.get(key)!, receipt });
    removeLeftovers(dirname(path));
    try {
      if (unlessSavedMeanwhile(path, file, replace)) progress.settled.add(key);
      else changed = path;
    } catch (error) {
      // A link that should have gone would show its project all that is about to be published.
      const isAskedFor = isJoining || gets === "own";
      if (destination === "linked" || isAskedFor) failures.push(error);
      else receipt.warnings.push(reasonOf(error));
    }
  }
  function publishMaster(): boolean {
    const onlyIf = () => mayReplace(home.master, { file: master, receipt });
    const replace = () => writeAtomic(home.master, masterText, { durable: true, onlyIf });
    if (unlessSavedMeanwhile(home.master, master, replace)) return true;
    changed = home.master;
    return false;
  }

  for (const { key, file, destination } of members.filter((it) => !written.has(it))) {
    if (file || destination === "absent") progress.settled.add(key);
  }
  for (const write of writes) if (write.to !== "link") carryOut(write);
  const areLinksSafe = writes.every(({ project: { key, destination } }) =>
    destination !== "linked" || progress.settled.has(key)
  );
  if (areLinksSafe && (!rewritesMaster || publishMaster())) {
    for (const key of [MASTER, ...linked.map(({ key }) => key)]) progress.settled.add(key);
    for (const write of writes) if (write.to === "link") carryOut(write);
  }
  const ledger = ledgerAfter(plan, progress);
  writeLedger(home, ledger, text);
  if (failures.length > 0) throw failures[0];
  return { ledger, changed };
}

function textOf(gifts: Map<string, Gift>): string {
  const text = formatJson(Object.fromEntries([...gifts].map(([name, { entry }]) => [name, entry])));
  if (new TextEncoder().encode(text).length <= MAX_MASTER_BYTES) return text;
  throw new CursorIdError("failed", `what would be shared ${tooLarge(MAX_MASTER_BYTES).message}`, {
    hint: "leave some projects out with --exclude-root, or some servers with never_share",
  });
}

/** Asked at the last moment. What is the user's own, or could not be collected, is backed up. */
function mayReplace(
  path: string,
  { file, isAdopted, receipt }: { file?: AuthFile; isAdopted?: boolean; receipt: Receipt },
): boolean {
  if (!isStill(path, file)) return false;
  if (!isAdopted && (file?.entries || !file?.info.size)) return true;
  receipt.backups.push(backUp(path));
  return isStill(path, file);
}

/** Returns false if the member's file is no longer the one that was observed. */
function rewrite(
  home: BridgeHome,
  { project, to }: Write,
  { gifts, receipt }: { gifts: Map<string, Gift>; receipt: Receipt },
): boolean {
  const { path, info, file, role } = project;
  const onlyIf = () =>
    info?.isSymlink
      ? lstatIfExists(path)?.isSymlink ?? false
      : mayReplace(path, { file, isAdopted: role === "source", receipt });
  if (to === "nothing") {
    if (!onlyIf()) return false;
    removeAuthFile(path);
    return true;
  }
  try {
    if (!info) makeFolder(dirname(path), 0o755);
    // Unlike a rename, this fails if anything has appeared there meanwhile.
    if (!info && to === "link") return Deno.symlinkSync(home.master, path), true;
  } catch (error) {
    if (lstatIfExists(path)) return false;
    throw cannotWrite(path, error);
  }
  return to === "link"
    ? publish(path, (temporary) => Deno.symlinkSync(home.master, temporary), { onlyIf })
    : writeAtomic(path, textOf(gifts), { durable: true, onlyIf });
}
