import { cursorView, refreshTokenOf } from "../../cursor/entry.ts";
import type { LedgerSignIn, ServerRecord } from "../store/ledger.ts";
import { chooser } from "./choose.ts";
import { followProjects, oldestFirst, pickRegistration, pin } from "./pin.ts";
import { ServerDraft } from "./server.ts";
import { type RowOutcome, TABLE } from "./table.ts";
import { type Change, type Gift, type Place, type World } from "./types.ts";

const MAX_HELD = 8;

export interface Merged {
  records: ServerRecord[];
  changes: Change[];
  /** What the master and each member are to hold, by place and then by server. */
  gifts: Map<string, Map<string, Gift>>;
  /** The sources that hold spent tokens. */
  writeBacks: { slug: string; server: string; spent: string; signIn: LedgerSignIn }[];
  withheld: { slug: string; server: string; signIn: LedgerSignIn }[];
}

/** Works out what each place should hold. It reads no clock and changes none of its arguments. */
export function merge(records: ServerRecord[], world: World): Merged {
  const servers = new Map(records.map((record) => [record.name, new ServerDraft(record, world)]));
  const read = [...world.places.values()].filter(({ entries }) => entries).sort(oldestFirst);
  for (const place of read) judge(place, servers, world);

  const receivers = [...world.places.values()].filter(({ gets }) => gets);
  const gifts = new Map(receivers.map(({ key }) => [key, new Map<string, Gift>()]));
  const merged: Merged = { records: [], changes: [], gifts, writeBacks: [], withheld: [] };
  for (const name of [...servers.keys()].sort()) {
    const server = servers.get(name)!;
    share(server, receivers, merged);
    merged.records.push({ ...server.record, holdings: [...server.holdings.values()] });
    if (!server.record.neverShared) merged.changes.push(...server.changes);
  }
  return merged;
}

/** Applies the table to each name that a place has or had, and notes what it now holds. */
function judge(place: Place, servers: Map<string, ServerDraft>, world: World): void {
  const entries = place.entries!;
  const isOtherwiseUnchanged = place.role !== "source" &&
    [...entries].every(([name, { value }]) =>
      servers.get(name)?.holdings.get(place.key)?.view === cursorView(value)
    );
  for (const name of [...entries.keys()].filter((name) => !servers.has(name))) {
    servers.set(name, new ServerDraft({ name, nextId: 1, signIns: [], holdings: [] }, world));
  }
  for (const [name, server] of servers) {
    const entry = entries.get(name);
    if (!entry && !server.holdings.has(place.key)) continue;
    const holding = { place: place.key, ids: [], ...server.holdings.get(place.key) };
    const owner = server.byTokens.get(entry?.tokens);
    const sighting = { place, entry, holding, owner, isOtherwiseUnchanged };
    let verdict: RowOutcome;
    for (const row of TABLE) verdict ??= row(server, sighting);
    const signIn = verdict === "none" ? undefined : verdict;
    if (signIn && signIn !== server.heldIn(holding)) {
      holding.ids = withLatest(holding.ids, signIn);
      if (place.role === "source") signIn.isWithdrawn = undefined;
    }
    holding.tokens = signIn && entry!.tokens;
    holding.isBare = place.role === "source" && entry && !entry.tokens || undefined;
    server.holdings.set(place.key, holding);
  }
}

export function withLatest(ids: number[], { id }: LedgerSignIn): number[] {
  return [id, ...ids.filter((other) => other !== id)].slice(0, MAX_HELD);
}

/** Decides who gets what under one name, once every place has been judged. */
function share(server: ServerDraft, receivers: Place[], merged: Merged): void {
  const { record, world } = server;
  const { name } = record;
  record.neverShared = world.isNeverShared(name) || undefined;
  // The place that each sign-in lives in, and one that has its entry if the ledger does not.
  const [sourceOf, holderOf] = [new Map<LedgerSignIn, Place>(), new Map<LedgerSignIn, Place>()];
  for (const holding of server.holdings.values()) {
    const signIn = server.heldIn(holding);
    if (!signIn) continue;
    const place = world.places.get(holding.place)!;
    const isSource = place.role === "source";
    if (place.key === signIn.madeIn || (isSource && !sourceOf.has(signIn))) {
      sourceOf.set(signIn, place);
    }
    if (!isSource || place.isUnusable) continue;
    if (holding.tokens === signIn.tokens) holderOf.set(signIn, place);
    else if (signIn.entry && !place.gets && !world.isElsewhere(place, name, signIn.endpoint)) {
      merged.writeBacks.push({ slug: place.key, server: name, spent: holding.tokens!, signIn });
    }
  }
  followProjects(server, sourceOf);
  const usable = () =>
    record.signIns.filter((it) =>
      it.signedOutAt !== undefined || (!it.isWithdrawn && (it.entry || holderOf.has(it)))
    ).reverse();
  pin(server, usable().filter(({ isConfined }) => !isConfined));
  if (name === world.forget) {
    for (const it of record.signIns) if (!it.isConfined) it.signedOutAt ??= record.nextId;
    record.signedOut = true;
    server.note("signed-out", "forgotten");
  }
  pickRegistration(server);

  const choose = chooser(server, usable());
  const { registration } = record;
  const registeredAt = registration &&
    world.endpointAt(world.places.get(registration.source)!, name);
  for (const place of receivers) {
    const { signIn, withheld } = choose(place);
    const gifts = merged.gifts.get(place.key)!;
    if (withheld) merged.withheld.push({ slug: place.key, server: name, signIn: withheld });
    if (signIn) {
      const stored = signIn.entry ? undefined : world.read(holderOf.get(signIn)!)?.get(name);
      if (stored?.tokens === signIn.tokens) signIn.entry = stored.value;
      const isParked = world.isParked && place.gets === "shared" && !server.isConfined(signIn) &&
        signIn.rotates !== false && refreshTokenOf(signIn.entry);
      if (signIn.entry && !isParked) gifts.set(name, { entry: signIn.entry, signIn });
    } else if (registration && place.gets === "shared" && place.exclusion !== "user") {
      const { entry } = registration;
      if (!world.isElsewhere(place, name, registeredAt)) gifts.set(name, { entry });
    }
  }
}
