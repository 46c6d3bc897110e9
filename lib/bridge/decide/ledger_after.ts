// What the ledger keeps of a decision, given which of its writes have been made.
import { cursorView } from "../../cursor/entry.ts";
import { isUnreadable } from "../snapshot.ts";
import {
  type Holding,
  type Ledger,
  type LedgerSignIn,
  MASTER,
  type Member,
  type ProjectRecord,
  type ServerRecord,
  withLatest,
} from "../store/ledger.ts";
import type { SyncDecision } from "./decide.ts";
import type { WriteBack } from "./merge.ts";

/** Of the sign-ins that no file holds, this many stay for each repository, and of the dead ones. */
const MAX_KEPT_ASIDE = 12;
const MAX_DEPARTED = 20;

export interface Completed {
  /** The slugs of the places that hold their contents. */
  settled: Set<string>;
  /** Those that are about to be written, and so may hold either their contents or the old ones. */
  pending?: Set<string>;
  writtenBack: WriteBack[];
}

export function ledgerAfter(decision: SyncDecision, completed: Completed): Ledger {
  const { snapshot, urls, isStopped } = decision;
  const members = membersAfter(decision, completed);
  const servers = decision.records.map((record) => {
    const holdings = holdingsAfter(decision, record, completed);
    const signIns = worthKeeping(decision, { ...record, holdings }, members);
    return { ...record, holdings, signIns };
  }).filter((it) => it.signIns.length > 0 || it.holdings.length > 0 || it.signedOut || it.idle);

  const inUse = sourcesInUse(decision, servers);
  const projects: ProjectRecord[] = [...snapshot.idle];
  const departed = [...snapshot.ledger.departed ?? []];
  for (const project of snapshot.projects.filter(({ slug }) => !members.has(slug))) {
    const { slug, folders, folderId, repositories, exclusion, member } = project;
    const isIdle = !exclusion && !member && !inUse.has(slug);
    const stamp = isIdle ? project.stamp : undefined;
    if (member?.isGone) departed.push({ folders, folderId });
    else if (!member && project.destination === "absent") continue;
    else if (folders.length > 0) projects.push({ slug, stamp, folders, folderId, repositories });
    else if (stamp) projects.push({ slug, stamp });
  }
  return {
    ...snapshot.ledger,
    servers,
    members: [...members.values()],
    projects: projects.sort((a, b) => a.slug < b.slug ? -1 : 1),
    departed: departed.slice(-MAX_DEPARTED),
    consents: urls.consents,
    formerLinks: undefined,
    isStopped,
  };
}

/** The sources whose next change matters to another file. They are read at each sync, and watched. */
export function sourcesInUse(
  { places, members }: SyncDecision,
  servers: ServerRecord[],
): Set<string> {
  const inUse = new Set<string>();
  const linked = new Set(members.flatMap(({ repositories }) => repositories));
  for (const { slug, repositories } of places.values()) {
    if (repositories.some((it) => linked.has(it))) inUse.add(slug);
  }
  for (const { signIns, holdings, shared, registration } of servers) {
    const holdersOf = holdersBySignIn(holdings);
    for (const { id, entry, repositories } of signIns) {
      const holders = holdersOf.get(id)?.flatMap(({ place }) => places.get(place) ?? []) ?? [];
      // A copy by hand stands for a sign-in of another repository, whose worktrees may be members.
      const isCopied = holders.length > 1 ||
        repositories?.some((it) => !holders[0]?.repositories.includes(it));
      if (entry || id === shared || isCopied) holders.forEach(({ slug }) => inUse.add(slug));
    }
    if (registration) inUse.add(registration.source);
    for (const { place, switchedAt } of holdings) if (switchedAt) inUse.add(place);
  }
  inUse.delete(MASTER);
  return inUse;
}

