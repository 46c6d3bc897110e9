import { shellCommand } from "../system/text.ts";
import type { Bridge } from "./bridge.ts";
import { authFilePath, projectDir } from "../cursor/home.ts";
import type { Workspace } from "../cursor/workspace.ts";
import { MASTER } from "./merge/types.ts";
import type { Project } from "./observe.ts";
import { type Plan, planSync, type SyncOptions } from "./plan.ts";
import { withheldIn } from "./withheld.ts";

export interface LinkOptions extends Pick<SyncOptions, "excludeRoots" | "includeRoots"> {
  /** Set when a profile is launching Cursor. */
  profile?: string;
  /** Merge the project's own file, back it up and link in its place. */
  adopt?: boolean;
  allowEmpty?: boolean;
  trustEndpoints?: boolean;
}

/** What happened to the project's auth file, and why. */
export interface LinkOutcome {
  result: "linked" | "unchanged" | "kept" | "nothing-to-share" | "no-cursor-home" | "refused";
  message: string;
  hint?: string;
}

export interface LinkPlan extends Plan {
  outcome: LinkOutcome;
  /** The plan that would have made the workspace a member, if it was turned down. */
  turnedDown?: Plan;
}

/** Plans a sync that makes the workspace a member, or if it must not be one, a plain sync. */
export function planLink(bridge: Bridge, workspace: Workspace, options: LinkOptions): LinkPlan {
  const { excludeRoots, includeRoots, profile } = options;
  const plain = { excludeRoots, includeRoots, launch: { workspace: workspace.path, profile } };
  const withheldHere = (plan: Plan) => withheldIn(plan).filter(({ project }) => project.isJoining);
  let plan = planSync(bridge, { ...plain, joining: workspace });
  if (options.trustEndpoints) {
    const consents = withheldHere(plan).flatMap(({ consent }) =>
      consent?.workspace === workspace.path ? consent : []
    );
    plan = planSync(bridge, { ...plain, joining: workspace, consents });
  }
  const project = plan.members.find(({ isJoining }) => isJoining)!;
  const outcome = obstacle(bridge, project) ??
    (project.role === "source" ? adoptionObstacle(plan, project, options) : undefined) ??
    outcomeOf(bridge, plan, { project, ...options });
  const isMember = project.member || outcome.result === "linked" || outcome.result === "unchanged";
  if (isMember) return { ...plan, outcome };

  // The sign-ins of a file that could not be adopted must not be shared by the attempt.
  const passesOver = options.adopt && outcome.result === "refused" ? workspace.slug : undefined;
  const instead = planSync(bridge, { ...plain, passesOver });
  const writeBacks = instead.writeBacks.filter(({ slug }) => slug !== workspace.slug);
  // Cursor must not start on a spent token, so a launch does write to the project's own file.
  if (!profile && writeBacks.length < instead.writeBacks.length) {
    outcome.hint =
      `it holds a token that a link has spent; run cursor-id bridge sync, or ${outcome.hint}`;
    instead.writeBacks = writeBacks;
  }
  return { ...instead, outcome, turnedDown: outcome.result === "refused" ? plan : undefined };
}

export function linkCommand(workspace: string, ...flags: string[]): string {
  return shellCommand("cursor-id", "bridge", "link", ...flags, workspace);
}

function obstacle({ home }: Bridge, project: Project): LinkOutcome | undefined {
  const { key, destination, info, problem, isUnreadable } = project;
  const path = authFilePath(home, key);
  if (isUnreadable && (project.member || !info)) {
    return refused(`${path} ${problem}`, `make ${projectDir(home, key)} readable by this user`);
  }
  if (destination !== "special") return undefined;
  if (!info) {
    return refused(`${projectDir(home, key)} is not a real folder`, "move it away, then try again");
  }
  const message = `kept ${path}, which is neither a file nor a link`;
  return { result: "kept", message, hint: "move it away to link this project" };
}

