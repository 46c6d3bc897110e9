// Step two: what should happen. Nothing in this folder reads a file or a clock, or changes the
// snapshot or the request.
import { CursorIdError } from "../../system/errors.ts";
import type { BridgeEvent } from "../events.ts";
import type { BridgeRequest, LinkRequest } from "../request.ts";
import type { Snapshot } from "../snapshot.ts";
import type { Consent } from "../store/ledger.ts";
import { hasSource, linkOutcome } from "./linking.ts";
import { merge, type Merged } from "./merge.ts";
import { newsOf, takenOut, withheldEvents } from "./news.ts";
import { placesOf } from "./place.ts";
import { UrlRules } from "./url_rules.ts";
import { isUpToDate, memberWrites, type Write } from "./writes.ts";

/** Which files to write, what to report, and in `records`, what the ledger is to know. */
export interface SyncDecision extends Merged {
  /** To the members' files. `writeBacks` are those to the sources'. */
  writes: Write[];
  masterWrite?: Write;
  /** The files to back up first. */
  backups: string[];
  /** Whether there is, or is to be, a master at all. */
  isInUse: boolean;
  events: BridgeEvent[];
}

export function decide(snapshot: Snapshot, request: BridgeRequest): SyncDecision {
  if (request.kind === "link") return decideLink(snapshot, request);
  const decision = decideWith(snapshot, request);
  if (request.kind === "forget") {
    const names = decision.records.filter((it) => !it.neverShared).map(({ name }) => name);
    if (!names.includes(request.server)) throw unknownServer(request.server, names);
  }
  return decision;
}

export function unknownServer(server: string, known: string[]): CursorIdError {
  return new CursorIdError("failed", `no server named ${server} is shared`, {
    hint: known.length > 0 ? `there are: ${known.join(", ")}` : "see: cursor-id bridge status",
  });
}

/** The decision if these slugs are members, and these consents are given besides the ledger's. */
function decideWith(
  snapshot: Snapshot,
  request: BridgeRequest,
  { joining = [], consents = [] }: { joining?: string[]; consents?: Consent[] } = {},
): SyncDecision {
  const { home, ledger, ledgerFile } = snapshot;
  const places = placesOf(snapshot, { request, joining: new Set(joining) });
  const urls = new UrlRules(snapshot, [...ledger.consents, ...consents]);
  const merged = merge({ snapshot, request, places, urls });
  const { master, members } = merged;
  // Cursor would create a missing master through a link, and for all to read.
  const isInUse = !!master.file || master.contents.size > 0 || members.length > 0 ||
    hasSource(merged);
  const masterWrite: Write | undefined = isInUse && !isUpToDate(master)
    ? { place: master, to: "copy" }
    : undefined;
  const backups: string[] = [];
  if (takenOut(merged).length > 0) {
    if (master.file && masterWrite) backups.push(home.master);
    if (ledgerFile.text) backups.push(home.ledger);
  }
  const events = newsOf(merged);
  if (isInUse) events.push({ type: "master", isWritten: !!masterWrite });
  return { ...merged, writes: memberWrites(merged), masterWrite, backups, isInUse, events };
}

/** Supposes that every workspace is a member, and then decides again without those turned down. */
function decideLink(snapshot: Snapshot, request: LinkRequest): SyncDecision {
  const asked = Map.groupBy(request.workspaces, ({ slug }) => slug);
  let trial = decideWith(snapshot, request, { joining: [...asked.keys()] });
  const consents = trial.withheld.flatMap(({ member, consent }) =>
    request.trustEndpoints && consent &&
      asked.get(member.slug)?.some(({ path }) => path === consent.workspace)
      ? consent
      : []
  );
  if (consents.length > 0) {
    trial = decideWith(snapshot, request, { joining: [...asked.keys()], consents });
  }

  const outOfDate = new Set(trial.writes.map(({ place }) => place));
  const answers = trial.members.flatMap((project) =>
    (asked.get(project.slug) ?? []).map(({ path: workspace }) => {
      const applicant = { project, workspace, isOutOfDate: outOfDate.has(project) };
      return { ...applicant, outcome: linkOutcome(trial, applicant, request) };
    })
  );
  const { accepted = [], turnedDown = [] } = Object.groupBy(
    answers,
    ({ project, outcome }) =>
      project.member || outcome.result === "linked" ? "accepted" : "turnedDown",
  );
  const decision = turnedDown.length === 0 ? trial : decideWith(snapshot, request, {
    joining: accepted.map(({ project }) => project.slug),
    consents: consents.filter((it) => accepted.some(({ workspace }) => workspace === it.workspace)),
  });

  for (const { project: { slug }, outcome } of turnedDown) {
    if (outcome.result === "refused") {
      decision.events.push(
        ...withheldEvents(trial.withheld.filter((it) => it.member.slug === slug)),
      );
    }
    // `link` never edits a project's own file. A launch does, as Cursor must not start on a spent token.
    const others = decision.writeBacks.filter(({ source }) => source.slug !== slug);
    if (request.profile || others.length === decision.writeBacks.length) continue;
    decision.writeBacks = others;
    outcome.hint =
      `it holds a token that a link has spent; run cursor-id bridge sync, or ${outcome.hint}`;
  }
  for (const { project: { path }, workspace, outcome } of answers) {
    decision.events.push({ type: "link", ...outcome, workspace, path });
  }
  return decision;
}
