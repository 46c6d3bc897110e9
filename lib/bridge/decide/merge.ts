// Runs the rules over every server, and says what each file should hold.
import { refreshTokenOf } from "../../cursor/entry.ts";
import type { JsonObject } from "../../system/json.ts";
import type { Change } from "../events.ts";
import type { Consent, LedgerSignIn, ServerRecord } from "../store/ledger.ts";
import { candidatesOf, choose } from "./choice.ts";
import { interpret } from "./meaning.ts";
import { oldestFirst, type Place } from "./place.ts";
import { ServerDraft, type Situation } from "./server_draft.ts";
import { settle } from "./shared.ts";

/** What a file is to hold, by server: a sign-in's entry, or a bare registration. */
export type Contents = Map<string, { entry: JsonObject; signIn?: LedgerSignIn }>;

/** The master or a member, with what it is to hold. */
export interface Receiver extends Place {
  contents: Contents;
}

/** A source that holds `spent` tokens, and the entry that is to replace them. */
export interface WriteBack {
  source: Place;
  server: string;
  spent: string;
  entry: JsonObject;
  tokens: string;
}

/** A sign-in that a member must not have, and why. */
export interface Withheld {
  member: Place;
  workspace: string;
  server: string;
  reason: string;
  /** What would allow it, if anything would. */
  consent?: Consent;
  /** Whether Cursor would still find tokens for the server there. */
  isHeld: boolean;
}

export interface Merged extends Situation {
  records: ServerRecord[];
  changes: Change[];
  master: Receiver;
  /** With those that are joining or leaving. */
  members: Receiver[];
  writeBacks: WriteBack[];
  withheld: Withheld[];
  /** Whether nothing is watching, so that a refresh token that may rotate gets one holder. */
  isStopped: boolean;
}

export function merge(situation: Situation): Merged {
  const places = [...situation.places.values()];
  const servers = new Map<string, ServerDraft>();
  for (const record of situation.snapshot.ledger.servers) {
    servers.set(record.name, new ServerDraft(record, situation));
  }
  for (const place of places.toSorted(oldestFirst)) {
    for (const name of place.entries?.keys() ?? []) {
      if (servers.has(name)) continue;
      servers.set(name, new ServerDraft({ name, nextId: 1, signIns: [], holdings: [] }, situation));
    }
    interpret(place, servers);
  }

  const [master, ...members] = places.filter(({ gets }) => gets)
    .map((place): Receiver => ({ ...place, contents: new Map() })) as [Receiver, ...Receiver[]];
  const lists = { records: [], changes: [], writeBacks: [], withheld: [] };
  const merged: Merged = {
    ...situation,
    ...lists,
    master,
    members,
    isStopped: isStopped(situation),
  };
  for (const [, server] of [...servers].sort(([a], [b]) => a < b ? -1 : 1)) {
    settle(server);
    distribute(server, merged);
    merged.writeBacks.push(...writeBacksOf(server));
    merged.records.push({ ...server.record, holdings: [...server.holdings.values()] });
    if (!server.record.neverShared) merged.changes.push(...server.changes);
  }
  return merged;
}

/** A stop lasts until a link or a sync is asked for. */
function isStopped({ request, snapshot }: Situation): boolean {
  if (request.kind === "link" || (request.kind === "sync" && !request.staysStopped)) return false;
  return request.kind === "stop" || !!snapshot.ledger.isStopped;
}

/** Gives the master and each member its entry for one server. */
function distribute(server: ServerDraft, merged: Merged): void {
  const { name, registration } = server.record;
  const candidates = candidatesOf(server);
  const registeredIn = registration && merged.places.get(registration.source);
  const registeredAt = registeredIn && server.endpointAt(registeredIn);
  for (const place of [merged.master, ...merged.members]) {
    const { signIn, withheld } = choose(candidates, place);
    if (withheld) merged.withheld.push(explain(server, place, withheld));
    if (signIn?.entry) {
      const mayRotate = signIn.rotates !== false && refreshTokenOf(signIn.entry);
      const isOneOfMany = place.gets === "shared" && !server.isConfined(signIn);
      if (merged.isStopped && mayRotate && isOneOfMany) continue;
      place.contents.set(name, { entry: signIn.entry, signIn });
      if (place.role !== "master") noteSwitch(server, place, signIn);
    } else if (registration && place.gets === "shared" && place.exclusion !== "user") {
      const { entry } = registration;
      if (!server.isElsewhere(place, registeredAt)) place.contents.set(name, { entry });
    }
  }
}

/** Notes when a member is given another account whose entries look like those that it had. */
function noteSwitch(server: ServerDraft, place: Place, signIn: LedgerSignIn): void {
  const { request, snapshot: { nowMs, bootedAtMs } } = server.situation;
  const holding = server.holdings.get(place.slug);
  if (!holding || (place.isJoining && request.kind === "link" && request.restarted)) return;
  if ((holding.switchedAt ?? Infinity) < bootedAtMs) holding.switchedAt = undefined;
  const isSwitch = holding.ids[0] !== signIn.id &&
    holding.ids.some((id) => id !== signIn.id && server.byId.get(id)?.client === signIn.client);
  if (isSwitch) holding.switchedAt = nowMs;
}

function writeBacksOf(server: ServerDraft): WriteBack[] {
  return [...server.holdings.values()].flatMap(({ place, tokens: spent }) => {
    const [source, signIn] = [server.situation.places.get(place), server.heldBy(place)];
    if (!spent || !signIn?.entry || spent === signIn.tokens) return [];
    // A source that now points the server at another URL would send the live token there.
    if (!source?.entries || source.gets || server.isElsewhere(source, signIn.endpoint)) return [];
    const { entry, tokens } = signIn;
    return { source, server: server.record.name, spent, entry, tokens };
  });
}

function explain(
  { record: { name: server }, situation: { urls, snapshot } }: ServerDraft,
  member: Place,
  signIn: LedgerSignIn,
): Withheld {
  const { folders, destination, entries, path } = member;
  const loaded = destination === "linked" ? snapshot.master?.entries : entries;
  const offer = { server, made: signIn.endpoint };
  const misfit = folders.find((folder) => !urls.fits(folder, offer));
  const workspace = misfit ?? folders[0] ?? path;
  const found = { member, workspace, server, isHeld: !!loaded?.get(server)?.tokens };
  if (misfit) {
    return {
      ...found,
      reason: urls.explain(misfit, offer),
      consent: urls.consentFor(misfit, offer),
    };
  }
  const reason = `${server} has a fixed client, so a sign-in made in this excluded project ` +
    "could not be told from a refresh of the shared one";
  return { ...found, reason };
}
