// Step three: writing the files, in an order that a kill at any point cannot hurt.
import {
  MAX_MASTER_BYTES,
  MAX_SOURCE_BYTES,
  parseAuthFile,
  readAuthFile,
} from "../cursor/auth_file.ts";
import { formatJson } from "../cursor/exact_json.ts";
import { CursorIdError, reasonOf } from "../system/errors.ts";
import { isStill, removeUnlessSaved, unlessSavedMeanwhile } from "../system/file_version.ts";
import type { JsonObject } from "../system/json.ts";
import { makeFolder } from "../system/owner.ts";
import { dirname } from "../system/paths.ts";
import { reading, tooLarge } from "../system/read.ts";
import { cannotWrite, publish, writeAtomic } from "../system/write.ts";
import type { SyncDecision } from "./decide/decide.ts";
import { type Completed, ledgerAfter } from "./decide/ledger_after.ts";
import { markEntry, markName } from "./decide/marks.ts";
import type { Contents } from "./decide/merge.ts";
import type { Write } from "./decide/writes.ts";
import type { BridgeEvent } from "./events.ts";
import { backUp, moveAside } from "./store/backups.ts";
import { type Ledger, MASTER } from "./store/ledger.ts";
import { writeLedger } from "./store/ledger_file.ts";

export interface Applied {
  /** The ledger as it was saved. */
  ledger: Ledger;
  /** What the writes did. */
  events: BridgeEvent[];
  /** A file that Cursor saved meanwhile. It was left alone, and must be observed again. */
  changed?: string;
}

export function apply(decision: SyncDecision): Applied {
  const { snapshot, members, writes, masterWrite, writeBacks, markings } = decision;
  const { home, ledgerFile } = snapshot;
  const applied: Applied = { ledger: snapshot.ledger, events: [] };
  const { events } = applied;
  const hasMemory = ledgerFile.text || ledgerFile.problem || snapshot.ledger.excludedRoots[0];
  if (!decision.isInUse && !hasMemory) return applied;
  // A master that would be too large stops the sync before anything has been written.
  if (masterWrite) textOf(masterWrite.place.contents);
  if (ledgerFile.problem) events.push({ type: "backup", path: moveAside(home.ledger) });
  for (const path of decision.backups) events.push({ type: "backup", path: backUp(path) });

  const written = new Set(writes.map(({ place }) => place.slug));
  const untouched = members.filter(({ slug }) => !written.has(slug));
  const throughMaster = untouched.filter(({ destination }) => destination === "linked")
    .map(({ slug }) => slug).concat(MASTER);
  const completed: Completed = { settled: new Set(), writtenBack: [] };
  const { settled } = completed;
  const failures: unknown[] = [];
  function make(write: Write): boolean {
    const { slug, path, destination, gets, isJoining } = write.place;
    try {
      if (!replace(write, { master: home.master, events })) applied.changed = path;
      else {
        settled.add(slug);
        if (write.event) events.push(write.event);
      }
    } catch (error) {
      // One member that cannot be written must not stop the sync, unless it was asked for or must
      // lose its link.
      const isRequired = slug === MASTER || isJoining || gets === "own" || destination === "linked";
      if (isRequired) failures.push(error);
      else events.push({ type: "warning", message: reasonOf(error) });
    }
    return settled.has(slug);
  }

  // 1. No file is replaced before the ledger has what it held.
  let text = ledgerFile.text;
  if (masterWrite || writeBacks.length > 0 || writes.some(({ place }) => place.info)) {
    const pending = new Set([...written, ...masterWrite ? throughMaster : []]);
    text = writeLedger(home, ledgerAfter(decision, { ...completed, pending }), text);
  }
  // 2. The sources.
  for (const { source: { path }, server, tokens, mark } of markings) {
    try {
      // If the file has moved on, the sync that follows from that will see to its mark.
      if (mark) editSource(path, [markName(server), markEntry(mark)], { server, tokens });
      else editSource(path, [markName(server)]);
    } catch (error) {
      events.push({ type: "warning", message: reasonOf(error) });
    }
  }
  for (const writeBack of writeBacks) {
    const { server, spent, entry, source: { path } } = writeBack;
    try {
      if (!editSource(path, [server, entry], { server, tokens: spent })) applied.changed = path;
      else {
        completed.writtenBack.push(writeBack);
        events.push({ type: "written-back", server, path });
      }
    } catch (error) {
      const message = `a source keeps a spent token for ${server}: ${reasonOf(error)}`;
      events.push({ type: "warning", message });
    }
  }
  // 3. The copies. A link that should have gone would show all that the master is about to hold.
  const stuck = writes.filter((write) => write.to !== "link" && !make(write));
  const areLinksSafe = stuck.every(({ place }) => place.destination !== "linked");
  // 4. The master, and only then the new links to it.
  if (areLinksSafe && (!masterWrite || make(masterWrite))) {
    for (const slug of throughMaster) settled.add(slug);
    for (const write of writes) if (write.to === "link") make(write);
  }
  // 5. The ledger again, with what each file now holds.
  for (const { slug, file, destination } of untouched) {
    if (file || destination === "absent") settled.add(slug);
  }
  applied.ledger = ledgerAfter(decision, completed);
  writeLedger(home, applied.ledger, text);
  if (failures.length > 0) throw failures[0];
  return applied;
}

