// Runs the rules over every server, and says what each file should hold.
import { refreshTokenOf } from "../../cursor/entry.ts";
import type { JsonObject } from "../../system/json.ts";
import type { Change } from "../events.ts";
import type { Consent, LedgerSignIn, ServerRecord } from "../store/ledger.ts";
import { candidatesOf, choose } from "./choice.ts";
import { isMarkName, markEntry, markFor, markIn, markName, serverOfMark } from "./marks.ts";
import { interpret } from "./meaning.ts";
import { oldestFirst, type Place } from "./place.ts";
import { ServerDraft, type Situation } from "./server_draft.ts";
import { settle } from "./shared.ts";

/** What a file is to hold, by server: a sign-in's entry, a bare registration or a mark. */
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

/** A source whose mark for a server is to be set, or without `mark` removed. */
export interface Marking {
  source: Place;
  server: string;
  /** The tokens that a new mark is to stand beside. */
  tokens?: string;
  mark?: string;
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
  markings: Marking[];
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
      if (servers.has(name) || isMarkName(name)) continue;
      servers.set(name, new ServerDraft({ name, nextId: 1, signIns: [], holdings: [] }, situation));
    }
    interpret(place, servers);
  }

  const [master, ...members] = places.filter(({ gets }) => gets)
    .map((place): Receiver => ({ ...place, contents: new Map() })) as [Receiver, ...Receiver[]];
  const lists = { records: [], changes: [], writeBacks: [], markings: [], withheld: [] };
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
    markSwitched(server, merged);
    merged.writeBacks.push(...writeBacksOf(server));
    merged.records.push({ ...server.record, holdings: [...server.holdings.values()] });
    if (!server.record.neverShared) merged.changes.push(...server.changes);
  }
  merged.markings.push(...places.flatMap((place) => needlessMarks(place, servers)));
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
    } else if (registration && place.gets === "shared" && place.exclusion !== "user") {
      const { entry } = registration;
      if (!server.isElsewhere(place, registeredAt)) place.contents.set(name, { entry });
    }
    if (place.role !== "master") noteSwitch(server, place, signIn);
  }
}

/** Notes when a member loses an account at a fixed client, or is given another. */
function noteSwitch(server: ServerDraft, place: Place, signIn: LedgerSignIn | undefined): void {
  const { request, snapshot: { nowMs } } = server.situation;
  const holding = server.holdings.get(place.slug);
  if (!holding || (place.isJoining && request.kind === "link" && request.restarted)) return;
  const held = server.heldBy(place.slug);
  if (signIn ? server.isSwitch(holding, signIn) : held && !server.hasOwnClient(held)) {
    holding.switchedAt = nowMs;
  }
}

/** Marks each file in which an agent may still have another account. */
function markSwitched(server: ServerDraft, { members, markings }: Merged): void {
  const { record: { name, neverShared }, situation: { places, snapshot } } = server;
  const staying = members.filter(({ gets }) => gets === "shared");
  for (const holding of server.holdings.values()) {
    if (holding.switchedAt === undefined) continue;
    const place = places.get(holding.place);
    // A source's account matters only while it can reach a member.
    const isHarmless = place && !place.gets && (neverShared || place.exclusion || !staying[0]);
    if (isHarmless || holding.switchedAt < snapshot.bootedAtMs) holding.switchedAt = undefined;
    if (holding.switchedAt === undefined) continue;

    const member = staying.find(({ slug }) => slug === holding.place);
    if (member) {
      const entry = markEntry(markFor(member.contents.get(name)?.signIn));
      member.contents.set(markName(name), { entry });
    } else if (place?.entries && !place.gets) {
      const mark = markFor(server.heldBy(place.slug));
      if (mark === markIn(place, name)) continue;
      markings.push({ source: place, server: name, tokens: holding.tokens, mark });
    }
  }
}

/** A source's marks that are no longer needed, and any that a running agent has put back since. */
function needlessMarks(source: Place, servers: Map<string, ServerDraft>): Marking[] {
  if (source.gets) return [];
  return [...source.entries?.keys() ?? []].filter(isMarkName).map(serverOfMark)
    .filter((server) => servers.get(server)?.holdings.get(source.slug)?.switchedAt === undefined)
    .map((server) => ({ source, server }));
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
