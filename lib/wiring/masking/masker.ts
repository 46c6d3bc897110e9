import { lastLineStart, Needles } from "./needles.ts";

/** So few bytes give nothing away, and may well be the end of a prompt that someone is waiting for. */
const MAX_RELEASED_BYTES = 3;

/** The end of what has been read, kept back because it may be the beginning of a value. */
export interface Held {
  bytes: Uint8Array;
  /** How many of them have been dealt with already: shown, or hidden by the last label. */
  done: number;
}

/** Replaces values in one stream. The result is the same however the stream is cut into pieces. */
export class Masker {
  held: Held = { bytes: new Uint8Array(), done: 0 };
  #values: Map<string, string>;
  /** Made at the first output, which a quick command may never have. */
  #needles?: Needles;
  #input = new ReusedBuffer();
  #output = new ReusedBuffer();

  constructor(values: Map<string, string>) {
    this.#values = values;
  }

  /**
   * What can be shown now that `chunk` has come; it is good until the next call. With no chunk, the
   * stream has ended.
   */
  push(chunk?: Uint8Array): Uint8Array {
    const { bytes: earlier } = this.held;
    const text = chunk && earlier.length > 0
      ? this.#input.join([earlier, chunk])
      : chunk ?? earlier;
    if (text.length === 0) return text;
    this.#needles ??= new Needles(this.#values);
    const kept = chunk ? this.#needles.unfinishedFrom(text) : text.length;
    // The end of a complete line may be kept, to recognise the next by, but it is shown at once.
    const limit = kept + lastLineStart(text.subarray(kept));

    let { done } = this.held;
    const pieces: Uint8Array[] = [];
    for (const { start, end, label } of this.#needles.matchesIn(text, limit)) {
      if (end <= done) continue;
      pieces.push(text.subarray(done, start), label);
      done = end;
    }
    const rest = text.subarray(done, limit);
    this.held = { bytes: text.slice(kept), done: Math.max(done, limit) - kept };
    return pieces.length > 0 ? this.#output.join([...pieces, rest]) : rest;
  }

  get canRelease(): boolean {
    const { bytes, done } = this.held;
    return done < bytes.length && bytes.length <= MAX_RELEASED_BYTES;
  }

  /** Gives up what is held. If it does turn out to begin a value, the rest is still replaced. */
  release(): Uint8Array {
    const { bytes, done } = this.held;
    this.held = { bytes, done: bytes.length };
    return bytes.subarray(done);
  }
}

/** A new buffer for each chunk would triple our memory, as V8 is slow to collect them. */
class ReusedBuffer {
  #bytes = new Uint8Array();

  join(pieces: Uint8Array[]): Uint8Array {
    const size = pieces.reduce((size, piece) => size + piece.length, 0);
    if (size > this.#bytes.length) this.#bytes = new Uint8Array(2 * size);
    let offset = 0;
    for (const piece of pieces) {
      this.#bytes.set(piece, offset);
      offset += piece.length;
    }
    return this.#bytes.subarray(0, size);
  }
}
