import assert from "node:assert/strict";
import * as fc from "fast-check";
import { CursorIdError } from "../../lib/system/errors.ts";
import { readHttpMessage } from "../../lib/system/http_message.ts";
import { property } from "../support/property.ts";

function source(bytes, step) {
  return {
    read(buffer) {
      const piece = bytes.subarray(0, Math.min(step, buffer.length));
      buffer.set(piece);
      bytes = bytes.subarray(piece.length);
      return Promise.resolve(piece.length || null);
    },
  };
}

function framed(pieces, isChunked) {
  const parts = isChunked
    ? [
      "transfer-ENCODING: Chunked\r\n\r\n",
      ...pieces.flatMap((piece) => [`${piece.length.toString(16)};x=1\r\n`, piece, "\r\n"]),
      "0\r\n",
    ]
    : [`Content-Length: ${Buffer.concat(pieces).length}\r\n\r\n`, ...pieces];
  return Buffer.concat(["HTTP/1.1 200 OK\r\n", ...parts].map((part) => Buffer.from(part)));
}

const pieces = fc.array(fc.uint8Array({ minLength: 1, maxLength: 40 }), { maxLength: 6 });
const step = fc.integer({ min: 1, max: 99 });

property(
  "a reply reads the same however it is framed and split",
  [pieces, fc.boolean(), step],
  async (pieces, isChunked, step) => {
    const { body } = await readHttpMessage(source(framed(pieces, isChunked), step));
    assert.deepEqual(Buffer.from(body), Buffer.concat(pieces));
  },
);

property(
  "a reply cut anywhere is reported as cut off",
  [pieces, fc.boolean(), fc.nat()],
  async (pieces, isChunked, at) => {
    const whole = framed(pieces, isChunked);
    const cut = source(whole.subarray(0, at % whole.length), 7);
    await assert.rejects(readHttpMessage(cut), /cut off/);
  },
);

property(
  "a damaged reply is read or refused, and crashes nothing",
  [pieces, fc.nat(), fc.nat(255)],
  async (pieces, at, byte) => {
    const bytes = framed(pieces, true);
    bytes[at % bytes.length] = byte;
    const outcome = await readHttpMessage(source(bytes, 9)).catch((error) => error);
    assert.ok(
      outcome.body || outcome instanceof CursorIdError ||
        outcome.message === "the reply was cut off",
    );
  },
);
