// The events of a decision that do not depend on which files get written.
import { isSameValue } from "../../cursor/entry.ts";
import { plural } from "../../system/text.ts";
import type { BridgeEvent, Change } from "../events.ts";
import { isUnreadable } from "../snapshot.ts";
import type { Merged, Withheld } from "./merge.ts";

const MAX_SOURCE_WARNINGS = 3;

export function newsOf(merged: Merged): BridgeEvent[] {
  const changes = [...merged.changes, ...otherMasterChanges(merged)]
    .sort((a, b) => +(a.server > b.server) - +(a.server < b.server));
  const events: BridgeEvent[] = changes.map((change) => ({ type: "change", ...change }));
  for (const member of merged.members.filter((it) => !isUnreadable(it))) {
    const { gets, path, contents, folders: [workspace = path] } = member;
    if (gets === "own") events.push({ type: "left", path, kept: [...contents.keys()] });
    if (gets === "nothing") {
      events.push({ type: "dropped", workspace, reason: "its folder is gone" });
    }
  }
  return [
    ...events,
    ...withheldEvents(
      merged.withheld.filter(({ isHeld, member }) =>
        isHeld || member.isJoining || member.gets === "own"
      ),
    ),
    ...warningsOf(merged).map((message) => ({ type: "warning", message } as const)),
  ];
}

export function withheldEvents(withheld: Withheld[]): BridgeEvent[] {
  return withheld
    .map(({ workspace, server, reason }) => ({ type: "withheld", workspace, server, reason }));
}

/** The `never_share` servers whose tokens are about to leave the master or the ledger. */
export function takenOut({ records, snapshot: { ledger, master } }: Merged): string[] {
  return records.filter(({ name, neverShared, signIns }) => {
    if (!neverShared) return false;
    const before = ledger.servers.find((record) => record.name === name);
    const tokens = master?.entries?.get(name)?.tokens;
    const isNews = signIns.some((it) => it.tokens === tokens) &&
      !before?.signIns.some((it) => it.tokens === tokens);
    return isNews || (before && !before.neverShared && before.signIns.some(({ entry }) => entry));
  }).map(({ name }) => name);
}

/** Where the master's file differs from what it should hold, although no sign-in has changed. */
function otherMasterChanges(merged: Merged): Change[] {
  const { changes, records, master, isStopped } = merged;
  const explained = new Set(changes.map(({ server }) => server));
  const leaving = takenOut(merged);
  return records.flatMap(({ name: server, neverShared }): Change | [] => {
    const [wanted, published] = [master.contents.get(server), master.entries?.get(server)];
    if (leaving.includes(server) || (neverShared && published?.tokens)) {
      return { server, kind: "withheld", message: "taken out, as never_share asks" };
    }
    if (explained.has(server) || isSameValue(wanted?.entry, published?.value)) return [];
    if (wanted && published && published.tokens === wanted.signIn?.tokens) {
      return { server, kind: "updated", message: "its entry was brought up to date" };
    }
    if (!published?.tokens) {
      if (wanted?.signIn) return { server, kind: "restored", message: "restored to the master" };
      const message = wanted ? "registered, but not signed in" : "dropped a bare registration";
      return { server, kind: wanted ? "added" : "updated", message };
    }
    return isStopped
      ? { server, kind: "withheld", message: "left with one holder while nothing is watching" }
      : { server, kind: "undone", message: "took tokens that are not shared out of the master" };
  });
}

function warningsOf({ snapshot, master, members }: Merged): string[] {
  const { home, projects, ledgerFile, globalServers: { file, problem } } = snapshot;
  // A member's invalid file is backed up and replaced.
  const skipped = projects.filter((it) => it.problem && !(it.member && it.file));
  const warnings = skipped.slice(0, MAX_SOURCE_WARNINGS)
    .map(({ path, problem }) => `skipped ${path}: it ${problem}`);
  const unnamed = skipped.length - warnings.length;
  if (unnamed > 0) warnings.push(`skipped ${plural(unnamed, "more file")}; see: cursor-id doctor`);
  if (ledgerFile.problem) warnings.push(`${home.ledger} ${ledgerFile.problem}; starting a new one`);
  if (problem && master.contents.size + members.length > 0) warnings.push(`${file} ${problem}`);
  return warnings;
}
