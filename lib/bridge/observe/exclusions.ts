import { CursorIdError, reasonOf } from "../system/errors.ts";
import { canonicalPath, resolveFrom } from "../system/paths.ts";
import { isFolder } from "../system/read.ts";
import { shellCommand } from "../system/text.ts";
import { slugOf } from "../cursor/workspace.ts";
import type { Place } from "./merge/types.ts";

/** A project, as far as it is known. */
export interface Whereabouts {
  key: string;
  folders: string[];
  repositories: string[];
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
  const [inside, slug] = [resolveFrom(real, ""), slugOf(real)];
  const isInside = (path: string) => path === real || path.startsWith(inside);
  // A slug loses much of its path, so it matches too many projects rather than too few.
  return ({ key, folders, repositories }) =>
    folders.length > 0
      ? folders.some(isInside) || repositories.some(isInside)
      : !slug || key === slug || key.startsWith(`${slug}-`);
}

/** Tells why a project's sign-ins must not be shared; undefined if they may be. */
export function exclusionTest(
  roots: string[],
  userHome: string,
): (project: Whereabouts) => Place["exclusion"] {
  const tests = roots.map(underRoot);
  const isTask = underRoot(`${userHome}/.kandev/tasks`);
  // Cursor deletes its worktrees without notice. One that went before any sync saw which repository
  // it was of may be of an excluded one.
  const isCursors = roots.length > 0 && underRoot(`${userHome}/.cursor/worktrees`);
  const isUntraceable = ({ folders, repositories }: Whereabouts) =>
    repositories.every((it) => folders.includes(it)) && !folders.some(isFolder);
  return (project) => {
    if (tests.some((isUnder) => isUnder(project))) return "user";
    if (isCursors && isCursors(project) && isUntraceable(project)) return "user";
    return project.key.includes("kandev-tasks") || isTask(project) ? "task" : undefined;
  };
}
