// What one place's entry means. docs/reference/bridge.md has the same rows under the same numbers.
import { type Entry, refreshTokenOf } from "../../cursor/entry.ts";
import type { Holding, LedgerSignIn } from "../store/ledger.ts";
import { type ServerDraft, whereAt } from "./server.ts";
import type { Place } from "./types.ts";

const MAX_SPENT = 1000;
const MAX_REPLACED = 4;

/** What a place has under a name now, and in `holding`, what it had. */
export interface Sighting {
  place: Place;
  entry?: Entry;
  holding: Holding;
  /** The sign-in whose latest or spent tokens these are. */
  owner?: LedgerSignIn;
  /** Whether each entry that is left in the file is as the bridge wrote it. */
  isOtherwiseUnchanged: boolean;
}

/** The sign-in that the place holds; undefined if the row does not fit. */
export type RowOutcome = LedgerSignIn | "none" | undefined;

/** The first row that fits acts. */
export const TABLE = [copy, staleCopy, refresh, newSignIn, signOutOrLoss];

/** Row 1: a sign-in's latest tokens are a copy of it. */
function copy(server: ServerDraft, { place, entry, owner: signIn }: Sighting): RowOutcome {
  if (!signIn || signIn.tokens !== entry!.tokens) return undefined;
  // Of several files in which a sign-in is first seen, the newest is its source.
  if (signIn.id >= server.firstNewId && !signIn.origin && place.role === "source") {
    signIn.madeIn = place.key;
    signIn.at = Math.min(place.modifiedAt, server.world.nowMs);
  }
  const isOriginal = place.role === "source" && place.key === signIn.madeIn &&
    !signIn.refreshedInMember && entry!.client === signIn.client;
  if (isOriginal || !signIn.entry) signIn.entry = entry!.value;
  return signIn;
}

/** Row 2: a sign-in's spent tokens are a stale copy, which will get the latest. */
function staleCopy(
  server: ServerDraft,
  { place, entry, holding, owner: signIn }: Sighting,
): RowOutcome {
  if (!signIn?.spent?.includes(entry!.tokens!)) return undefined;
  if (holding.tokens !== entry!.tokens && place.role !== "source") {
    server.note("undone", `replaced spent tokens that were put back ${whereAt(place.key)}`);
  }
  // Beside another client they are of no use, and that client's entry is not ours to replace.
  return entry!.client === signIn.client ? signIn : "none";
}

/** Row 3: unknown tokens that follow a sign-in's in one file are its refresh. */
function refresh(server: ServerDraft, sighting: Sighting): RowOutcome {
  const { place, entry, holding } = sighting;
  const signIn = entry?.tokens && !sighting.owner && predecessor(server, sighting);
  if (!signIn) return undefined;
  // Places come oldest first, so of two refreshes the later wins. Only a file that could not be
  // read when the other was found can come too late.
  const isTooLate = holding.tokens !== signIn.tokens && place.modifiedAt < signIn.at;
  const loser = isTooLate ? entry : { value: signIn.entry, tokens: signIn.tokens };
  signIn.spent = [...signIn.spent ?? [], loser.tokens!].slice(-MAX_SPENT);
  if (loser.value) signIn.replaced = [loser.value, ...signIn.replaced ?? []].slice(0, MAX_REPLACED);
  if (!isTooLate) {
    const before = refreshTokenOf(signIn.entry);
    if (before) signIn.rotates ||= before !== refreshTokenOf(entry.value);
    if (signIn.entry) server.note("refreshed", `refreshed ${whereAt(place.key)}`);
    signIn.entry = entry.value;
    signIn.tokens = entry.tokens!;
    signIn.at = Math.min(place.modifiedAt, server.world.nowMs);
    signIn.refreshedInMember = place.role !== "source" || undefined;
    // A provider has just honoured it.
    if (place.role === "source") signIn.isWithdrawn = undefined;
  }
  server.byTokens.set(entry.tokens, signIn);
  return signIn;
}

function predecessor(
  server: ServerDraft,
  { place, entry, holding }: Sighting,
): LedgerSignIn | undefined {
  const refreshToken = refreshTokenOf(entry!.value);
  const held = holding.ids.flatMap((id) => server.byId.get(id) ?? []);
  // A process that is still running may have any sign-in that this file has held. A fixed client
  // does not say which, so it can only continue the present one, and only at the same URL.
  const isPresent = (signIn: LedgerSignIn) =>
    signIn === server.heldIn(holding) &&
    !server.world.isElsewhere(place, server.record.name, signIn.endpoint);
  return held.find((it) => refreshToken && refreshToken === refreshTokenOf(it.entry)) ??
    held.find((it) => it.client === entry!.client && (isPresent(it) || server.hasOwnClient(it)));
}

/** Row 4: other unknown tokens are a new sign-in. */
function newSignIn(server: ServerDraft, { place, entry, owner }: Sighting): RowOutcome {
  if (!entry?.tokens || owner) return undefined;
  const { record, world } = server;
  const signIn: LedgerSignIn = {
    id: record.nextId++,
    tokens: entry.tokens,
    client: entry.client,
    at: Math.min(place.modifiedAt, world.nowMs),
    entry: entry.value,
    origin: place.role === "source" ? undefined : "link",
    madeIn: place.maker,
    repositories: place.repositories.length > 0 ? place.repositories : undefined,
    endpoint: world.endpointAt(place, record.name),
  };
  server.add(signIn);
  return signIn;
}

/** Row 5: no tokens where there were some is a sign-out, or a loss that will be made good. */
function signOutOrLoss(server: ServerDraft, sighting: Sighting): RowOutcome {
  const { place, entry, holding, isOtherwiseUnchanged } = sighting;
  if (entry?.tokens) return undefined;
  const signIn = server.heldIn(holding);
  // Signing out deletes one entry and changes no other. An older process that never had the entry
  // saves because something else changed.
  const isLoss = place.role !== "source" && (entry || !holding.view || !isOtherwiseUnchanged);
  if (signIn && isLoss) {
    server.note("restored", `restored, as it went missing ${whereAt(place.key)}`);
    return "none";
  }
  // After a sign-out or a new registration, the next tokens here are a new sign-in.
  if (signIn || entry) holding.ids = [];
  if (!signIn || (place.role === "source" && place.key !== signIn.madeIn)) return "none";
  // An entry that stays had its tokens refused, perhaps only because a member has spent them.
  if (entry && entry.client === signIn.client && signIn.refreshedInMember) return "none";
  signIn.signedOutAt ??= server.firstNewId;
  if (signIn.id === server.record.shared) server.record.signedOut = true;
  if (signIn.entry) server.note("signed-out", `signed out ${whereAt(place.key)}`);
  return "none";
}
