// The first table: what an entry in one file means. docs/reference/bridge.md has the same rows
// under the same numbers.
import { cursorView, type Entry, refreshTokenOf } from "../../cursor/entry.ts";
import { type Holding, type LedgerSignIn, LIVE, signOut, withLatest } from "../store/ledger.ts";
import { isMarkName, markIn, NO_SIGN_IN } from "./marks.ts";
import type { Place } from "./place.ts";
import { type ServerDraft, whereAt } from "./server_draft.ts";

const MAX_SPENT = 1000;
const MAX_REPLACED = 4;

/** What a place has under one server's name now, and in `holding`, what it had. */
interface Found {
  place: Place;
  holding: Holding;
  /** The entry, if it has tokens. */
  entry?: Entry & { tokens: string };
  /** The entry, if it has none. */
  registration?: Entry;
  /** Whether each entry that is left in the file is as the bridge wrote it. */
  isOtherwiseUnchanged: boolean;
}

/** The sign-in that the place holds; undefined if the row does not fit. */
type RowOutcome = LedgerSignIn | "none" | undefined;

/** The first row that fits acts. */
export const MEANINGS = [copy, staleCopy, doubtfulRefresh, refresh, newSignIn, signOutOrLoss];

/** Applies the table to each name that a place has or had, and notes what it now holds. */
export function interpret(place: Place, servers: Map<string, ServerDraft>): void {
  const { slug, role, entries } = place;
  if (!entries) return;
  const isOtherwiseUnchanged = role !== "source" &&
    [...entries].every(([name, { value }]) =>
      isMarkName(name) || servers.get(name)?.holdings.get(slug)?.view === cursorView(value)
    );
  for (const [name, server] of servers) {
    const stored = entries.get(name);
    if (!stored && !server.holdings.has(slug)) continue;
    const holding = server.holdings.get(slug) ?? { place: slug, ids: [] };
    const entry = stored?.tokens ? { ...stored, tokens: stored.tokens } : undefined;
    const registration = entry ? undefined : stored;
    const found = { place, holding, entry, registration, isOtherwiseUnchanged };
    let outcome: RowOutcome;
    for (const row of MEANINGS) outcome ??= row(server, found);

    const signIn = outcome === "none" ? undefined : outcome;
    if (signIn && signIn !== server.heldBy(slug)) {
      if (role !== "master" && server.isSwitch(holding, signIn)) {
        holding.switchedAt = server.situation.snapshot.nowMs;
      }
      holding.ids = withLatest(holding.ids, signIn);
      if (role === "source") restore(signIn);
    }
    holding.tokens = signIn && entry?.tokens;
    holding.isBare = role === "source" && registration ? true : undefined;
    server.holdings.set(slug, holding);
  }
}

/** Row 1: a sign-in's latest tokens are a copy of it. */
function copy(server: ServerDraft, { place, entry }: Found): RowOutcome {
  const signIn = server.byTokens.get(entry?.tokens);
  if (!entry || signIn?.tokens !== entry.tokens) return undefined;
  // Of several files in which a sign-in is first seen, the newest is its source.
  if (signIn.id >= server.firstNewId && !signIn.origin && place.role === "source") {
    signIn.madeIn = place.slug;
    signIn.at = server.timeOf(place);
  }
  const isOriginal = place.role === "source" && place.slug === signIn.madeIn &&
    !signIn.refreshedInMember && entry.client === signIn.client;
  if (isOriginal || !signIn.entry) signIn.entry = entry.value;
  return signIn;
}

/** Row 2: a sign-in's spent tokens are a stale copy, which will get the latest. */
function staleCopy(server: ServerDraft, { place, entry, holding }: Found): RowOutcome {
  const signIn = server.byTokens.get(entry?.tokens);
  if (!entry || !signIn?.spent?.includes(entry.tokens)) return undefined;
  if (holding.tokens !== entry.tokens && place.role !== "source") {
    server.note("undone", `replaced spent tokens that were put back ${whereAt(place.slug)}`);
  }
  // Beside another client they are of no use, and that client's entry is not ours to replace.
  return entry.client === signIn.client ? signIn : "none";
}

/**
 * Row 3: after a project's account at a fixed client has been switched, a running agent may still
 * have the earlier one. Unless the save shows which it had, its tokens stay in that project.
 */
function doubtfulRefresh(server: ServerDraft, found: Found): RowOutcome {
  const { place, entry, holding: { switchedAt } } = found;
  if (!entry || switchedAt === undefined || server.byTokens.has(entry.tokens)) return undefined;
  const { bootedAtMs } = server.situation.snapshot;
  const isFromLaterAgent = switchedAt < bootedAtMs && bootedAtMs <= place.modifiedAt;
  if (isFromLaterAgent || byRefreshToken(server, found) || byMark(server, found)) return undefined;
  const present = byClient(server, found);
  if (!present || present.confinedBy === "doubt" || server.hasOwnClient(present)) return undefined;
  server.note(
    "doubtful",
    `the tokens saved ${whereAt(place.slug)} may be of an earlier account, so they stay there`,
  );
  // The save took it out of its source, where nobody asked for that.
  if (place.slug === present.madeIn) present.origin ??= "adopted";
  const { endpoint } = present;
  return Object.assign(addSignIn(server, place, entry), { confinedBy: "doubt", endpoint });
}

