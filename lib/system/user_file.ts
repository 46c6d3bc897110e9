// The one way to change a file that is the user's. It keeps the mode, the owner, the group and a
// symbolic link, and starts again if another program changes the file meanwhile.
import { byteTextOf, readVersion, toByteText } from "./byte_text.ts";
import { attempt, CursorIdError, reasonOf, usageError } from "./errors.ts";
import {
  type FileVersion,
  recoverLeftoversOf,
  removeUnlessSaved,
  unlessSavedMeanwhile,
} from "./file_version.ts";
import { temporaryPath } from "./leftovers.ts";
import { makeFolder, missingUpTo } from "./owner.ts";
import { canonicalPath, dirname } from "./paths.ts";
import { lstatIfExists, reading } from "./read.ts";
import { bytesOf, decodeText } from "./text.ts";
import { cannotWrite, writeAtomic } from "./write.ts";

const MAX_ATTEMPTS = 50;
const BOM = "\xef\xbb\xbf";

/**
 * From a file's content to what it should be, both as byte text. Undefined stands for no file.
 * It may be called several times.
 */
export type Rewrite = (current: string | undefined) => string | undefined;

/** A change that has been worked out and not yet made. */
export interface FileChange {
  path: string;
  action: "create" | "update" | "remove";
  /** Throws if `apply` would fail. It leaves nothing behind. */
  check(): void;
  apply(): void;
}

export interface ChangeOptions {
  /** For a file that is created. Defaults to 0600. */
  mode?: number;
}

/** Only reads. Undefined if the file is already as it should be. */
export function planChange(
  path: string,
  rewrite: Rewrite,
  { mode }: ChangeOptions = {},
): FileChange | undefined {
  const planned = workOut(path, rewrite);
  if (!planned) return undefined;
  return {
    path,
    action: !planned.version ? "create" : planned.content ? "update" : "remove",
    check: () => checkWritable(path, planned),
    apply() {
      for (let attempts = 0; attempts < MAX_ATTEMPTS; attempts++) {
        const latest = workOut(path, rewrite);
        if (!latest || replace(latest, mode)) return;
      }
      throw new CursorIdError("busy", `another program keeps changing ${path}`, {
        hint: "try again",
      });
    },
  };
}

/** Changes one file. A dry run fails wherever the change would. */
export function changeFile(
  path: string,
  rewrite: Rewrite,
  { dryRun, ...options }: ChangeOptions & { dryRun?: boolean } = {},
): void {
  if (!dryRun) clearLeftovers(path);
  const change = planChange(path, rewrite, options);
  change?.check();
  if (!dryRun) change?.apply();
}

/** Removes the copies of a file that a killed run has left, and puts back any save among them. */
export function clearLeftovers(path: string): void {
  recoverLeftoversOf(attempt(() => canonicalPath(path)) ?? path);
}

/** A `Rewrite` for a file that has to be UTF-8. `rewrite` does not see a BOM, which stays. */
export function asText(rewrite: (text: string) => string): Rewrite {
  return (current = "") =>
    (current.startsWith(BOM) ? BOM : "") + toByteText(rewrite(decodeText(bytesOf(current))));
}

interface Replacement {
  /** People keep their dotfiles behind links, so this is where the path leads. */
  real: string;
  version?: FileVersion;
  content?: Uint8Array;
}

function workOut(path: string, rewrite: Rewrite): Replacement | undefined {
  const version = readVersion(path);
  const current = version && byteTextOf(version.bytes);
  const next = rewrite(current);
  if (next === current) return undefined;
  if (!version && lstatIfExists(path)?.isSymlink) {
    throw usageError(
      `${path} is a link to nothing`,
      "create the file that it points to, or remove the link",
    );
  }
  const real = reading(path, () => canonicalPath(path));
  return { real, version, content: next === undefined ? undefined : bytesOf(next) };
}

/** Returns false if the file is no longer the one that was read. */
function replace({ real, version, content }: Replacement, mode?: number): boolean {
  try {
    makeFolder(dirname(real));
    if (!content) return !version || removeUnlessSaved(real, version);
    const moveIntoPlace = unlessSavedMeanwhile(
      version,
      (kept) => appendLateLines(real, { kept, version }),
    );
    return writeAtomic(real, content, { mode, like: version?.info, durable: true, moveIntoPlace });
  } catch (error) {
    // Another run may have taken our temporary file for a leftover.
    if (/no such file/.test(reasonOf(error))) return false;
    throw error instanceof CursorIdError ? error : cannotWrite(real, error);
  }
}

/** Lines may be appended to the old file and to the new one, so putting the old back could lose some. */
function appendLateLines(
  path: string,
  { kept, version }: { kept: string; version?: FileVersion },
): boolean {
  const [before, now] = [version?.bytes ?? new Uint8Array(), Deno.readFileSync(kept)];
  const isSameFile = Deno.lstatSync(kept).ino === version?.info.ino;
  if (!isSameFile || before.some((byte, index) => byte !== now[index])) return false;
  Deno.writeFileSync(path, now.subarray(before.length), { append: true });
  return true;
}

/**
 * Goes through the steps of a replacement with a blank file of the same size, and stops before the
 * last. Modes alone would not show a full or read-only disk, or an owner that cannot be kept.
 */
function checkWritable(path: string, { real, version, content }: Replacement): void {
  try {
    if (version) {
      Deno.openSync(real, { write: true }).close();
      if (isMounted(real)) throw new Error("it is mounted by itself, and so cannot be replaced");
    }
    const first = missingUpTo(real).at(-1) ?? real;
    const blank = new Uint8Array(content?.length ?? 0);
    writeAtomic(first, blank, { like: content && version?.info, onlyIf: () => false });
  } catch (error) {
    const reason = reasonOf(error).replace(/^cannot write .*: /, "");
    throw new CursorIdError("failed", `cannot write ${path}: ${reason}`, {
      code: "cannot_write",
      hint:
        `nothing was changed; this user must own ${real} and be able to write it and its folder`,
    });
  }
}

/** A container is often given a single file. No link can cross from it to its folder. */
function isMounted(path: string): boolean {
  const link = temporaryPath(path);
  try {
    Deno.linkSync(path, link);
    Deno.removeSync(link);
    return false;
  } catch (error) {
    return (error as { code?: string }).code === "EXDEV";
  }
}
