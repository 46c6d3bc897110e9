import { attempt, CursorIdError, reasonOf } from "./errors.ts";
import { temporaryPath } from "./leftovers.ts";
import { giveToHomeOwner } from "./owner.ts";
import { dirname } from "./paths.ts";

export function writeAll(
  writer: { writeSync(bytes: Uint8Array): number },
  content: string | Uint8Array,
): void {
  let bytes = typeof content === "string" ? new TextEncoder().encode(content) : content;
  while (bytes.length > 0) bytes = bytes.subarray(writer.writeSync(bytes));
}

export interface ByteSink {
  write(bytes: Uint8Array): Promise<number>;
}

export async function send(sink: ByteSink, bytes: Uint8Array): Promise<void> {
  while (bytes.length > 0) bytes = bytes.subarray(await sink.write(bytes));
}

export interface PublishOptions {
  /** Asked at the last moment; false leaves the destination as it is. */
  onlyIf?: () => boolean;
  /** Takes the place of the rename, and says whether it happened; see file_version.ts. */
  moveIntoPlace?: (temporary: string, path: string) => boolean;
}

export interface WriteOptions extends PublishOptions {
  /** Defaults to 0600. */
  mode?: number;
  /** The file that is being replaced, whose mode, owner and group the new one is to have. */
  like?: Deno.FileInfo;
  modifiedAt?: Date;
  /** Survive a power cut, at the price of waiting for the disk. */
  durable?: boolean;
}

/** Replaces `path` with `content` in one step. Returns false if an option declined. */
export function writeAtomic(
  path: string,
  content: string | Uint8Array,
  { mode = 0o600, like, modifiedAt, durable, ...options }: WriteOptions = {},
): boolean {
  const isWritten = publish(path, (temporary) => {
    const file = Deno.openSync(temporary, { write: true, createNew: true, mode });
    try {
      writeAll(file, content);
      if (modifiedAt) file.utimeSync(modifiedAt, modifiedAt);
      if (like) copyAccess(like, temporary);
      else giveToHomeOwner(temporary);
      if (durable) file.syncSync();
    } finally {
      file.close();
    }
  }, options);
  // Until the folder is on the disk, a power cut undoes the rename. Not every file system can sync one.
  if (isWritten && durable) attempt(() => syncFolder(dirname(path)));
  return isWritten;
}

/** Has `create` make a uniquely named sibling of `path`, then renames it into place. */
export function publish(
  path: string,
  create: (temporary: string) => void,
  { onlyIf, moveIntoPlace }: PublishOptions = {},
): boolean {
  const temporary = temporaryPath(path);
  let published = false;
  try {
    create(temporary);
    if (onlyIf && !onlyIf()) return false;
    if (moveIntoPlace) return published = moveIntoPlace(temporary, path);
    Deno.renameSync(temporary, path);
    return published = true;
  } catch (error) {
    throw cannotWrite(path, error);
  } finally {
    if (!published) attempt(() => Deno.removeSync(temporary));
  }
}

/** Changes only what differs, since some file systems have neither owners nor modes. */
function copyAccess({ mode, uid, gid }: Deno.FileInfo, path: string): void {
  const made = Deno.statSync(path);
  if (made.uid !== uid || made.gid !== gid) Deno.chownSync(path, uid, gid);
  if (mode !== null && made.mode !== mode) Deno.chmodSync(path, mode & 0o7777);
}

function syncFolder(path: string): void {
  const folder = Deno.openSync(path);
  try {
    folder.syncSync();
  } finally {
    folder.close();
  }
}

export function cannotWrite(path: string, error: unknown): CursorIdError {
  return new CursorIdError("failed", `cannot write ${path}: ${reasonOf(error)}`, {
    code: "cannot_write",
    hint: `check that ${dirname(path)} exists, is writable by this user and has free space`,
  });
}
