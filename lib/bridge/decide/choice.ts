import type { LedgerSignIn } from "../store/ledger.ts";
import type { ServerDraft } from "./server.ts";
import type { Place } from "./types.ts";

/** `withheld` is what a member would have got, if it gets nothing because nothing is safe there. */
type Choice = { signIn?: LedgerSignIn; withheld?: LedgerSignIn };

/** Chooses for the master and for each member among `usable`, which has the latest first. */
export function chooser(server: ServerDraft, usable: LedgerSignIn[]): (place: Place) => Choice {
  const { record, world } = server;
  const confined = usable.filter((signIn) => server.isConfined(signIn));
  const offered = usable.filter((signIn) => !server.isConfined(signIn));
  const shared = offered.filter(({ id }) => id === record.shared);
  const ofKnownRepository = [...shared, ...offered].filter(({ repositories }) => repositories);

  function* inOrderFor({ key, role, gets, repositories }: Place): Iterable<LedgerSignIn> {
    if (gets === "nothing") return;
    if (role === "master") return yield* shared;
    yield* (gets === "own" ? usable : confined).filter(({ madeIn }) => madeIn === key);
    if (gets === "own") return;
    yield* ofKnownRepository.filter((it) => it.repositories!.some((r) => repositories.includes(r)));
    yield* shared;
    yield* offered;
  }

  function isSafeIn(place: Place, signIn: LedgerSignIn): boolean {
    if (place.role === "master" || place.gets === "own" || server.isConfined(signIn)) return true;
    // With a fixed client, a sign-in made in an excluded project would pass for a refresh.
    if (place.exclusion === "user" && !server.hasOwnClient(signIn)) return false;
    return world.fits(place, record.name, signIn.endpoint);
  }

  return (place) => {
    let lowestId = 0;
    let withheld: LedgerSignIn | undefined;
    for (const signIn of inOrderFor(place)) {
      if (signIn.id < lowestId) continue;
      const isLive = signIn.signedOutAt === undefined;
      if (!isSafeIn(place, signIn)) withheld ??= isLive ? signIn : undefined;
      else if (isLive) return { signIn };
      // A sign-out never falls through to an older account.
      else lowestId = Math.max(lowestId, signIn.signedOutAt!);
    }
    return { withheld };
  };
}
