// HTTP/1.1 framing for the agent socket. `fetch` over a Unix socket is missing from the offline
// runtime, and both it and `http-parser-js` take longer to load than a mint takes.
import { usageError } from "./errors.ts";
import { type ByteSource, concatBytes, tooLarge } from "./read.ts";
import { KIB } from "./text.ts";

export interface HttpMessage {
  startLine: string;
  /** By lower-case name. */
  headers: Map<string, string>;
  body: Uint8Array;
}

const MAX_MESSAGE_BYTES = 256 * KIB;

/**
 * Reads one request or reply. Throws a plain `Error` if it is cut off, and a `CursorIdError` if it
 * is not HTTP or is too large.
 */
export async function readHttpMessage(source: ByteSource): Promise<HttpMessage> {
  const input = new Input(source);
  let head = await readHead(input);
  while (/^HTTP\/1\.[01] 1/.test(head.startLine)) head = await readHead(input);

  const length = head.headers.get("content-length");
  let body: Uint8Array;
  if (head.headers.get("transfer-encoding")?.toLowerCase().endsWith("chunked")) {
    body = await readChunks(input);
  } else if (length !== undefined) {
    if (!/^\d+$/.test(length)) throw notHttp();
    body = await input.take(Number(length));
  } else {
    body = head.startLine.startsWith("HTTP/") ? await input.rest() : new Uint8Array();
  }
  return { ...head, body };
}

export function formatHttpMessage(
  startLine: string,
  { headers, body }: { headers: Record<string, string>; body: string },
): Uint8Array {
  const encoder = new TextEncoder();
  const bytes = encoder.encode(body);
  const lines = Object.entries({ ...headers, "Content-Length": bytes.length, Connection: "close" })
    .map(([name, value]) => `${name}: ${value}\r\n`);
  return concatBytes([encoder.encode(`${startLine}\r\n${lines.join("")}\r\n`), bytes]);
}

function notHttp(): Error {
  return usageError("is not HTTP");
}

async function readHead(input: Input): Promise<Omit<HttpMessage, "body">> {
  const startLine = await input.line();
  if (!/^HTTP\/1\.[01] \d{3}( |$)|^[A-Z]+ \S+ HTTP\/1\.[01]$/.test(startLine)) throw notHttp();
  const headers = new Map<string, string>();
  for (let line; (line = await input.line()) !== "";) {
    const colon = line.indexOf(":");
    if (colon < 1) throw notHttp();
    headers.set(line.slice(0, colon).toLowerCase(), line.slice(colon + 1).trim());
  }
  return { startLine, headers };
}

async function readChunks(input: Input): Promise<Uint8Array> {
  const chunks: Uint8Array[] = [];
  while (true) {
    const digits = /^([0-9a-fA-F]+) *(;|$)/.exec(await input.line())?.[1];
    if (digits === undefined) throw notHttp();
    const size = parseInt(digits, 16);
    if (size === 0) return concatBytes(chunks);
    chunks.push(await input.take(size));
    if (await input.line() !== "") throw notHttp();
  }
}

/** The bytes of one message, read as they are asked for. */
class Input {
  #source: ByteSource;
  // One byte over, to tell a message at the limit from one past it.
  #buffer = new Uint8Array(MAX_MESSAGE_BYTES + 1);
  #start = 0;
  #end = 0;

  constructor(source: ByteSource) {
    this.#source = source;
  }

  async line(): Promise<string> {
    let newline = this.#start;
    for (;; newline++) {
      if (newline === this.#end) await this.#fillTo(newline + 1);
      if (this.#buffer[newline] === 0x0a) break;
    }
    return new TextDecoder().decode(await this.take(newline + 1 - this.#start)).trimEnd();
  }

  async take(count: number): Promise<Uint8Array> {
    await this.#fillTo(this.#start + count);
    return this.#buffer.subarray(this.#start, this.#start += count);
  }

  async rest(): Promise<Uint8Array> {
    while (await this.#readMore());
    return this.take(this.#end - this.#start);
  }

  async #fillTo(end: number): Promise<void> {
    if (end > MAX_MESSAGE_BYTES) throw tooLarge(MAX_MESSAGE_BYTES);
    while (this.#end < end) {
      if (!await this.#readMore()) throw new Error("the reply was cut off");
    }
  }

  async #readMore(): Promise<boolean> {
    if (this.#end > MAX_MESSAGE_BYTES) throw tooLarge(MAX_MESSAGE_BYTES);
    const count = await this.#source.read(this.#buffer.subarray(this.#end));
    this.#end += count ?? 0;
    return count !== null;
  }
}
