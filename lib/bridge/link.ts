import { complaintOf, lstatIfExists, readFoundFile } from "../system/read.ts";
import { shellCommand } from "../system/text.ts";
import { MAX_SOURCE_BYTES, parseAuthFile, stillReads, toEntries } from "./auth_file.ts";
import { backUp } from "./backups.ts";
import { type Bridge, locked } from "./bridge.ts";
import {
  createLink,
  type Destination,
  inspectDestination,
  replaceWithLink,
} from "./destination.ts";
import { authFilePath, projectDir } from "./home.ts";
import { removeLeftovers } from "./leftovers.ts";
import { type Plan, planSync, type SyncOptions } from "./plan.ts";
import { checkProjectsRoot, type Source } from "./projects.ts";
import { carryOut, emptyReport, type SyncReport } from "./sync.ts";
import { slugOf, type Workspace } from "./workspace.ts";

export interface LinkOptions extends Omit<SyncOptions, "current" | "adopting" | "forget"> {
  /** Merge the project's own file, back it up and link in its place. */
  adopt?: boolean;
  /** Cursor is about to start here, so even the project's own file must not hold a spent token. */
  isLaunch?: boolean;
}

/** What happened to the project's auth file, and why. */
export interface LinkOutcome {
  result: "linked" | "unchanged" | "kept" | "nothing-to-share" | "no-cursor-home" | "refused";
  message: string;
  hint?: string;
}

export interface LinkReport extends LinkOutcome, SyncReport {
  workspace: string;
  path: string;
}

interface LinkPlan extends Plan {
  outcome: LinkOutcome;
  destination?: Destination;
  /** The text of the file being adopted, as it was merged. */
  adoptedText?: string;
}

/** Syncs the master, then links the workspace to it. */
export async function link(
  bridge: Bridge,
  workspace: Workspace,
  options: LinkOptions = {},
): Promise<LinkReport> {
  const { home } = bridge;
  const place = { workspace: workspace.path, path: authFilePath(home, workspace.slug) };
  if (!home.exists) {
    const message = `nothing to do: there is no Cursor home at ${home.dir}`;
    return { result: "no-cursor-home", message, ...place, ...emptyReport() };
  }
  return await locked(bridge, async () => {
    const { plan, report } = await carryOut(bridge, () => planLink(bridge, workspace, options));
    if (plan.outcome.result === "linked" && !bridge.dryRun) {
      const { slug } = workspace;
      removeLeftovers(projectDir(home, slug));
      if (plan.destination === "absent") createLink(home, slug);
      else {replaceWithLink(home, slug, () => {
          if (plan.adoptedText === undefined) return Deno.lstatSync(place.path).isSymlink;
          if (!stillReads(place.path, plan.adoptedText)) return false;
          report.backups.push(backUp(place.path));
          return true;
        });}
    }
    return { ...plan.outcome, ...place, ...report };
  });
}

function planLink(bridge: Bridge, current: Workspace, options: LinkOptions): LinkPlan {
  const { home } = bridge;
  const path = authFilePath(home, current.slug);
  const planWith = (adopting?: Source) => planSync(bridge, { ...options, current, adopting });
  const leaveAlone = (outcome: LinkOutcome): LinkPlan => {
    const plan = planSync(bridge, { ...options, current, trustEndpoints: false });
    const others = plan.writeBacks.filter(({ slug }) => slug !== current.slug);
    if (options.isLaunch || others.length === plan.writeBacks.length) return { ...plan, outcome };
    const hint =
      `it holds a token that a link has spent; run cursor-id bridge sync, or ${outcome.hint}`;
    return { ...plan, writeBacks: others, outcome: { ...outcome, hint } };
  };

  checkProjectsRoot(home);
  const dir = projectDir(home, current.slug);
  if (lstatIfExists(dir)?.isDirectory === false) {
    return leaveAlone(refused(`${dir} is not a real folder`, "move it away, then try again"));
  }
  const destination = inspectDestination(home, current.slug);
  if (destination === "special") {
    const message = `kept ${path}, which is neither a file nor a link`;
    return leaveAlone({ result: "kept", message, hint: "move it away to link this project" });
  }
  if (destination === "file" && !options.adopt) {
    const hint = `to merge it and link: ${linkCommand(current.path, "--adopt")}`;
    return leaveAlone({ result: "kept", message: `kept this project's own file ${path}`, hint });
  }

  let adoptedText: string | undefined;
  let adopting: Source | undefined;
  if (destination === "file") {
    try {
      const info = Deno.lstatSync(path);
      adoptedText = readFoundFile(path, { maxBytes: MAX_SOURCE_BYTES, info });
      const entries = toEntries(parseAuthFile(adoptedText));
      adopting = {
        slug: current.slug,
        modifiedAt: info.mtime!.getTime(),
        mode: info.mode!,
        entries,
      };
    } catch (error) {
      return leaveAlone(refused(`${path} ${complaintOf(error)}`, "repair it, or move it away"));
    }
  }
  const plan = planWith(adopting);
  const refusal = refusalOf(plan, current);
  if (refusal) return adopting ? leaveAlone(refusal) : { ...plan, outcome: refusal };
  if (destination === "linked") {
    return {
      ...plan,
      outcome: { result: "unchanged", message: `${current.path} is already linked` },
    };
  }
  if (!plan.hasSomethingToShare) {
    const message = "nothing to share: no other project has an MCP sign-in";
    const hint = "sign in with agent mcp login NAME, or link now with --allow-empty";
    return { ...plan, outcome: { result: "nothing-to-share", message, hint } };
  }
  // Recorded before the link is made, so that no link ever escapes the endpoint check.
  plan.ledger.workspaces = [...new Set([...plan.ledger.workspaces, current.path])];
  plan.writeBacks = plan.writeBacks.filter(({ slug }) => slug !== current.slug);
  const message = `linked ${current.path} to the shared sign-ins`;
  return { ...plan, destination, adoptedText, outcome: { result: "linked", message } };
}

function refusalOf(plan: Plan, { path, slug }: Workspace): LinkOutcome | undefined {
  if (plan.adoptionConflicts.length > 0) {
    return refused(
      `adopting would drop or switch the sign-in to ${plan.adoptionConflicts.join(", ")}`,
      "sign out of it in this project first; to share this project's instead: " +
        shellCommand("cursor-id", "bridge", "forget", plan.adoptionConflicts[0]!),
    );
  }
  // Another folder with the same slug would be using the same link.
  const sharers = plan.mismatches.filter(({ workspace }) =>
    workspace !== path && slugOf(workspace) === slug
  );
  const mismatches = [...plan.endpoints.mismatches(path, plan.ledger), ...sharers];
  if (mismatches.length === 0) return undefined;
  const hint = mismatches.every(({ consent }) => consent)
    ? `if you trust that URL with the sign-in: ${
      linkCommand(mismatches[0]!.workspace, "--trust-endpoints")
    }`
    : "repair that file, then link again";
  return refused(mismatches.map(({ message }) => message).join("; "), hint);
}

function refused(reason: string, hint: string): LinkOutcome {
  return { result: "refused", message: `not linked: ${reason}`, hint };
}

export function linkCommand(workspace: string, ...flags: string[]): string {
  return shellCommand("cursor-id", "bridge", "link", ...flags, workspace);
}
