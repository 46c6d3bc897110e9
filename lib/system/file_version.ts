// Other programs take no lock before they save a file. So ours trades places with theirs in one
// step, and the file that comes out is checked afterwards: if it holds a save, it goes back.
import { attempt } from "./errors.ts";
import { fingerprint } from "./fingerprint.ts";
import { leftoversOf, temporaryPath } from "./leftovers.ts";
import { lstatIfExists } from "./read.ts";
import { exchange, exchangeAtOnce, renameIfFree } from "./rename.ts";

/** A file as it was at one moment. */
export interface FileVersion {
  info: Deno.FileInfo;
  bytes?: Uint8Array;
}

/** In a temporary name: the stamps of the file that was expected, and of its replacement. */
const STAMPS = /\.replaced-(\w+)-(\w+)\.[^.]+$/;

/** Whether `path` is still that file, or still nothing. */
export function isStill(path: string, version: FileVersion | undefined): boolean {
  if (version?.bytes && !holds(path, version)) return false;
  return stampAt(path) === stampOf(version?.info);
}

/**
 * A `moveIntoPlace` for write.ts that replaces only `version`, or only nothing. If the file was
 * saved at the last moment, `carryOver` may move that change to the new file, and says if it did.
 */
export function unlessSavedMeanwhile(
  version: FileVersion | undefined,
  carryOver?: (displaced: string) => boolean,
): (temporary: string, path: string) => boolean {
  return (temporary, path) => {
    if (!version) return renameIfFree(temporary, path);
    const ours = versionAt(temporary);
    const spare = sparePath(path, { expected: version.info, replacement: ours.info });
    Deno.renameSync(temporary, spare);
    try {
      const isReplaced = trade(spare, { path, version, ours, carryOver });
      attempt(() => Deno.removeSync(spare));
      return isReplaced;
    } catch (error) {
      settleLeftover(spare, path);
      throw error;
    }
  };
}

/** Removes the file at `path` unless it has been saved since `version`, and says whether it did. */
export function removeUnlessSaved(path: string, version: FileVersion): boolean {
  return isStill(path, version) && takeAway(path, version, () => true);
}

/**
 * Finishes what killed runs left beside `path`: a save that was displaced goes back, and the rest
 * is removed. Another process that is replacing that file just now would have to start again.
 */
export function recoverLeftoversOf(path: string): void {
  for (const leftover of leftoversOf(path)) attempt(() => settleLeftover(leftover, path));
}

function trade(
  spare: string,
  { path, version, ours, carryOver }: {
    path: string;
    version: FileVersion;
    ours: FileVersion;
    carryOver?: (displaced: string) => boolean;
  },
): boolean {
  if (!isStill(path, version)) return false;
  // A file that others append to must never be missing, or their line would become the whole file.
  if (carryOver) exchange(spare, path);
  else if (!exchangeAtOnce(spare, path)) {
    return takeAway(path, version, () => renameIfFree(spare, path));
  }
  // A file system without hard links keeps nothing to check.
  if (holds(spare, version) || !lstatIfExists(spare) || carryOver?.(spare)) return true;
  putBack(spare, { path, over: ours });
  return false;
}

/** Moves a file aside, and removes it if it is still `version` and `replace` then succeeds. */
function takeAway(path: string, version: FileVersion, replace: () => boolean): boolean {
  const aside = sparePath(path, { expected: version.info });
  Deno.renameSync(path, aside);
  let isReplaced = false;
  try {
    isReplaced = holds(aside, version) && replace();
    return isReplaced;
  } finally {
    if (!isReplaced) renameIfFree(aside, path);
    attempt(() => Deno.removeSync(aside));
  }
}

function settleLeftover(leftover: string, path: string): void {
  const [, expected, replacement] = STAMPS.exec(leftover) ?? [];
  const info = lstatIfExists(path);
  const isDisplacedSave = ![expected, replacement, stampOf(undefined)].includes(stampAt(leftover));
  // If our replacement has itself been replaced, that was by a later save.
  if (stampOf(info) === replacement) {
    if (!info) renameIfFree(leftover, path);
    else if (isDisplacedSave) putBack(leftover, { path, over: versionAt(path) });
  }
  attempt(() => Deno.removeSync(leftover));
}

/** Each trade may displace a still later save, so this goes on until the latest is at `path`. */
function putBack(spare: string, { path, over }: { path: string; over: FileVersion }): void {
  const saved = versionAt(spare);
  exchange(spare, path);
  if (lstatIfExists(spare) && !holds(spare, over)) putBack(spare, { path, over: saved });
}

function sparePath(
  path: string,
  { expected, replacement }: { expected: Deno.FileInfo; replacement?: Deno.FileInfo },
): string {
  return temporaryPath(path, `replaced-${stampOf(expected)}-${stampOf(replacement)}`);
}

/**
 * Whether `path` has that version's content. Inode numbers cannot tell: a freed one is used again at
 * once, and on many FUSE file systems a rename changes them.
 */
function holds(path: string, { info, bytes }: FileVersion): boolean {
  const found = attempt(() => Deno.lstatSync(path));
  if (found?.isFile !== info.isFile) return false;
  if (!bytes) return found.size === info.size && found.mtime?.getTime() === info.mtime?.getTime();
  const now = attempt(() => Deno.readFileSync(path));
  return now?.length === bytes.length && now.every((byte, i) => byte === bytes[i]);
}

function versionAt(path: string): FileVersion {
  const info = Deno.lstatSync(path);
  return { info, bytes: info.isFile ? attempt(() => Deno.readFileSync(path)) : undefined };
}

function stampAt(path: string): string {
  return stampOf(attempt(() => Deno.lstatSync(path)));
}

/** It leaves out the change time, which a rename alters. */
function stampOf(info: Deno.FileInfo | undefined): string {
  return info ? fingerprint(`${info.ino} ${info.size} ${info.mtime?.getTime()}`) : "none";
}
