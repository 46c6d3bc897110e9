import type { Bridge, HomeAccess } from "../../bridge/bridge.ts";
import { configPath, readConfig } from "../../bridge/config.ts";
import type { SyncDecision } from "../../bridge/decide/decide.ts";
import { linkCommand } from "../../bridge/decide/linking.ts";
import { observeProjects } from "../../bridge/observe/projects.ts";
import type { Project } from "../../bridge/snapshot.ts";
import { emptyLedger } from "../../bridge/store/ledger.ts";
import { preview } from "../../bridge/sync.ts";
import { checkProjectsRoot } from "../../cursor/projects.ts";
import { type Env, userHome } from "../../system/env.ts";
import { attempt, CursorIdError, reasonOf } from "../../system/errors.ts";
import { shellCommand } from "../../system/text.ts";
import type { Finding } from "../finding.ts";
import { editCommand, moveAwayCommand } from "../fixes.ts";
import { checkFailed } from "../run_check.ts";
import { finding } from "./findings.ts";

/**
 * Failures that stop a sync, and that the checks of the master and the ledger report themselves.
 */
const REPORTED_ELSEWHERE = ["master_not_regular", "master_unreadable", "ledger_too_new"];

/** One look at the Cursor home through the bridge's own code, which all its checks share. */
export interface Survey extends HomeAccess {
  /** What stopped the look from being complete. */
  obstacles: Finding[];
  /** Absent if the config is broken. */
  bridge?: Bridge;
  projects: Project[];
  /** What a sync would do; absent if one would fail. */
  decision?: SyncDecision;
}

export function surveyHome(access: HomeAccess, env: Env): Survey {
  const { home } = access;
  const request = { kind: "sync" } as const;
  const survey: Survey = { ...access, obstacles: [], projects: [] };
  try {
    survey.bridge = { ...access, env, config: readConfig(env) };
  } catch (error) {
    const path = configPath(env);
    const message = `no launch or sync will run: ${reasonOf(error).replace(` ${path}`, "")}`;
    survey.obstacles.push(finding("config-invalid", { path, message, fix: editCommand(path) }));
  }
  try {
    checkProjectsRoot(home);
  } catch {
    const path = home.projects;
    const target = attempt(() => Deno.statSync(path).isDirectory && Deno.realPathSync(path));
    survey.obstacles.push(finding("projects-symlink", {
      path,
      message: "this is not a real folder, so the bridge refuses to scan it and shares nothing",
      fix: target
        ? `${shellCommand("rm", path)} && ${shellCommand("mv", target, path)}`
        : moveAwayCommand(path),
    }));
    return survey;
  }
  try {
    survey.decision = survey.bridge && preview(survey.bridge, request, "survey");
  } catch (error) {
    const isReported = error instanceof CursorIdError && REPORTED_ELSEWHERE.includes(error.code);
    const fix = "cursor-id bridge sync --dry-run  # says how to put it right";
    if (!isReported) survey.obstacles.push(checkFailed(home.dir, reasonOf(error), fix));
  }
  const everything = {
    ledger: emptyLedger(),
    userHome: userHome(env),
    exclusionOf: () => undefined,
    request,
    takesNews: true,
    look: "full",
  } as const;
  survey.projects = survey.decision?.snapshot.projects ??
    attempt(() => observeProjects(home, everything).projects) ?? [];
  return survey;
}

/** Tells whether a project has tokens, by its file or, where that was not read, by the ledger. */
export function signedInTest(decision: SyncDecision | undefined): (project: Project) => boolean {
  const holdings = decision?.records.flatMap(({ holdings }) => holdings) ?? [];
  const holders = new Set(holdings.filter(({ tokens }) => tokens).map(({ place }) => place));
  return ({ slug, entries = [] }) =>
    holders.has(slug) || [...entries].some(([, { tokens }]) => tokens);
}

/** `cursor-id bridge link` for a project, or where its folder is unknown, how to run it. */
export function linkCommandFor({ folders }: Project, ...flags: string[]): string {
  const [folder] = folders;
  return folder && folders.length === 1
    ? linkCommand(folder, ...flags)
    : `${linkCommand(".", ...flags)}  # in that project's folder`;
}
