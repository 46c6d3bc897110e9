import type { Env } from "../../system/env.ts";
import { attempt, usageError } from "../../system/errors.ts";
import { dirname, resolveFrom } from "../../system/paths.ts";
import { isFile } from "../../system/read.ts";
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

export interface FoundTargets extends SavedTargets {
  /** For the end of a hint about a name that is not there. */
  advice: string;
}

/**
 * What `files` say, else the copy that `setup` made, so that a later checkout cannot redirect a
 * target. Until `setup` has run, it is the project's file.
 */
export async function findTargets(env: Env, files?: string[]): Promise<FoundTargets> {
  const saved = files ? undefined : readSavedTargets(savedTargetsPath(env));
  if (saved) return { ...saved, advice: "; after adding one, run: cursor-id setup" };
  return { ...await readNamedOrProjectFiles(files), advice: "" };
}

export function hasTargets(env: Env): boolean {
  return isFile(savedTargetsPath(env)) || findProjectFile() !== undefined;
}

export async function findTarget(env: Env, name: string, files?: string[]): Promise<Target> {
  const { targets, advice } = await findTargets(env, files);
  return targetNamed(name, targets, advice);
}