/** What `apply` would report if every write succeeded. */
export function pretend({ snapshot, writes, writeBacks }: SyncDecision): Applied {
  const events = writeBacks
    .map(({ server, source: { path } }): BridgeEvent => ({ type: "written-back", server, path }))
    .concat(writes.flatMap(({ event }) => event ?? []));
  return { ledger: snapshot.ledger, events };
}

/** Returns false if the file is no longer the one that was observed. */
function replace(
  { place, to }: Write,
  { master, events }: { master: string; events: BridgeEvent[] },
): boolean {
  const { path, info, file, role, contents } = place;
  const version = file ?? (info && { info });
  // What is the user's own, or could not be collected, is backed up.
  if (file && (role === "source" || (!file.entries && file.info.size > 0))) {
    if (!isStill(path, file)) return false;
    events.push({ type: "backup", path: backUp(path) });
  }
  try {
    if (to === "nothing") return !version || removeUnlessSaved(path, version);
    if (!info) makeFolder(dirname(path), 0o755);
  } catch (error) {
    throw cannotWrite(path, error);
  }
  const moveIntoPlace = unlessSavedMeanwhile(version);
  return to === "link"
    ? publish(path, (temporary) => Deno.symlinkSync(master, temporary), { moveIntoPlace })
    : writeAtomic(path, textOf(contents), { durable: true, moveIntoPlace });
}

/** Sets or removes one entry of a source. Returns false if it no longer has the `expected` tokens. */
export function editSource(
  path: string,
  [name, entry]: [string, JsonObject?],
  expected?: { server: string; tokens?: string },
): boolean {
  // Read again, because an earlier edit may have changed another of its entries.
  const file = reading(
    path,
    () => readAuthFile(path, { info: Deno.lstatSync(path), maxBytes: MAX_SOURCE_BYTES }),
  );
  if (!file.bytes || !file.entries) return false;
  if (expected && file.entries.get(expected.server)?.tokens !== expected.tokens) return false;
  // Parsed again, so that the other entries stay in the form that they have.
  const servers = new Map(parseAuthFile(file.bytes));
  if (entry) servers.set(name, entry);
  else servers.delete(name);
  return writeAtomic(path, formatJson(Object.fromEntries(servers)), {
    // A new time would move the file up the order in which first entries are picked.
    modifiedAt: file.info.mtime ?? undefined,
    durable: true,
    moveIntoPlace: unlessSavedMeanwhile(file),
  });
}

function textOf(contents: Contents): string {
  const entries = [...contents].map(([name, { entry }]) => [name, entry]);
  const text = formatJson(Object.fromEntries(entries));
  if (new TextEncoder().encode(text).length <= MAX_MASTER_BYTES) return text;
  throw new CursorIdError("failed", `what would be shared ${tooLarge(MAX_MASTER_BYTES).message}`, {
    hint: "leave some projects out with --exclude-root, or some servers with never_share",
  });
}
