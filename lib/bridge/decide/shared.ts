// Which sign-ins may be shared, and which one the master holds.
import type { LedgerSignIn } from "../store/ledger.ts";
import { type ServerDraft, whereAt } from "./server.ts";
import { MASTER, type Place } from "./types.ts";

/** Follows what has become of the project that each sign-in was made in. */
export function followProjects(server: ServerDraft, sourceOf: Map<LedgerSignIn, Place>): void {
  const { record, world: { places, adopting }, world } = server;
  const adopted = server.heldIn(adopting && server.holdings.get(adopting.key));
  for (const signIn of record.signIns) {
    const source = signIn.origin ? undefined : sourceOf.get(signIn);
    if (source) locate(server, signIn, source);
    if (signIn === adopted || source?.role === "member") signIn.origin ??= "adopted";
    if (signIn === adopted && adopting!.endsSignOut) {
      signIn.signedOutAt = signIn.isWithdrawn = undefined;
    }
    // What a member refreshed may be the only live token.
    if (!source && signIn.refreshedInMember && !signIn.isWithdrawn) signIn.origin ??= "link";
    if (!source && !signIn.origin) signIn.isWithdrawn = true;

    const project = source ?? places.get(signIn.madeIn!);
    const isConfined = project
      ? project.exclusion === "user" || (project.exclusion === "task" && !signIn.origin)
      : signIn.isConfined || signIn.repositories?.some(world.isExcluded);
    if (isConfined || signIn.isConfined) signIn.isConfined = isConfined || undefined;
  }
}

/** Fills in what was not known when the sign-in was first seen. A known URL never changes. */
function locate({ world, record }: ServerDraft, signIn: LedgerSignIn, source: Place): void {
  signIn.madeIn = source.key;
  const isJustFound = !signIn.repositories && source.repositories.length > 0;
  if (isJustFound) signIn.repositories = source.repositories;
  if (signIn.endpoint?.url || !(isJustFound || source.entries)) return;
  const endpoint = world.endpointAt(source, record.name);
  if (!signIn.endpoint || signIn.endpoint.declared === endpoint?.declared) {
    signIn.endpoint = endpoint;
  }
}

/** Keeps the shared sign-in until there is a new one. `offered` has the latest first. */
export function pin(server: ServerDraft, offered: LedgerSignIn[]): void {
  const { record, world } = server;
  const before = server.byId.get(record.shared);
  const live = offered.filter(({ signedOutAt }) => signedOutAt === undefined);
  const liveIn = (key?: string) =>
    live.find((signIn) => signIn === server.heldIn(server.holdings.get(key!)));
  const wasLive = before && !record.signedOut;

  let next = live.filter(({ id }) => id >= server.firstNewId).sort((a, b) => b.at - a.at).at(0);
  if (!world.hasMemory && liveIn(MASTER)) {
    // There is no telling which tokens are spent, and the master is where refreshes land.
    next = liveIn(MASTER)!;
    for (const other of live) {
      if (other !== next && other.client === next.client) other.isWithdrawn = true;
    }
  }
  if (record.signedOut && world.adopting?.endsSignOut) next ??= liveIn(world.adopting.key);
  if (!next && !record.signedOut && !live.includes(before!)) {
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
export function pickRegistration({ record, holdings, world }: ServerDraft): void {
  const previous = record.registration;
  record.registration = undefined;
  if (record.shared !== undefined || record.signedOut || record.neverShared) return;
  const source = [...holdings.values()].filter(({ isBare }) => isBare)
    .map(({ place }) => world.places.get(place)!)
    .filter(({ role, exclusion }) => role === "source" && !exclusion)
    .sort(oldestFirst).findLast(({ key, isUnusable }) => !isUnusable || key === previous?.source);
  if (!source) return;
  const entry = source.isUnusable ? previous!.entry : world.read(source)?.get(record.name)?.value;
  record.registration = entry && { source: source.key, entry };
}

/** Among files of one age, the first path counts as the newest. */
export function oldestFirst(a: Place, b: Place): number {
  return a.modifiedAt - b.modifiedAt || (`${a.key}/` < `${b.key}/` ? 1 : -1);
}
