// Other programs' files need not be UTF-8, and we must give back every byte that is not ours. So
// they are handled as "byte text": a string with one character for each byte.
import { usageError } from "./errors.ts";
import type { FileVersion } from "./file_version.ts";
import { ifExists, reading, tooLarge } from "./read.ts";
import { bytesOf, KIB, MIB } from "./text.ts";

const MAX_BYTES = 16 * MIB;
const CHUNK_BYTES = 8 * KIB;

export function toByteText(text: string): string {
  return byteTextOf(new TextEncoder().encode(text));
}

export function fromByteText(byteText: string): string {
  return new TextDecoder().decode(bytesOf(byteText));
}

/** A regular file and its content, or undefined if there is none. */
export function readVersion(path: string): Required<FileVersion> | undefined {
  return reading(path, () =>
    ifExists(() => {
      const info = Deno.statSync(path);
      if (!info.isFile) throw usageError("is not a regular file");
      if (info.size > MAX_BYTES) throw tooLarge(MAX_BYTES);
      return { info, bytes: Deno.readFileSync(path) };
    }));
}

export function readByteText(path: string): string | undefined {
  const version = readVersion(path);
  return version && byteTextOf(version.bytes);
}

export function byteTextOf(bytes: Uint8Array): string {
  let text = "";
  for (let at = 0; at < bytes.length; at += CHUNK_BYTES) {
    text += String.fromCharCode(...bytes.subarray(at, at + CHUNK_BYTES));
  }
  return text;
}
