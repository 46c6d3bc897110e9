import { attempt, CursorIdError } from "../system/errors.ts";
import { parseJsonObject } from "../system/json.ts";
import { canonicalPath, dirname, resolveFrom } from "../system/paths.ts";
import { readFoundFile } from "../system/read.ts";
import { KIB } from "../system/text.ts";
import { type CursorHome, projectDir } from "./home.ts";

const MAX_POINTER_BYTES = 64 * KIB;

/** A project's folder, and the name under which Cursor keeps its data. */
export interface Workspace {
  path: string;
  slug: string;
}

/** Cursor's rule: each run of anything but ASCII letters and digits becomes one dash. */
export function slugOf(path: string): string {
  return path.replace(/[^A-Za-z0-9]+/g, "-").replace(/^-|-$/g, "");
}

export function workspaceAt(path: string): Workspace {
  const slug = slugOf(path);
  if (slug) return { path, slug };
  throw new CursorIdError("failed", `${path} has no ASCII letter or digit, so its slug is empty`, {
    hint: "run this in a project's folder",
  });
}

/** The project that Cursor opens from `dir`: the nearest folder with a `.git`, else `dir`. */
export function findWorkspace(dir: string): Workspace {
  const start = canonicalPath(dir);
  for (let path = start; path !== "/"; path = dirname(path)) {
    if (attempt(() => Deno.statSync(`${path}/.git`))) return workspaceAt(path);
  }
  return workspaceAt(start);
}

/** The folder behind a slug, where Cursor has noted it. */
export function trustedPath(home: CursorHome, slug: string): string | undefined {
  const note = `${projectDir(home, slug)}/.workspace-trusted`;
  const path = attempt(() => parseJsonObject(readPointer(note)).workspacePath);
  if (typeof path !== "string" || !path.startsWith("/")) return undefined;
  return attempt(() => canonicalPath(path)) ?? path;
}

/**
 * A path that all the worktrees of one repository share: its git folder, bare or not. A project
 * without git stands for itself.
 */
export function repositoryOf(path: string): string {
  return attempt(() => {
    if (Deno.statSync(`${path}/.git`).isDirectory) return Deno.realPathSync(`${path}/.git`);
    const gitDir = resolveFrom(path, readPointer(`${path}/.git`).replace(/^gitdir: */, ""));
    const common = attempt(() => resolveFrom(gitDir, readPointer(`${gitDir}/commondir`)));
    // A worktree that git has pruned still says where it came from.
    return canonicalPath(common ?? gitDir.replace(/\/worktrees\/[^/]+\/?$/, ""));
  }) ?? path;
}

/** What identifies a folder after a move. An inode alone is used again once it is free. */
export function folderIdOf(path: string | undefined): string | undefined {
  const info = path ? attempt(() => Deno.lstatSync(path)) : undefined;
  return info?.isDirectory && info.birthtime
    ? `${info.ino} ${info.birthtime.getTime()}`
    : undefined;
}

/** A small file that names another place. */
export function readPointer(path: string): string {
  return readFoundFile(path, { maxBytes: MAX_POINTER_BYTES }).trim();
}