/** A project joins or leaves with the write to its file. */
function membersAfter(
  decision: SyncDecision,
  { settled, pending }: Completed,
): Map<string, Member> {
  const writes = new Map(decision.writes.map(({ place, to }) => [place, to]));
  const members = new Map<string, Member>();
  for (const place of decision.members) {
    const { slug, gets, member, role, destination, folders, folderId, repositories } = place;
    const written = settled.has(slug) ? writes.get(place) : undefined;
    const isDone = written || !writes.has(place);
    const isMember = gets === "shared"
      ? member || isDone || (pending && role === "member")
      : !isDone || (gets === "nothing" && isUnreadable(place));
    const hadLink = (written ? written === "link" : destination === "linked") || undefined;
    if (isMember) members.set(slug, { slug, workspaces: folders, folderId, repositories, hadLink });
  }
  return members;
}

function holdingsAfter(
  { master, members }: SyncDecision,
  record: ServerRecord,
  { settled, pending, writtenBack }: Completed,
): Holding[] {
  const holdings = new Map(record.holdings.map((holding) => [holding.place, holding]));
  for (const { source: { slug }, server, tokens } of writtenBack) {
    const held = server === record.name && holdings.get(slug);
    if (held) holdings.set(slug, { ...held, tokens });
  }
  for (const { slug: place, gets, contents } of [master, ...members]) {
    const held = holdings.get(place) ?? { place, ids: [] };
    const { entry, signIn } = contents.get(record.name) ?? {};
    if (settled.has(place) && gets === "nothing") holdings.delete(place);
    else if (settled.has(place)) {
      holdings.set(place, {
        place,
        ids: signIn ? withLatest(held.ids, signIn) : held.ids,
        tokens: signIn?.tokens,
        view: entry && gets === "shared" ? cursorView(entry) : undefined,
        switchedAt: held.switchedAt,
      });
    } else if (pending?.has(place)) {
      // Without a view, what is missing from the file does not count as signed out.
      holdings.set(place, { ...held, view: undefined });
    }
  }
  return [...holdings.values()].filter((it) =>
    it.ids.length > 0 || it.isBare || it.view || it.switchedAt
  );
}

/** Leaves out old sign-ins that no file holds, and the entries that only sources need. */
function worthKeeping(
  { places }: SyncDecision,
  record: ServerRecord,
  members: Map<string, Member>,
): LedgerSignIn[] {
  const holdersOf = holdersBySignIn(record.holdings);
  const asideCounts = new Map<string, number>();
  const kept: LedgerSignIn[] = [];
  for (const signIn of record.signIns.toReversed()) {
    const isShared = signIn.id === record.shared;
    const holders = holdersOf.get(signIn.id) ?? [];
    if (holders.length === 0 && !isShared) {
      // A member's own sign-ins are counted apart, because `unlink` gives the latest back.
      const owner = members.get(signIn.madeIn ?? "")?.slug ?? `${signIn.repositories}`;
      const group = signIn.state.is === "live" ? owner : "";
      const count = (asideCounts.get(group) ?? 0) + 1;
      asideCounts.set(group, count);
      if (count > MAX_KEPT_ASIDE) continue;
    }
    const isOwed = holders.some(({ tokens }) => tokens !== signIn.tokens);
    const outlivesSource = signIn.origin || signIn.refreshedInMember;
    const isExcluded = signIn.confinedBy === "exclusion";
    const isOnlyCopy = isExcluded
      ? signIn.origin && !holders.some(({ place }) => place === signIn.madeIn)
      : outlivesSource || holders.length === 0;
    const isGiven = !isExcluded &&
      (isShared || holders.some(({ place }) => places.get(place)?.gets));
    const needsEntry = isOwed || (!record.neverShared && (isOnlyCopy || isGiven));
    kept.push(needsEntry ? signIn : { ...signIn, entry: undefined, replaced: undefined });
  }
  return kept.reverse();
}

function holdersBySignIn(holdings: Holding[]): Map<number | undefined, Holding[]> {
  return Map.groupBy(holdings.filter(({ tokens }) => tokens), ({ ids }) => ids[0]);
}
