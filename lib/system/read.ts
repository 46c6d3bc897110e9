import { standardInput } from "./blocking.ts";
import { attempt, CursorIdError, hintOf, reasonOf, usageError } from "./errors.ts";
import { decodeText, formatSize, KIB } from "./text.ts";

export function tooLarge(maxBytes: number): CursorIdError {
  const message = `is larger than the limit of ${formatSize(maxBytes)}`;
  return new CursorIdError("usage", message, { code: "too_large" });
}

export function concatBytes(chunks: Uint8Array[]): Uint8Array {
  const whole = new Uint8Array(chunks.reduce((size, chunk) => size + chunk.length, 0));
  let offset = 0;
  for (const chunk of chunks) {
    whole.set(chunk, offset);
    offset += chunk.length;
  }
  return whole;
}

export interface ByteSource {
  read(buffer: Uint8Array): Promise<number | null>;
}

interface Reader {
  readSync(buffer: Uint8Array): number | null;
}

/** Reads to the end, and stops as soon as there is too much. */
export function readText(reader: Reader, maxBytes: number): string {
  const buffer = new Uint8Array(16 * KIB);
  const chunks: Uint8Array[] = [];
  let size = 0;
  for (let count; (count = reader.readSync(buffer)) !== null;) {
    if ((size += count) > maxBytes) throw tooLarge(maxBytes);
    chunks.push(buffer.slice(0, count));
  }
  return decodeText(concatBytes(chunks));
}

/** Reads a file that the user named, which may be a pipe such as `<(…)` or `/dev/stdin`. */
export function readNamedFile(path: string, maxBytes: number): string {
  // Opening /dev/stdin fails when it is a socket, as under Node, or another user's pipe.
  if (path === "/dev/stdin") return readText(standardInput, maxBytes);
  const file = Deno.openSync(path);
  try {
    return readText(file, maxBytes);
  } finally {
    file.close();
  }
}

/** Reads a file that we came across. Only a regular one is opened: a FIFO would block forever. */
export function readFoundFile(
  path: string,
  { maxBytes, info = Deno.statSync(path) }: { maxBytes: number; info?: Deno.FileInfo },
): string {
  if (!info.isFile) throw usageError("is not a regular file");
  if (info.size > maxBytes) throw tooLarge(maxBytes);
  return decodeText(Deno.readFileSync(path));
}

/** Why reading or parsing failed, as the rest of a sentence that begins with the input's name. */
export function complaintOf(error: unknown): string {
  return error instanceof CursorIdError ? error.message : `cannot be read: ${reasonOf(error)}`;
}

/** Runs a read or a parse, and puts the input's name in front of any complaint. */
export function reading<T>(name: string, work: () => T): T {
  try {
    return work();
  } catch (error) {
    throw usageError(`${name} ${complaintOf(error)}`, hintOf(error));
  }
}

/** The result of `work`, or undefined if its file does not exist. Any other failure is thrown. */
export function ifExists<T>(work: () => T): T | undefined {
  try {
    return work();
  } catch (error) {
    if (error instanceof Deno.errors.NotFound) return undefined;
    throw error;
  }
}

/** What is at `path` itself, following no link; undefined if nothing is. */
export function lstatIfExists(path: string): Deno.FileInfo | undefined {
  return ifExists(() => Deno.lstatSync(path));
}

export function isFile(path: string): boolean {
  return attempt(() => Deno.statSync(path).isFile) ?? false;
}

export function isFolder(path: string): boolean {
  return attempt(() => Deno.statSync(path).isDirectory) ?? false;
}

/** What is in `dir`, in no order. Nothing if it cannot be listed. */
export function entriesIn(dir: string): Deno.DirEntry[] {
  return attempt(() => [...Deno.readDirSync(dir)]) ?? [];
}

/** The paths of the folders in `dir`, or of links to them, in order. None if it cannot be listed. */
export function foldersIn(dir: string): string[] {
  return entriesIn(dir).filter((it) =>
    it.isDirectory || (it.isSymlink && isFolder(`${dir}/${it.name}`))
  )
    .map(({ name }) => `${dir}/${name}`).sort();
}

/** Whether this user owns the file and nobody else has any access. */
export function isPrivate(info: Deno.FileInfo): boolean {
  return info.uid === Deno.uid() && (info.mode! & 0o077) === 0;
}

export function isWritable({ mode }: Deno.FileInfo): boolean {
  return ((mode ?? 0) & 0o200) !== 0;
}
