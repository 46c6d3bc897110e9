// The rules between the two tables: which sign-ins are still live, and which one the master holds.
import { isUnder } from "../../system/paths.ts";
import { isSameUrl } from "../endpoint.ts";
import { type LedgerSignIn, LIVE, MASTER, signOut, WITHDRAWN } from "../store/ledger.ts";
import { oldestFirst, type Place } from "./place.ts";
import { type ServerDraft, whereAt } from "./server_draft.ts";

/** Brings one server's record up to date, once every place has been interpreted. */
export function settle(server: ServerDraft): void {
  const { record, situation: { request, places } } = server;
  const adopted = new Set<LedgerSignIn>();
  // The place that each sign-in lives in.
  const sourceOf = new Map<LedgerSignIn, Place>();
  for (const { place: slug } of server.holdings.values()) {
    const [place, signIn] = [places.get(slug), server.heldBy(slug)];
    if (!place || !signIn) continue;
    const isSource = place.role === "source";
    if (slug === signIn.madeIn || (isSource && !sourceOf.has(signIn))) sourceOf.set(signIn, place);
    if (isSource && place.isJoining) adopted.add(signIn);
  }
  // Someone who types --adopt means to use that sign-in. A profile adopts without looking.
  const revived = request.kind === "link" && !request.profile ? [...adopted] : [];
  for (const signIn of revived) signIn.state = LIVE;
  for (const signIn of record.signIns) {
    followProject(server, signIn, { holder: sourceOf.get(signIn), isAdopted: adopted.has(signIn) });
  }
  if (request.kind === "link" && request.restarted) endDoubt(server);
  pickShared(server, revived);
  if (request.kind === "forget" && request.server === record.name) {
    const isSpared = (signIn?: LedgerSignIn) => isAtAnotherUrl(signIn, request.url);
    for (const it of record.signIns) {
      if (it.confinedBy !== "exclusion" && !isSpared(it)) signOut(it, record.nextId);
    }
    if (!isSpared(server.byId.get(record.shared))) record.signedOut = true;
    server.note("signed-out", "forgotten");
  }
  pickRegistration(server);
}

/** A URL that needs an unset variable may be the same one, so it does not count as another. */
function isAtAnotherUrl(signIn: LedgerSignIn | undefined, url?: string): boolean {
  const made = signIn?.endpoint;
  return !!url && !!made?.url && !made.needs && !isSameUrl(made.url, url);
}

/** Follows what has become of the project that a sign-in was made in. */
function followProject(
  server: ServerDraft,
  signIn: LedgerSignIn,
  { holder, isAdopted }: { holder?: Place; isAdopted: boolean },
): void {
  const { places, snapshot: { excludedRoots } } = server.situation;
  const source = signIn.origin ? undefined : holder;
  if (source) locate(server, signIn, source);
  if (isAdopted || source?.role === "member") signIn.origin ??= "adopted";
  if (!source && !signIn.origin && signIn.state.is === "live") {
    // What a member refreshed may be the only live token.
    if (signIn.refreshedInMember) signIn.origin = "link";
    else signIn.state = WITHDRAWN;
  }

  if (signIn.confinedBy === "doubt") return;
  const project = source ?? places.get(signIn.madeIn ?? "");
  const isExcluded = project
    ? project.exclusion === "user" || (project.exclusion === "task" && !signIn.origin)
    : signIn.confinedBy ||
      signIn.repositories?.some((it) => excludedRoots.some((root) => isUnder(it, root)));
  signIn.confinedBy = isExcluded ? "exclusion" : undefined;
}

/** Fills in what was not known when the sign-in was first seen. A known URL never changes. */
function locate(server: ServerDraft, signIn: LedgerSignIn, source: Place): void {
  signIn.madeIn = source.slug;
  if (source.repositories.length > 0) signIn.repositories ??= source.repositories;
  if (signIn.endpoint?.url || !source.entries) return;
  const endpoint = server.endpointAt(source);
  if (!signIn.endpoint || signIn.endpoint.declared === endpoint?.declared) {
    signIn.endpoint = endpoint;
  }
}

/** The members that are being linked have no agent with an earlier account any more. */
function endDoubt({ record, holdings, situation: { places } }: ServerDraft): void {
  for (const holding of holdings.values()) {
    if (!places.get(holding.place)?.isJoining) continue;
    holding.switchedAt = undefined;
    holding.ids = holding.ids.slice(0, 1);
  }
  for (const signIn of record.signIns) {
    if (signIn.confinedBy !== "doubt" || !places.get(signIn.madeIn ?? "")?.isJoining) continue;
    signIn.state = WITHDRAWN;
  }
}

/** Keeps the shared sign-in until there is a new one. */
function pickShared(server: ServerDraft, revived: LedgerSignIn[]): void {
  const { record, situation: { snapshot } } = server;
  const before = server.byId.get(record.shared);
  const live = record.signIns.toReversed()
    .filter(({ state, entry, confinedBy }) => state.is === "live" && entry && !confinedBy);
  const wasLive = before && !record.signedOut;

  let next = live.filter(({ id }) => id >= server.firstNewId).sort((a, b) => b.at - a.at).at(0);
  const inMaster = live.find((signIn) => signIn === server.heldBy(MASTER));
  if (!snapshot.ledgerFile.text && inMaster) {
    // There is no telling which tokens are spent, and the master is where refreshes land.
    next = inMaster;
    for (const other of live) {
      if (other !== next && other.client === next.client) other.state = WITHDRAWN;
    }
  }
  if (record.signedOut) next ??= live.find((signIn) => revived.includes(signIn));
  if (!next && !record.signedOut && !(before && live.includes(before))) {
    if (before) server.note("removed", "the project that it came from is gone or excluded");
    record.shared = undefined;
    next = live[0];
  }
  if (!next) return;
  record.shared = next.id;
  record.signedOut = undefined;
  if (wasLive) server.note("switched", `switched to the sign-in made ${whereAt(next.madeIn)}`);
  else server.note("added", `shares the sign-in made ${whereAt(next.madeIn)}`);
}

/** While nobody is signed in, the newest source's bare registration is shared. */
function pickRegistration({ record, holdings, situation: { places } }: ServerDraft): void {
  const previous = record.registration;
  record.registration = undefined;
  if (record.shared !== undefined || record.signedOut || record.neverShared) return;
  const source = [...holdings.values()].filter(({ isBare }) => isBare)
    .flatMap(({ place }) => places.get(place) ?? [])
    .filter(({ role, exclusion }) => role === "source" && !exclusion)
    .sort(oldestFirst).findLast(({ slug, entries }) => entries || slug === previous?.source);
  if (!source) return;
  const entry = source.entries ? source.entries.get(record.name)?.value : previous?.entry;
  record.registration = entry && { source: source.slug, entry };
}
