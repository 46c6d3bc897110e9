// Which files have to change, and whether each member gets a link or a copy.
import { isSameValue } from "../../cursor/entry.ts";
import type { McpConfig } from "../../cursor/mcp_config.ts";
import { isPrivate, isWritable } from "../../system/read.ts";
import { plainName } from "../config.ts";
import type { BridgeEvent } from "../events.ts";
import { isUnreadable } from "../snapshot.ts";
import type { Merged, Receiver } from "./merge.ts";

/** A change to the master or to a member's auth file. */
export interface Write {
  place: Receiver;
  to: "link" | "copy" | "nothing";
  /** What to report once it is done. */
  event?: BridgeEvent;
}

export function memberWrites(merged: Merged): Write[] {
  const needsCopy = copyTest(merged);
  return merged.members.flatMap((place) => {
    const to = targetOf(place, needsCopy(place));
    if (!to) return [];
    const isUpdate = place.gets === "shared" && !place.isJoining;
    return { place, to, event: isUpdate ? { type: "updated", path: place.path } : undefined };
  });
}

/** Whether Cursor would find just its contents in the file, and nobody else could. */
export function isUpToDate({ file, contents }: Receiver): boolean {
  return !!file && !file.problem && isPrivate(file.info) && isWritable(file.info) &&
    file.entries?.size === contents.size &&
    [...contents].every(([name, { entry }]) => isSameValue(entry, file.entries?.get(name)?.value));
}

function targetOf(member: Receiver, needsCopy: boolean): Write["to"] | undefined {
  const { destination, gets, contents } = member;
  // Only `link` replaces another's link, and a file that cannot be read may hold a refresh.
  const isForeign = destination === "foreign-link" && !member.isJoining;
  if (isForeign || destination === "special" || isUnreadable(member)) return undefined;
  if (gets !== "shared" && contents.size === 0) {
    return destination === "absent" ? undefined : "nothing";
  }
  if (gets === "shared" && !needsCopy) return destination === "linked" ? undefined : "link";
  return isUpToDate(member) ? undefined : "copy";
}

/**
 * What Cursor 1.2.0 saves through a link reaches every other link at once, and nothing says where
 * it was saved. So a member whose next save might not be for all gets a file of its own, as does
 * one whose entries differ from the master's.
 */
function copyTest({ snapshot, urls, members, master }: Merged): (it: Receiver) => boolean {
  const staying = members.filter(({ gets }) => gets === "shared");
  const conflicting = urls.conflicting(staying.flatMap(({ folders }) => folders));
  const neverShared = new Set(snapshot.ledger.lastConfig.never_share.map(plainName));
  const hasPrivateServer = (config: McpConfig) =>
    [...config.urls].some(([server, url]) => url && neverShared.has(plainName(server)));
  const isPrivateEverywhere = hasPrivateServer(snapshot.globalServers);
  return ({ exclusion, folders, contents }) =>
    exclusion === "user" || isPrivateEverywhere ||
    folders.some((it) => conflicting.has(it) || hasPrivateServer(urls.ownConfig(it))) ||
    contents.size !== master.contents.size ||
    [...contents].some(([name, { entry }]) => entry !== master.contents.get(name)?.entry);
}