/** Why a project's own file stays. Undefined if nothing in it would be dropped or switched. */
function adoptionObstacle(
  { records, gifts, changes }: Plan,
  { key, path, folders, entries, problem, exclusion }: Project,
  { adopt }: LinkOptions,
): LinkOutcome | undefined {
  const held = records.flatMap(({ name, holdings, signIns, shared }) => {
    const holding = holdings.find(({ place, tokens }) => place === key && tokens);
    const signIn = signIns.find(({ id }) => id === holding?.ids[0]);
    return signIn ? { name, signIn, isShared: signIn.id === shared } : [];
  });
  // `unlink` leaves a member what was signed in there, and that is no obstacle to coming back.
  const isLeftByUnlink = held.length > 0 &&
    held.every(({ signIn }) => signIn.origin === "link" && signIn.madeIn === key);
  if (!adopt && !isLeftByUnlink) {
    const hint = `to merge it and link: ${linkCommand(folders[0]!, "--adopt")}`;
    return { result: "kept", message: `kept this project's own file ${path}`, hint };
  }
  if (!entries) return refused(`${path} ${problem}`, "repair it, or move it away");
  if (exclusion && held.length > 0 && !isLeftByUnlink) {
    const reason = "this project is excluded, and adopting would share its sign-ins";
    return refused(reason, "sign out here first, or stop excluding it");
  }
  const conflicts = held.filter(({ name, signIn, isShared }) =>
    gifts.get(key)!.get(name)?.signIn !== signIn ||
    (isShared && changes.some(({ server, kind }) => server === name && kind === "switched"))
  ).map(({ name }) => name);
  if (conflicts.length === 0) return undefined;
  return refused(
    `adopting would drop or switch the sign-in to ${conflicts.join(", ")}`,
    "sign out of it in this project first; or to share this project's, run " +
      `cursor-id bridge sync, then ${linkCommand(folders[0]!, "--adopt")}`,
  );
}

function outcomeOf(
  { home }: Bridge,
  plan: Plan,
  { project, allowEmpty }: LinkOptions & { project: Project },
): LinkOutcome {
  const workspace = project.folders.at(-1)!;
  const gifts = plan.gifts.get(project.key)!;
  const withheld = withheldIn(plan).filter((it) => it.project === project);
  const consent = withheld.find(({ consent }) => consent)?.consent;
  const flags = [...project.role === "source" ? ["--adopt"] : [], "--trust-endpoints"];
  const hint = consent &&
    `if you trust that URL with the sign-in: ${linkCommand(consent.workspace, ...flags)}`;
  if (withheld.length > 0 && ![...gifts.values()].some(({ signIn }) => signIn)) {
    const reasons = withheld.map(({ reason }) => reason).join("; ");
    return refused(reasons, hint ?? "put that right, or sign in there with agent mcp login NAME");
  }
  if (project.member && !plan.writes.some((write) => write.project === project)) {
    return { result: "unchanged", message: `${workspace} is already linked`, hint };
  }
  const hasSource = plan.projects.some(({ destination, gets, exclusion, isUnusable }) =>
    destination === "file" && !gets && !exclusion && !isUnusable
  );
  const isWorthLinking = hasSource || gifts.size + plan.gifts.get(MASTER)!.size > 0;
  if (isWorthLinking || project.member || project.role === "source" || allowEmpty) {
    return { result: "linked", message: `linked ${workspace} to the shared sign-ins`, hint };
  }
  return {
    result: "nothing-to-share",
    message: nothingToShare(home),
    hint: "sign in with agent mcp login NAME, or link now with --allow-empty",
  };
}

export function nothingToShare({ projects }: Bridge["home"]): string {
  return `nothing to share: found no MCP sign-in in ${projects}. Only Cursor's command line ` +
    "keeps its sign-ins there; the editor keeps its own elsewhere";
}

function refused(reason: string, hint: string): LinkOutcome {
  return { result: "refused", message: `not linked: ${reason}`, hint };
}