/** Row 4: unknown tokens that follow a sign-in's in one file are its refresh. */
function refresh(server: ServerDraft, found: Found): RowOutcome {
  const { place, entry, holding } = found;
  if (!entry || server.byTokens.has(entry.tokens)) return undefined;
  const signIn = byRefreshToken(server, found) ?? byMark(server, found) ?? byClient(server, found);
  if (!signIn) return undefined;
  // Places come oldest first, so of two refreshes the later wins. Only a file that could not be
  // read when the other was found can come too late.
  const isTooLate = holding.tokens !== signIn.tokens && place.modifiedAt < signIn.at;
  const loser = isTooLate ? entry : { value: signIn.entry, tokens: signIn.tokens };
  signIn.spent = [...signIn.spent ?? [], loser.tokens].slice(-MAX_SPENT);
  if (loser.value) signIn.replaced = [loser.value, ...signIn.replaced ?? []].slice(0, MAX_REPLACED);
  if (!isTooLate) {
    const before = refreshTokenOf(signIn.entry);
    if (before) signIn.rotates ||= before !== refreshTokenOf(entry.value);
    if (server.idsInUse.has(signIn.id)) {
      server.note("refreshed", `refreshed ${whereAt(place.slug)}`);
    }
    signIn.entry = entry.value;
    signIn.tokens = entry.tokens;
    signIn.at = server.timeOf(place);
    signIn.refreshedInMember = place.role !== "source" || undefined;
    // A provider has just honoured it.
    if (place.role === "source") restore(signIn);
  }
  server.byTokens.set(entry.tokens, signIn);
  return signIn;
}

/** Row 5: other unknown tokens are a new sign-in. */
function newSignIn(server: ServerDraft, { place, entry }: Found): RowOutcome {
  return entry && !server.byTokens.has(entry.tokens) ? addSignIn(server, place, entry) : undefined;
}

/** Row 6: no tokens where there were some is a sign-out, or a loss that will be made good. */
function signOutOrLoss(server: ServerDraft, found: Found): RowOutcome {
  const { place, entry, registration, holding, isOtherwiseUnchanged } = found;
  if (entry) return undefined;
  const signIn = server.heldBy(place.slug);
  // Signing out deletes one entry and changes no other. An older process that never had the entry
  // saves because something else changed.
  const isLoss = place.role !== "source" &&
    (registration || !holding.view || !isOtherwiseUnchanged);
  if (signIn && isLoss) {
    server.note("restored", `restored, as it went missing ${whereAt(place.slug)}`);
    return "none";
  }
  // After a sign-out or a new registration, the next tokens here are a new sign-in.
  if (signIn || registration) holding.ids = [];
  // A running agent still has the account, and its refresh would pass for one of the next account's.
  if (signIn && place.role !== "master" && !server.hasOwnClient(signIn)) {
    holding.switchedAt = server.situation.snapshot.nowMs;
  }
  if (!signIn || (place.role === "source" && place.slug !== signIn.madeIn)) return "none";
  // An entry that stays had its tokens refused, perhaps only because a member has spent them.
  if (registration && registration.client === signIn.client && signIn.refreshedInMember) {
    return "none";
  }
  signOut(signIn, server.firstNewId);
  if (signIn.id === server.record.shared) server.record.signedOut = true;
  if (signIn.entry) server.note("signed-out", `signed out ${whereAt(place.slug)}`);
  return "none";
}

/** A process that is still running may have any sign-in that its file has held. */
function onceHeld(server: ServerDraft, { ids }: Holding): LedgerSignIn[] {
  return ids.flatMap((id) => server.byId.get(id) ?? []);
}

function byRefreshToken(server: ServerDraft, { entry, holding }: Found): LedgerSignIn | undefined {
  const token = refreshTokenOf(entry?.value);
  return onceHeld(server, holding).find((it) => token && token === refreshTokenOf(it.entry));
}

/** An agent that loaded no sign-in has the one that it then made, which is the file's own. */
function byMark(server: ServerDraft, { place, entry, holding }: Found): LedgerSignIn | undefined {
  const mark = holding.switchedAt === undefined ? undefined : markIn(place, server.record.name);
  const wasLoaded = (signIn: LedgerSignIn) =>
    mark === NO_SIGN_IN
      ? signIn === server.heldBy(place.slug) && signIn.madeIn === place.slug
      : signIn === server.byTokens.get(mark);
  return onceHeld(server, holding).find((it) =>
    wasLoaded(it) && it.state.is === "live" && it.client === entry?.client &&
    !server.isElsewhere(place, it.endpoint)
  );
}

/** A fixed client names no sign-in, so it continues only the present one, at the same URL. */
function byClient(server: ServerDraft, { place, entry, holding }: Found): LedgerSignIn | undefined {
  const isPresent = (signIn: LedgerSignIn) =>
    signIn === server.heldBy(place.slug) && !server.isElsewhere(place, signIn.endpoint);
  return onceHeld(server, holding)
    .find((it) => it.client === entry?.client && (isPresent(it) || server.hasOwnClient(it)));
}

function addSignIn(
  server: ServerDraft,
  place: Place,
  entry: Entry & { tokens: string },
): LedgerSignIn {
  const signIn: LedgerSignIn = {
    id: server.record.nextId++,
    state: LIVE,
    tokens: entry.tokens,
    client: entry.client,
    at: server.timeOf(place),
    entry: entry.value,
    origin: place.role === "source" ? undefined : "link",
    madeIn: place.maker,
    repositories: place.repositories.length > 0 ? place.repositories : undefined,
    endpoint: server.endpointAt(place),
  };
  server.add(signIn);
  return signIn;
}

/** A sign-in that had lost its source has one again. */
function restore(signIn: LedgerSignIn): void {
  if (signIn.state.is === "withdrawn") signIn.state = LIVE;
}
