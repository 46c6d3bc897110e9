import { attempt, usageError } from "../system/errors.ts";
import { isObject, type JsonObject } from "../system/json.ts";
import { basename, dirname } from "../system/paths.ts";
import { complaintOf, tooLarge } from "../system/read.ts";
import { decodeText, MIB } from "../system/text.ts";
import { type Entries, isOlderForm, toEntry } from "./entry.ts";
import { parseExactly } from "./exact_json.ts";

export const MAX_SOURCE_BYTES = MIB;
/** Also the limit of a member's copy, which may hold all that the master does. */
export const MAX_MASTER_BYTES = 16 * MIB;
/** Low enough that an entry still fits the ledger's limit once it is nested there. */
const MAX_AUTH_NESTING = 32;

/** An auth file as it was at one moment. */
export interface AuthFile {
  info: Deno.FileInfo;
  bytes?: Uint8Array;
  /** Absent if we cannot use the file. */
  entries?: Entries;
  /** Why we cannot, or else why Cursor could not load it. It continues a sentence. */
  problem?: string;
}

/** Each server's object as it is stored. One bad entry makes the whole file invalid. */
export function parseAuthFile(bytes: Uint8Array): [string, JsonObject][] {
  const servers = Object.entries(parseExactly(decodeText(bytes), MAX_AUTH_NESTING));
  if (servers.some(([, value]) => !isObject(value) || JSON.isRawJSON(value))) {
    throw usageError("has an entry that is not an object");
  }
  return servers as [string, JsonObject][];
}

/** Throws only if the file cannot be read at all, and so may well be valid. */
export function readAuthFile(
  path: string,
  { info, maxBytes }: { info: Deno.FileInfo; maxBytes: number },
): AuthFile {
  if (!info.isFile) throw usageError("is not a regular file");
  if (info.size > maxBytes) return { info, problem: tooLarge(maxBytes).message };
  const bytes = Deno.readFileSync(path);
  try {
    const servers = parseAuthFile(bytes);
    let problem: string | undefined;
    if (bytes[0] === 0xef) problem = "begins with a byte order mark";
    if (servers.some(([, value]) => isOlderForm(value))) {
      problem = "has an entry in Cursor's older form";
    }
    const entries = new Map(servers.map(([name, value]) => [name, toEntry(value)]));
    return { info, bytes, entries, problem };
  } catch (error) {
    return { info, bytes, problem: complaintOf(error) };
  }
}

/** Whether `path` is still that file, or still nothing. Cursor takes no lock before it writes. */
export function isStill(path: string, file: AuthFile | undefined): boolean {
  const look = () => attempt(() => Deno.lstatSync(path));
  if (!file) return !look();
  const { info, bytes } = file;
  if (bytes) {
    const now = look()?.isFile && attempt(() => Deno.readFileSync(path));
    if (!now || now.length !== bytes.length || now.some((byte, i) => byte !== bytes[i])) {
      return false;
    }
  }
  // The quickest check comes last, since a save by rename between it and our own would be lost.
  const last = look();
  return last?.ino === info.ino && last.size === info.size && +last.mtime! === +info.mtime!;
}

/**
 * Runs `replace`, which says whether it replaced the file at `path`. A Cursor that saves in place
 * may open that file after the last check, so it is kept under a second name, and put back if it
 * has changed.
 */
export function unlessSavedMeanwhile(
  path: string,
  file: AuthFile | undefined,
  replace: () => boolean,
): boolean {
  const kept = `${dirname(path)}/.${basename(path)}.replaced.cursor-id-tmp`;
  if (!file || !attempt(() => (Deno.linkSync(path, kept), true))) return replace();
  try {
    if (!replace()) return false;
    if (isStill(kept, file)) return true;
    Deno.renameSync(kept, path);
    return false;
  } finally {
    attempt(() => Deno.removeSync(kept));
  }
}
