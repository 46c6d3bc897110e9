import { CursorIdError, reasonOf } from "../../system/errors.ts";
import { canonicalPath, isUnder } from "../../system/paths.ts";
import { isFolder } from "../../system/read.ts";
import { shellCommand } from "../../system/text.ts";
import { slugOf } from "../../cursor/workspace.ts";
import { type Env, userHome } from "../../system/env.ts";
import type { Exclusion, Project } from "../snapshot.ts";
import type { Ledger } from "../store/ledger.ts";

export type Whereabouts = Pick<Project, "slug" | "folders" | "repositories">;

/** The user's excluded roots as they were given, in the config and by flags. */
export function statedRoots(
  env: Env,
  { lastConfig, excludedRoots }: Pick<Ledger, "lastConfig" | "excludedRoots">,
): string[] {
  return lastConfig.exclude_roots.map((root) => root.replace(/^~/, () => userHome(env)))
    .concat(excludedRoots);
}

/** A root's real path, even if it has been removed. Guessing could let its sign-ins through. */
export function resolveRoot(root: string): string {
  try {
    return canonicalPath(root);
  } catch (error) {
    const message = `cannot resolve the excluded root ${root}: ${reasonOf(error)}`;
    throw new CursorIdError("failed", message, {
      hint: `repair that path, take it out of the config, or run: ${
        shellCommand("cursor-id", "bridge", "sync", "--include-root", root)
      }`,
    });
  }
}

/** Tells whether a project, or the repository that it is a worktree of, is under a root. */
export function underRoot(root: string): (project: Whereabouts) => boolean {
  const real = resolveRoot(root);
  const rootSlug = slugOf(real);
  const isInside = (path: string) => isUnder(path, real);
  // A slug loses much of its path, so it matches too many projects rather than too few.
  return ({ slug, folders, repositories }) =>
    folders.length > 0
      ? folders.some(isInside) || repositories.some(isInside)
      : !rootSlug || slug === rootSlug || slug.startsWith(`${rootSlug}-`);
}

/** Tells why a project's sign-ins must not be shared; undefined if they may be. */
export function exclusionTest(
  roots: string[],
  home: string,
): (project: Whereabouts) => Exclusion | undefined {
  const tests = roots.map(underRoot);
  const isTask = underRoot(`${home}/.kandev/tasks`);
  // Cursor deletes its worktrees without notice. One that went before any sync saw which repository
  // it was of may be of an excluded one.
  const isCursors = roots.length > 0 && underRoot(`${home}/.cursor/worktrees`);
  const isUntraceable = ({ folders, repositories }: Whereabouts) =>
    repositories.every((it) => folders.includes(it)) && !folders.some(isFolder);
  return (project) => {
    if (tests.some((test) => test(project))) return "user";
    if (isCursors && isCursors(project) && isUntraceable(project)) return "user";
    return project.slug.includes("kandev-tasks") || isTask(project) ? "task" : undefined;
  };
}
