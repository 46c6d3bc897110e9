// Finds wrappers, and the programs that they stand for, on the PATH.
import type { Env } from "../../system/env.ts";
import { attempt } from "../../system/errors.ts";
import { absolutePath, dirname } from "../../system/paths.ts";

/** In setup's folder. It has one wrapper for each listed command, and goes first on the PATH. */
export const WRAPPERS = "commands";

export function isWrapperFolder(path: string): boolean {
  return path.replace(/\/+$/, "").endsWith(`/cursor-id/setup/${WRAPPERS}`);
}

export function pathFolders(env: Env): string[] {
  return env("PATH")?.split(":") ?? [];
}

/** Each program of this name in these folders, in the order in which a shell would try them. */
export function* programsNamed(name: string, folders: string[]): Generator<string> {
  for (const folder of folders) {
    const path = `${folder || "."}/${name}`;
    const info = attempt(() => Deno.statSync(path));
    if (info?.isFile && (info.mode ?? 0) & 0o111) yield absolutePath(path);
  }
}

export function isWrapper(path: string, ownFolder: string): boolean {
  const folder = dirname(Deno.realPathSync(path));
  return folder === ownFolder || isWrapperFolder(folder);
}

/**
 * The program that a wrapper in `ownFolder` stands for, passing over the first `skipped`. Folders
 * after the wrappers' come first, since a program in an earlier one has let the call through to us.
 */
export function realProgram(
  name: string,
  { env, ownFolder, skipped = 0 }: { env: Env; ownFolder: string; skipped?: number },
): string | undefined {
  const folders = [...new Set(pathFolders(env))];
  const after = folders.findIndex(isWrapperFolder) + 1;
  for (const path of programsNamed(name, [...folders.slice(after), ...folders.slice(0, after)])) {
    if (!isWrapper(path, ownFolder) && skipped-- === 0) return path;
  }
}
