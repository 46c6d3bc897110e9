import type { Env } from "../../system/env.ts";
import { attempt, usageError } from "../../system/errors.ts";
import { dirname, resolveFrom } from "../../system/paths.ts";
import { readSavedTargets, type SavedTargets, savedTargetsPath, targetNamed } from "./saved.ts";
import type { Target } from "../../targets/target.ts";

export const TARGETS_FILE = ".cursor/identity.jsonc";

/** The nearest targets file from the current folder up to its repository's root. */
export function findProjectFile(): string | undefined {
  const start = Deno.cwd();
  for (let dir = start;; dir = dirname(dir)) {
    const path = resolveFrom(dir, TARGETS_FILE);
    const info = attempt(() => Deno.statSync(path));
    const isRoot = attempt(() => Deno.lstatSync(resolveFrom(dir, ".git")));
    // Any user can put one in a folder such as /tmp, and it says where tokens are sent.
    if (info?.isFile && (dir === start || [0, Deno.uid()].includes(info.uid))) return path;
    if (isRoot || dir === "/") return undefined;
  }
}

/** What `files` say, or without any, the project's file. */
export async function readNamedOrProjectFiles(files?: string[]): Promise<SavedTargets> {
  const paths = files ?? [findProjectFile() ?? []].flat();
  if (paths.length === 0) {
    throw usageError(
      `this project has no ${TARGETS_FILE}`,
      "write one as docs/clouds.md shows, or name another with --file",
    );
  }
  const { readTargetsFiles } = await import("./read.ts");
  return await readTargetsFiles(paths);
}

/**
 * A target from `files`, else from the copy that `setup` made, so that a later checkout cannot
 * redirect it. Until `setup` has run, it comes from the project's file.
 */
export async function findTarget(env: Env, name: string, files?: string[]): Promise<Target> {
  const saved = files ? undefined : readSavedTargets(savedTargetsPath(env));
  if (saved) return targetNamed(name, saved.targets, "; after adding one, run: cursor-id setup");
  return targetNamed(name, (await readNamedOrProjectFiles(files)).targets);
}
