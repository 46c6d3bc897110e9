import type { Holding, LedgerSignIn, ServerRecord } from "../store/ledger.ts";
import { type Change, MASTER, type World } from "./types.ts";

/** A working copy of one server name's record, with the look-ups that the rules need. */
export class ServerDraft {
  readonly record: ServerRecord;
  readonly byId = new Map<number | undefined, LedgerSignIn>();
  /** By their latest tokens, and by their spent ones. */
  readonly byTokens = new Map<string | undefined, LedgerSignIn>();
  readonly holdings = new Map<string, Holding>();
  readonly changes: Change[] = [];
  /** Sign-ins from this id on are new in this merge. */
  readonly firstNewId: number;

  constructor(record: ServerRecord, readonly world: World) {
    this.record = { ...record, signIns: [] };
    this.firstNewId = record.nextId;
    for (const signIn of record.signIns) this.add({ ...signIn });
    for (const holding of record.holdings) {
      // An agent may still be running in a project that was unlinked, and save a refresh there.
      const isOnlyPast = !holding.tokens && !holding.isBare;
      if (isOnlyPast || world.places.has(holding.place)) this.holdings.set(holding.place, holding);
    }
  }

  add(signIn: LedgerSignIn): void {
    this.record.signIns.push(signIn);
    this.byId.set(signIn.id, signIn);
    for (const tokens of [signIn.tokens, ...signIn.spent ?? []]) this.byTokens.set(tokens, signIn);
  }

  /** The sign-in that a place holds now, whether its tokens are the latest or spent. */
  heldIn(holding: Holding | undefined): LedgerSignIn | undefined {
    return holding?.tokens ? this.byId.get(holding.ids[0]) : undefined;
  }

  /** Whether its client was registered for it alone. A fixed client serves many people. */
  hasOwnClient({ client, id }: LedgerSignIn): boolean {
    return !!client && !this.record.signIns.some((it) => it.client === client && it.id !== id);
  }

  isConfined(signIn: LedgerSignIn): boolean {
    return !!(signIn.isConfined || this.record.neverShared);
  }

  note(kind: Change["kind"], message: string): void {
    this.changes.push({ server: this.record.name, kind, message });
  }
}

export function whereAt(key: string | undefined): string {
  return key && key !== MASTER ? `in ${key}` : "through a link";
}
