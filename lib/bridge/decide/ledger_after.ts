// What the ledger keeps of a merge, once it is known which files were written.
import { cursorView } from "../../cursor/entry.ts";
import { type Merged, withLatest } from "../merge/merge.ts";
import type { World } from "../merge/types.ts";
import type { Holding, LedgerSignIn, ServerRecord } from "./ledger.ts";

/** Of the sign-ins that no file holds, this many stay for each repository, and of the dead ones. */
const MAX_KEPT_ASIDE = 12;

export interface SyncProgress {
  /** The places that hold their gifts. */
  settled: Set<string>;
  /** The places that may hold either their gifts or what they held before. */
  unsure?: Set<string>;
  writtenBack: Set<Merged["writeBacks"][number]>;
}

export function remember(merged: Merged, world: World, progress: SyncProgress): ServerRecord[] {
  const writtenBack = Map.groupBy(progress.writtenBack, ({ server }) => server);
  return merged.records.map((record) => {
    const holdings = new Map(record.holdings.map((holding) => [holding.place, holding]));
    for (const { slug, signIn } of writtenBack.get(record.name) ?? []) {
      holdings.set(slug, { ...holdings.get(slug)!, tokens: signIn.tokens });
    }
    for (const [place, gifts] of merged.gifts) {
      const held = holdings.get(place) ?? { place, ids: [] };
      const { entry, signIn } = gifts.get(record.name) ?? {};
      const { gets } = world.places.get(place)!;
      if (gets === "nothing" && progress.settled.has(place)) holdings.delete(place);
      else if (progress.settled.has(place)) {
        const ids = signIn ? withLatest(held.ids, signIn) : held.ids;
        const view = entry && gets === "shared" && cursorView(entry);
        holdings.set(place, { place, ids, tokens: signIn?.tokens, view: view || undefined });
      } else if (progress.unsure?.has(place)) {
        // Without a view, what is missing from the file does not count as signed out.
        holdings.set(place, { ...held, view: undefined });
      }
    }
    const useful = [...holdings.values()].filter((it) => it.ids.length > 0 || it.isBare || it.view);
    return { ...record, holdings: useful, signIns: worthKeeping(record, useful, world) };
  }).filter((it) => it.signIns.length > 0 || it.holdings.length > 0 || it.signedOut || it.idle);
}

/** Leaves out old sign-ins that no file holds, and the entries that only sources need. */
function worthKeeping(record: ServerRecord, holdings: Holding[], world: World): LedgerSignIn[] {
  const holdersOf = Map.groupBy(holdings.filter(({ tokens }) => tokens), ({ ids }) => ids[0]);
  const asideCounts = new Map<string, number>();
  const kept: LedgerSignIn[] = [];
  for (const signIn of record.signIns.toReversed()) {
    const isShared = signIn.id === record.shared;
    const holders = holdersOf.get(signIn.id) ?? [];
    if (holders.length === 0 && !isShared) {
      const isDead = signIn.isWithdrawn || signIn.signedOutAt !== undefined;
      const group = isDead ? "" : `${signIn.repositories}`;
      asideCounts.set(group, (asideCounts.get(group) ?? 0) + 1);
      if (asideCounts.get(group)! > MAX_KEPT_ASIDE) continue;
    }
    const isOwed = holders.some(({ tokens }) => tokens !== signIn.tokens);
    const outlivesSource = signIn.origin || signIn.refreshedInMember;
    const isOnlyCopy = signIn.isConfined
      ? signIn.origin && !holders.some(({ place }) => place === signIn.madeIn)
      : outlivesSource || holders.length === 0;
    const isGiven = !signIn.isConfined &&
      (isShared || holders.some(({ place }) => world.places.get(place)!.gets));
    const needsEntry = isOwed || (!record.neverShared && (isOnlyCopy || isGiven));
    kept.push(
      needsEntry || !signIn.entry ? signIn : { ...signIn, entry: undefined, replaced: undefined },
    );
  }
  return kept.reverse();
}
