import { attempt, CursorIdError, reasonOf } from "./errors.ts";
import { basename, dirname } from "./paths.ts";

const TEMPORARY_SUFFIX = ".cursor-id-tmp";

/** Whether a file name is one that `publish` uses, and so only a killed process leaves behind. */
export function isTemporaryName(name: string): boolean {
  return name.startsWith(".") && name.endsWith(TEMPORARY_SUFFIX);
}

export function writeAll(writer: { writeSync(bytes: Uint8Array): number }, text: string): void {
  let bytes = new TextEncoder().encode(text);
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
}

export interface WriteOptions extends PublishOptions {
  /** Defaults to 0600. */
  mode?: number;
  modifiedAt?: Date;
  /** Survive a power cut, at the price of waiting for the disk. */
  durable?: boolean;
}

/** Replaces `path` with `text` in one step. Returns false if `onlyIf` declined. */
export function writeAtomic(path: string, text: string, options: WriteOptions = {}): boolean {
  const { mode = 0o600, modifiedAt, durable, onlyIf } = options;
  return publish(path, (temporary) => {
    const file = Deno.openSync(temporary, { write: true, createNew: true, mode });
    try {
      writeAll(file, text);
      if (modifiedAt) file.utimeSync(modifiedAt, modifiedAt);
      if (durable) file.syncSync();
    } finally {
      file.close();
    }
  }, { onlyIf });
}

/** Has `create` make a uniquely named sibling of `path`, then renames it into place. */
export function publish(
  path: string,
  create: (temporary: string) => void,
  { onlyIf }: PublishOptions = {},
): boolean {
  const name = `.${basename(path).slice(0, 32)}.${crypto.randomUUID()}${TEMPORARY_SUFFIX}`;
  const temporary = `${dirname(path)}/${name}`;
  let published = false;
  try {
    create(temporary);
    if (onlyIf && !onlyIf()) return false;
    Deno.renameSync(temporary, path);
    return published = true;
  } catch (error) {
    throw cannotWrite(path, error);
  } finally {
    if (!published) attempt(() => Deno.removeSync(temporary));
  }
}

export function cannotWrite(path: string, error: unknown): CursorIdError {
  return new CursorIdError("failed", `cannot write ${path}: ${reasonOf(error)}`, {
    code: "cannot_write",
    hint: `check that ${dirname(path)} exists, is writable by this user and has free space`,
  });
}
