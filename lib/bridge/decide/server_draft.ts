import { plainName } from "../config.ts";
import type { Endpoint } from "../endpoint.ts";
import type { Change } from "../events.ts";
import type { BridgeRequest } from "../request.ts";
import type { Snapshot } from "../snapshot.ts";
import { type Holding, type LedgerSignIn, MASTER, type ServerRecord } from "../store/ledger.ts";
import { linkedMembers, type Place } from "./place.ts";
import type { UrlRules } from "./url_rules.ts";

/** What every rule may look at. */
export interface Situation {
  snapshot: Snapshot;
  request: BridgeRequest;
  places: Map<string, Place>;
  urls: UrlRules;
}

/** For a sign-in that may be of any of several URLs. It fits none, not even the global one. */
const DISPUTED: Endpoint = { file: "" };

/** A working copy of one server name's record. It is the only thing that the rules change. */
export class ServerDraft {
  readonly record: ServerRecord;
  readonly byId = new Map<number | undefined, LedgerSignIn>();
  /** By their latest tokens, and by their spent ones. */
  readonly byTokens = new Map<string | undefined, LedgerSignIn>();
  readonly holdings = new Map<string | undefined, Holding>();
  readonly changes: Change[] = [];
  /** Sign-ins from this id on are new in this sync. */
  readonly firstNewId: number;
  /** The sign-ins that have gone beyond their sources. A refresh of any other is no news. */
  readonly idsInUse: Set<number>;

  constructor(record: ServerRecord, readonly situation: Situation) {
    const { never_share } = situation.snapshot.ledger.lastConfig;
    const neverShared = never_share.map(plainName).includes(plainName(record.name)) || undefined;
    this.record = { ...record, signIns: [], neverShared };
    this.firstNewId = record.nextId;
    this.idsInUse = new Set(record.signIns.filter(({ entry }) => entry).map(({ id }) => id));
    for (const signIn of record.signIns) this.add({ ...signIn });
    for (const holding of record.holdings) {
      // An agent may still be running in a project that was unlinked, and save a refresh there.
      const isOnlyPast = !holding.tokens && !holding.isBare;
      if (!isOnlyPast && !situation.places.has(holding.place)) continue;
      this.holdings.set(holding.place, { ...holding });
    }
  }

  add(signIn: LedgerSignIn): void {
    this.record.signIns.push(signIn);
    this.byId.set(signIn.id, signIn);
    for (const tokens of [signIn.tokens, ...signIn.spent ?? []]) this.byTokens.set(tokens, signIn);
  }

  /** The sign-in that a place holds now, whether its tokens are the latest or spent. */
  heldBy(slug: string): LedgerSignIn | undefined {
    const holding = this.holdings.get(slug);
    return holding?.tokens ? this.byId.get(holding.ids[0]) : undefined;
  }

  /** Whether its client was registered for it alone. A fixed client serves many people. */
  hasOwnClient({ client, id }: LedgerSignIn): boolean {
    return !!client && !this.record.signIns.some((it) => it.client === client && it.id !== id);
  }

  /** Whether it is new to the place, which has held another whose entries look the same. */
  isSwitch({ ids }: Holding, { id, client }: LedgerSignIn): boolean {
    return ids[0] !== id && ids.some((it) => it !== id && this.byId.get(it)?.client === client);
  }

  /** Whether it may go only to the project that it was made in. */
  isConfined(signIn: LedgerSignIn): boolean {
    return !!(signIn.confinedBy || this.record.neverShared);
  }

  /** Whether the place is known to point this server at another URL, without consent. */
  isElsewhere({ folders }: Place, made: Endpoint | undefined): boolean {
    return this.situation.urls.isElsewhere(folders, { server: this.record.name, made });
  }

  /** The URL that a sign-in found in this place was made for. */
  endpointAt({ slug, folders }: Place): Endpoint | undefined {
    const { snapshot, urls } = this.situation;
    const { name } = this.record;
    if (slug !== MASTER) return urls.agreed(folders, name);
    const linked = linkedMembers(snapshot);
    const workspaces = linked.flatMap((it) => it.folders).concat(snapshot.ledger.formerLinks ?? []);
    const agreed = urls.agreed(workspaces, name);
    // Without the ledger, one workspace must not claim an old sign-in for its own URL.
    if (!snapshot.ledgerFile.text) {
      return linked.every((it) => urls.agreed(it.folders, name)) ? agreed : undefined;
    }
    return agreed ?? (workspaces.some((it) => urls.find(it, name)) ? DISPUTED : undefined);
  }

  /** Of a file's time and the present, the earlier. A clock may have been set back. */
  timeOf(place: Place): number {
    return Math.min(place.modifiedAt, this.situation.snapshot.nowMs);
  }

  note(kind: Change["kind"], message: string): void {
    this.changes.push({ server: this.record.name, kind, message });
  }
}

export function whereAt(slug: string | undefined): string {
  return slug && slug !== MASTER ? `in ${slug}` : "through a link";
}
