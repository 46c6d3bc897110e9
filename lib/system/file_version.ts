// Other programs take no lock before they write, so we have to notice when they have.
import { attempt } from "./errors.ts";
import { temporaryPath } from "./leftovers.ts";

/** A file as it was at one moment. */
export interface FileVersion {
  info: Deno.FileInfo;
  bytes?: Uint8Array;
}

/** Whether `path` is still that file, or still nothing. */
export function isStill(path: string, version: FileVersion | undefined): boolean {
  const look = () => attempt(() => Deno.lstatSync(path));
  if (!version) return !look();
  const { info, bytes } = version;
  if (bytes) {
    const now = look()?.isFile && attempt(() => Deno.readFileSync(path));
    if (!now || now.length !== bytes.length || now.some((byte, i) => byte !== bytes[i])) {
      return false;
    }
  }
  // The quickest check comes last, since a save by rename between it and our own would be lost.
  const last = look();
  return last?.ino === info.ino && last.size === info.size &&
    last.mtime?.getTime() === info.mtime?.getTime();
}

/**
 * Runs `replace`, which says whether it replaced the file at `path`. A program that saves in place
 * may open that file after the last check, so it is kept under a second name, and put back if it
 * has changed. `carryOver` may instead move the change to the new file, and says whether it did.
 */
export function unlessSavedMeanwhile(
  path: string,
  version: FileVersion | undefined,
  replace: () => boolean,
  carryOver?: (kept: string) => boolean,
): boolean {
  const kept = temporaryPath(path, "replaced");
  if (!version || !attempt(() => (Deno.linkSync(path, kept), true))) return replace();
  try {
    if (!replace()) return false;
    if (isStill(kept, version) || carryOver?.(kept)) return true;
    Deno.renameSync(kept, path);
    return false;
  } finally {
    attempt(() => Deno.removeSync(kept));
  }
}
