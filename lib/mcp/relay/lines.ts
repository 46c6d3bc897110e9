import { attempt } from "../../system/errors.ts";
import { type ByteSource, concatBytes } from "../../system/read.ts";
import { KIB } from "../../system/text.ts";
import type { Id } from "./message.ts";

/** A line that was too long to keep, with its id if that came first or last, as it usually does. */
export interface Oversized {
  id?: Id;
}

const NEWLINE = 0x0a;
const EDGE_BYTES = 256;
const FIRST_ID = /^\s*\{\s*(?:"jsonrpc"\s*:\s*"2\.0"\s*,\s*)?"id"\s*:\s*(-?\d+|"[^"]*")\s*,/;
const LAST_ID = /,\s*"id"\s*:\s*(-?\d+|"[^"]*")\s*(?:,\s*"jsonrpc"\s*:\s*"2\.0"\s*)?\}\s*$/;

/** Each line's bytes, which are good until the next is asked for. */
export async function* readLines(
  input: ByteSource,
  maxBytes: number,
): AsyncGenerator<Uint8Array | Oversized> {
  const buffer = new Uint8Array(64 * KIB);
  let pieces: Uint8Array[] = [];
  let size = 0;

  function add(piece: Uint8Array): void {
    pieces.push(piece);
    if ((size += piece.length) <= maxBytes) return;
    const kept = concatBytes(pieces);
    pieces = [kept.length <= 2 * EDGE_BYTES ? kept : edgesOf(kept)];
  }
  function finish(): Uint8Array | Oversized {
    const line = pieces.length === 1 && pieces[0] || concatBytes(pieces);
    const isOversized = size > maxBytes;
    [pieces, size] = [[], 0];
    return isOversized ? { id: idAtEdge(new TextDecoder().decode(line)) } : line;
  }

  for (let count; (count = await input.read(buffer)) !== null;) {
    let rest = buffer.subarray(0, count);
    for (let end; (end = rest.indexOf(NEWLINE)) >= 0; rest = rest.subarray(end + 1)) {
      add(rest.subarray(0, end));
      yield finish();
    }
    if (rest.length > 0) add(rest.slice());
  }
  if (size > 0) yield finish();
}

function edgesOf(bytes: Uint8Array): Uint8Array {
  return concatBytes([bytes.subarray(0, EDGE_BYTES), bytes.subarray(-EDGE_BYTES)]);
}

function idAtEdge(text: string): Id | undefined {
  const [, id] = FIRST_ID.exec(text) ?? LAST_ID.exec(text) ?? [];
  return id ? attempt(() => JSON.parse(id)) : undefined;
}
