import type { Env } from "./env.ts";
import { attempt, reasonOf } from "./errors.ts";
import { isFolder, isPrivate, lstatIfExists } from "./read.ts";

/** Where the cache may live, best first. Memory leads because Cursor captures the disk. */
export function cacheDirCandidates(env: Env, hasSharedMemory: boolean): string[] {
  const chosen = env("CURSOR_ID_CACHE_DIR");
  if (chosen) return [chosen];
  const runtimeDir = env("XDG_RUNTIME_DIR");
  const shared = hasSharedMemory ? "/dev/shm" : env("TMPDIR") ?? "/tmp";
  return [...(runtimeDir ? [`${runtimeDir}/cursor-id`] : []), `${shared}/cursor-id-${Deno.uid()}`];
}

export interface CacheDir {
  path: string;
  /** Why it must not be used. */
  problem?: string;
}

/** Finds the cache folder, making it if need be. */
export function findCacheDir(env: Env): CacheDir {
  let found!: CacheDir;
  for (const path of cacheDirCandidates(env, isFolder("/dev/shm"))) {
    found = { path, problem: prepare(path) };
    if (!found.problem) break;
  }
  return found;
}

/** The cache folder, if it is safe to keep secrets there. */
export function usableCacheDir(env: Env): string | undefined {
  const { path, problem } = findCacheDir(env);
  return problem ? undefined : path;
}

/** The first usable cache folder that is known to be in memory, for what must never reach a disk. */
export function memoryCacheDir(env: Env): string | undefined {
  return cacheDirCandidates(env, isFolder("/dev/shm"))
    .find((path) => !prepare(path) && isInMemory(path));
}

/** Only Linux can tell. A folder's name proves nothing: some containers have /dev/shm on a disk. */
function isInMemory(path: string): boolean {
  return attempt(() => {
    const { dev } = Deno.statSync(path);
    // This is how Linux packs a device's two numbers into one.
    const [major, minor] = [(dev >> 8) & 0xfff, (dev & 0xff) | ((dev >>> 12) & 0xfff00)];
    return Deno.readTextFileSync("/proc/self/mountinfo").split("\n").some((mount) =>
      mount.split(" ", 3)[2] === `${major}:${minor}` && / - (tmpfs|ramfs) /.test(mount)
    );
  }) ?? false;
}

function prepare(path: string): string | undefined {
  try {
    let info = lstatIfExists(path);
    if (!info) {
      Deno.mkdirSync(path, { recursive: true, mode: 0o700 });
      info = Deno.lstatSync(path);
    }
    if (!info.isDirectory) return "it is not a folder";
    if (!isPrivate(info)) return "it is not private to this user";
    return (info.mode! & 0o700) === 0o700 ? undefined : "it is not writable";
  } catch (error) {
    return reasonOf(error);
  }
}
