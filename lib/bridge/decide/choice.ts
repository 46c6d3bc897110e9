// The second table: which sign-in a member gets. docs/reference/bridge.md has the same rows under
// the same numbers.
import type { LedgerSignIn } from "../store/ledger.ts";
import type { Place } from "./place.ts";
import type { ServerDraft } from "./server_draft.ts";

/** One server's sign-ins, grouped for the rows. Each list has the latest first. */
export interface Candidates {
  server: ServerDraft;
  byMaker: Map<string | undefined, LedgerSignIn[]>;
  /** Those that may go to other projects, with the shared one ahead of the rest. */
  offered: LedgerSignIn[];
  shared: LedgerSignIn[];
  ofKnownRepository: LedgerSignIn[];
}

type Row = (candidates: Candidates, member: Place) => LedgerSignIn[];

/** A member gets the first sign-in of these rows that is safe there. */
const CHOICES: Row[] = [staysHere, ofItsRepository, theShared, anyOther];

/**
 * Row 1: a sign-in made in this member that may go nowhere else, or one at a fixed client that it
 * brought along. Switching that account would put the member's next refresh in doubt.
 */
function staysHere({ server, byMaker }: Candidates, { slug }: Place): LedgerSignIn[] {
  return (byMaker.get(slug) ?? []).filter((signIn) =>
    server.isConfined(signIn) || (signIn.origin === "adopted" && !server.hasOwnClient(signIn))
  );
}

/** Row 2: one made in any worktree of its own repository. */
function ofItsRepository({ ofKnownRepository }: Candidates, member: Place): LedgerSignIn[] {
  return ofKnownRepository
    .filter(({ repositories }) => repositories?.some((it) => member.repositories.includes(it)));
}

/** Row 3: the one in the master. */
function theShared({ shared }: Candidates): LedgerSignIn[] {
  return shared;
}

/** Row 4: any other. */
function anyOther({ offered }: Candidates): LedgerSignIn[] {
  return offered;
}

/** For a member that is being unlinked. Tokens in doubt may be a refresh of another project's. */
function madeHere({ byMaker }: Candidates, { slug }: Place): LedgerSignIn[] {
  return (byMaker.get(slug) ?? []).filter(({ confinedBy }) => confinedBy !== "doubt");
}

export function candidatesOf(server: ServerDraft): Candidates {
  // One that was signed out is listed too, because it keeps older accounts from taking its place.
  const usable = server.record.signIns.toReversed()
    .filter(({ state, entry }) => state.is === "signed-out" || (state.is === "live" && entry));
  const free = usable.filter((signIn) => !server.isConfined(signIn));
  const shared = free.filter(({ id }) => id === server.record.shared);
  const offered = [...shared, ...free];
  const ofKnownRepository = offered.filter(({ repositories }) => repositories);
  const byMaker = Map.groupBy(usable, ({ madeIn }) => madeIn);
  return { server, byMaker, offered, shared, ofKnownRepository };
}

/** `withheld` is what the place would have got, if it gets nothing because nothing is safe there. */
export function choose(
  candidates: Candidates,
  place: Place,
): { signIn?: LedgerSignIn; withheld?: LedgerSignIn } {
  let lowestId = 0;
  let withheld: LedgerSignIn | undefined;
  for (const row of rowsFor(place)) {
    for (const signIn of row(candidates, place)) {
      if (signIn.id < lowestId) continue;
      const { state } = signIn;
      if (!isSafeIn(candidates.server, place, signIn)) {
        if (state.is === "live") withheld ??= signIn;
      } else if (state.is === "signed-out") lowestId = Math.max(lowestId, state.firstSuccessorId);
      else return { signIn };
    }
  }
  return { withheld };
}

function rowsFor({ role, gets }: Place): Row[] {
  if (role === "master") return [theShared];
  if (gets === "own") return [madeHere];
  return gets === "shared" ? CHOICES : [];
}

function isSafeIn(server: ServerDraft, place: Place, signIn: LedgerSignIn): boolean {
  // What is kept to its own project is there as it would be without the bridge.
  if (server.isConfined(signIn) && signIn.confinedBy !== "doubt") return true;
  if (place.gets === "own") return !server.isElsewhere(place, signIn.endpoint);
  // With a fixed client, a sign-in made in an excluded project would pass for a refresh.
  if (place.exclusion === "user" && !server.hasOwnClient(signIn)) return false;
  const offer = { server: server.record.name, made: signIn.endpoint };
  return place.folders.every((folder) => server.situation.urls.fits(folder, offer));
}
