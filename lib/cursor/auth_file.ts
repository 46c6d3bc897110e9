import { usageError } from "../system/errors.ts";
import type { FileVersion } from "../system/file_version.ts";
import { isObject, type JsonObject } from "../system/json.ts";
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
export interface AuthFile extends FileVersion {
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
