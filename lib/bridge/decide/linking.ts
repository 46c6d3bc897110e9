// Whether a workspace that asks to be linked becomes a member.
import { projectDir } from "../../cursor/home.ts";
import { shellCommand } from "../../system/text.ts";
import type { LinkOutcome } from "../events.ts";
import type { BridgeHome } from "../home.ts";
import type { LinkOptions } from "../request.ts";
import { isUnreadable } from "../snapshot.ts";
import type { LedgerSignIn } from "../store/ledger.ts";
import type { Merged, Receiver } from "./merge.ts";

/** One workspace, in a merge that supposes it to be a member. */
export interface Applicant {
  project: Receiver;
  workspace: string;
  /** Whether its file would have to change. */
  isOutOfDate: boolean;
}

export function linkOutcome(
  merged: Merged,
  applicant: Applicant,
  options: LinkOptions,
): LinkOutcome {
  return fileObstacle(merged.snapshot.home, applicant.project) ??
    adoptionObstacle(merged, applicant, options) ?? sharingOutcome(merged, applicant, options);
}

export function linkCommand(workspace: string, ...flags: string[]): string {
  return shellCommand("cursor-id", "bridge", "link", ...flags, workspace);
}

export function nothingToShare({ projects }: BridgeHome): string {
  return `nothing to share: found no MCP sign-in in ${projects}. Only Cursor's command line ` +
    "keeps its sign-ins there; the editor keeps its own elsewhere";
}

function fileObstacle(home: BridgeHome, project: Receiver): LinkOutcome | undefined {
  const { slug, path, destination, info, problem } = project;
  if (isUnreadable(project) && (project.member || !info)) {
    return refused(`${path} ${problem}`, `make ${projectDir(home, slug)} readable by this user`);
  }
  if (destination !== "special") return undefined;
  if (!info) {
    return refused(
      `${projectDir(home, slug)} is not a real folder`,
      "move it away, then try again",
    );
  }
  const message = `kept ${path}, which is neither a file nor a link`;
  return { result: "kept", message, hint: "move it away to link this project" };
}

/** Why a project's own file stays; undefined if it has none, or if it can be adopted. */
function adoptionObstacle(
  merged: Merged,
  { project, workspace }: Applicant,
  { adopt }: LinkOptions,
): LinkOutcome | undefined {
  const { slug, role, path, entries, problem, exclusion } = project;
  if (role !== "source") return undefined;
  const own = signInsOf(merged, project);
  // `unlink` leaves a member what was signed in there, and that is no obstacle to coming back.
  const isLeftByUnlink = own.length > 0 &&
    own.every(({ signIn }) => signIn.origin === "link" && signIn.madeIn === slug);
  const command = linkCommand(workspace, "--adopt");
  if (!adopt && !isLeftByUnlink) {
    const hint = `to merge it and link: ${command}`;
    if (!entries || own.length > 0) {
      return { result: "kept", message: `kept this project's own file ${path}`, hint };
    }
    const message = `nothing is shared here: kept this project's own file ${path}, ` +
      "which Cursor has left without tokens";
    return { result: "kept", message, hint, isUnsigned: true };
  }
  if (!entries) return refused(`${path} ${problem}`, "repair it, or move it away");
  if (exclusion && own.length > 0 && !isLeftByUnlink) {
    const reason = "this project is excluded, and adopting would share its sign-ins";
    return refused(reason, "sign out here first, or stop excluding it");
  }
  const ended = own.filter(({ signIn }) => signIn.state.is === "signed-out");
  if (ended.length === 0) return undefined;
  return refused(
    `its sign-in to ${ended.map(({ server }) => server).join(", ")} is no longer shared`,
    `to share it again: ${command}`,
  );
}

function sharingOutcome(
  merged: Merged,
  { project, workspace, isOutOfDate }: Applicant,
  { allowEmpty, profile }: LinkOptions,
): LinkOutcome {
  const { slug, role, member, contents } = project;
  const withheld = merged.withheld.filter((it) => it.member.slug === slug);
  const consent = withheld.find(({ consent }) => consent)?.consent;
  const flags = [...role === "source" ? ["--adopt"] : [], "--trust-endpoints"];
  const hint = consent &&
    `if you trust that URL with the sign-in: ${linkCommand(consent.workspace, ...flags)}`;
  if (withheld.length > 0 && ![...contents.values()].some(({ signIn }) => signIn)) {
    const reasons = withheld.map(({ reason }) => reason).join("; ");
    return refused(reasons, hint ?? "put that right, or sign in there with agent mcp login NAME");
  }
  if (member && !isOutOfDate) {
    return { result: "unchanged", message: `${workspace} is already linked`, hint };
  }
  // A launch links even now, so that the project gets the first sign-in.
  const isWanted = member || role === "source" || allowEmpty || profile;
  if (isWanted || contents.size + merged.master.contents.size > 0 || hasSource(merged)) {
    const message = `linked ${workspace} to the shared sign-ins`;
    const uses = role === "source" ? usesAfterAdoption(merged, project) : undefined;
    return { result: "linked", message, hint, uses };
  }
  return {
    result: "nothing-to-share",
    message: nothingToShare(merged.snapshot.home),
    hint: "sign in with agent mcp login NAME, or link now with --allow-empty",
  };
}

export function hasSource({ snapshot, places }: Merged): boolean {
  return snapshot.idle.length > 0 ||
    [...places.values()].some(({ gets, entries, exclusion }) => !gets && entries && !exclusion);
}

function usesAfterAdoption(merged: Merged, project: Receiver): LinkOutcome["uses"] {
  return signInsOf(merged, project).flatMap(({ server, signIn: own }) => {
    const signIn = project.contents.get(server)?.signIn;
    if (!signIn) return [];
    const madeIn = merged.places.get(signIn.madeIn ?? "")?.folders[0] ?? signIn.madeIn ?? null;
    return { server, madeIn, isOwn: signIn === own };
  });
}

/** The sign-ins that a project's file holds now. */
function signInsOf(
  { records }: Merged,
  { slug }: Receiver,
): { server: string; signIn: LedgerSignIn }[] {
  return records.flatMap(({ name: server, holdings, signIns }) => {
    const holding = holdings.find(({ place, tokens }) => place === slug && tokens);
    const signIn = holding && signIns.find(({ id }) => id === holding.ids[0]);
    return signIn ? { server, signIn } : [];
  });
}

function refused(reason: string, hint: string): LinkOutcome {
  return { result: "refused", message: `not linked: ${reason}`, hint };
}
