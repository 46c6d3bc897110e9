// The two renames that destroy nothing. Deno has neither, so they are called in the C library.
import { attempt } from "./errors.ts";
import { temporaryPath } from "./leftovers.ts";
import { withLibc } from "./libc.ts";

const AT_FDCWD = -100;
const FLAGS = {
  linux: { exchange: 2, exclusive: 1 },
  darwin: { exchange: 2, exclusive: 4 },
};

/** Makes two names trade files in one step. False if the file system cannot, as NFS cannot. */
export function exchangeAtOnce(first: string, second: string): boolean {
  return renameWith("exchange", first, second);
}

/** Makes two names trade files, and `second` is never missing. */
export function exchange(first: string, second: string): void {
  if (exchangeAtOnce(first, second)) return;
  // This keeps what is written to `second` meanwhile, but not a file that is renamed to it.
  const kept = temporaryPath(second);
  const isKept = attempt(() => (Deno.linkSync(second, kept), true));
  try {
    Deno.renameSync(first, second);
    if (isKept) Deno.renameSync(kept, first);
  } finally {
    attempt(() => Deno.removeSync(kept));
  }
}

/** Renames a file unless something has the new name, and says whether it did. */
export function renameIfFree(from: string, to: string): boolean {
  if (renameWith("exclusive", from, to)) return true;
  // Where there are hard links, making one also fails if the name is taken.
  if (attempt(() => (Deno.linkSync(from, to), true))) {
    attempt(() => Deno.removeSync(from));
    return true;
  }
  if (attempt(() => Deno.lstatSync(to))) return false;
  Deno.renameSync(from, to);
  return true;
}

/** False after any failure. The caller's ordinary rename then reports the cause. */
function renameWith(flag: "exchange" | "exclusive", from: string, to: string): boolean {
  const [source, target] = [cString(from), cString(to)];
  const call = Deno.build.os === "darwin"
    ? () => renameOnMac(source, target, FLAGS.darwin[flag])
    : () => renameOnLinux(source, target, FLAGS.linux[flag]);
  return attempt(call) === 0;
}

function renameOnLinux(from: BufferSource, to: BufferSource, flags: number): number {
  return withLibc(
    { renameat2: { parameters: ["i32", "buffer", "i32", "buffer", "u32"], result: "i32" } },
    ({ renameat2 }) => renameat2(AT_FDCWD, from, AT_FDCWD, to, flags),
  );
}

function renameOnMac(from: BufferSource, to: BufferSource, flags: number): number {
  return withLibc(
    { renamex_np: { parameters: ["buffer", "buffer", "u32"], result: "i32" } },
    ({ renamex_np }) => renamex_np(from, to, flags),
  );
}

function cString(text: string): Uint8Array<ArrayBuffer> {
  return new TextEncoder().encode(`${text}\0`);
}
