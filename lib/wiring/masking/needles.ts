// Finds many byte strings in a stream at once.

/** Anything shorter, such as a port or a user's name, also turns up in ordinary output. */
const MIN_MASKED_BYTES = 8;

const GRAM_BYTES = 4;
/** Every needle covers a whole four bytes that start at a multiple of this, so only those are read. */
const STRIDE = MIN_MASKED_BYTES - GRAM_BYTES + 1;
const FILTER_BITS = 18;
/** A short line is known by this many characters before it, each of up to three bytes. */
const LEAD_LENGTH = MIN_MASKED_BYTES;
const MAX_LEAD_BYTES = 3 * LEAD_LENGTH;
const NEWLINE = 0x0a;

const encoder = new TextEncoder();

interface Needle {
  bytes: Uint8Array;
  /** How many of the first bytes only serve to recognise the rest, and are not hidden for it. */
  lead: number;
  label: Uint8Array;
}

/** Some text to hide, where it comes straight after `before`. */
interface Form {
  before?: string;
  text: string;
}

export interface Match {
  start: number;
  end: number;
  label: Uint8Array;
}

/** What to look for so that some variables' values are hidden. What is hidden has no line break. */
export class Needles {
  /** In the order of their bytes, so that those with a common beginning are together. */
  #sorted: Needle[];
  #longest = 0;
  /** For a hash of four bytes, one bit for each offset at which some needle has them. */
  #filter = new Uint8Array(1 << FILTER_BITS);

  constructor(values: Map<string, string>) {
    const byText = new Map<string, Needle>();
    for (const [name, value] of values) {
      const label = encoder.encode(`[REDACTED ${name}]`);
      for (const { before = "", text } of formsOf(value)) {
        if (byText.has(before + text)) continue;
        const bytes = encoder.encode(before + text);
        const lead = before ? encoder.encode(before).length : 0;
        if (bytes.length >= MIN_MASKED_BYTES) byText.set(before + text, { bytes, lead, label });
      }
    }
    this.#sorted = [...byText.values()].sort((one, other) => compare(one.bytes, other.bytes));
    for (const { bytes } of this.#sorted) {
      this.#longest = Math.max(this.#longest, bytes.length);
      const view = viewOf(bytes);
      for (let offset = 0; offset < STRIDE; offset++) {
        const slot = slotOf(view, offset);
        this.#filter[slot] = (this.#filter[slot] ?? 0) | (1 << offset);
      }
    }
  }

  /** The longest needle at each place before `limit` where one begins, in order. */
  matchesIn(text: Uint8Array, limit: number): Match[] {
    const [view, filter, last] = [viewOf(text), this.#filter, text.length - GRAM_BYTES];
    const matches: Match[] = [];
    for (let at = 0; at <= last; at += STRIDE) {
      const offsets = filter[slotOf(view, at)];
      if (!offsets) continue;
      for (let offset = STRIDE - 1; offset >= 0; offset--) {
        const start = at - offset;
        if (!(offsets & (1 << offset)) || start < 0 || start >= limit) continue;
        const { needle } = this.#follow(text, start);
        if (!needle) continue;
        const { bytes, lead, label } = needle;
        matches.push({ start: start + lead, end: start + bytes.length, label });
      }
    }
    return matches.sort((one, other) => one.start - other.start);
  }

  /** Where the text's unfinished end begins: the part that more bytes could make into a needle. */
  unfinishedFrom(text: Uint8Array): number {
    const earliest = Math.max(0, text.length - this.#longest + 1);
    const lineStart = earliest + lastLineStart(text.subarray(earliest));
    for (let start = Math.max(earliest, lineStart - MAX_LEAD_BYTES); start < text.length; start++) {
      if (this.#follow(text, start).mayGrow) return start;
    }
    return text.length;
  }

  /** Narrows the sorted needles byte by byte to those that the text goes on like. */
  #follow(text: Uint8Array, start: number): { needle?: Needle; mayGrow: boolean } {
    let [low, high] = [0, this.#sorted.length];
    let needle: Needle | undefined;
    for (let depth = 0; low < high && start + depth < text.length; depth++) {
      const byte = text[start + depth] ?? 0;
      low = this.#firstAbove(byte - 1, depth, low, high);
      high = this.#firstAbove(byte, depth, low, high);
      while (low < high && this.#sorted[low]?.bytes.length === depth + 1) {
        needle = this.#sorted[low++];
      }
    }
    return { needle, mayGrow: low < high };
  }

  #firstAbove(byte: number, depth: number, low: number, high: number): number {
    while (low < high) {
      const middle = (low + high) >> 1;
      if ((this.#sorted[middle]?.bytes[depth] ?? -1) > byte) high = middle;
      else low = middle + 1;
    }
    return low;
  }
}

export function lastLineStart(text: Uint8Array): number {
  return text.lastIndexOf(NEWLINE) + 1;
}

/**
 * A value of several lines is hidden line by line, so that no line has to wait for the next. A line
 * that is too short to be told from other output, such as a key's last, is known by what it follows.
 * Logs often print a value inside a JSON string, and `echo $VALUE` joins its lines with spaces.
 */
function formsOf(value: string): Form[] {
  const whole = value.trim();
  if (!isLongEnough(whole)) return [];
  const forms: Form[] = [{ text: inJson(whole) }, { text: whole.split(/[ \t\n]+/).join(" ") }];
  for (const { 0: line, index } of whole.matchAll(/[^\r\n]+/g)) {
    const text = line.trim();
    if (isLongEnough(text)) forms.push({ text }, { text: inJson(text) });
    else if (text) {
      const before = whole.slice(Math.max(0, index - LEAD_LENGTH), index).replace(/^\p{Cs}/u, "");
      forms.push({ before, text: line.trimEnd() });
    }
  }
  return forms;
}

function isLongEnough(text: string): boolean {
  return text.length >= MIN_MASKED_BYTES || encoder.encode(text).length >= MIN_MASKED_BYTES;
}

function inJson(text: string): string {
  return JSON.stringify(text).slice(1, -1);
}

function viewOf({ buffer, byteOffset, length }: Uint8Array): DataView {
  return new DataView(buffer, byteOffset, length);
}

function slotOf(view: DataView, at: number): number {
  return Math.imul(view.getInt32(at, true), 0x9e3779b1) >>> (32 - FILTER_BITS);
}

function compare(one: Uint8Array, other: Uint8Array): number {
  const at = one.findIndex((byte, at) => byte !== other[at]);
  return at < 0 ? one.length - other.length : (one[at] ?? -1) - (other[at] ?? -1);
}
