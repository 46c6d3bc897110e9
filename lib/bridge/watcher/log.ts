import { formatTime } from "../../system/clock.ts";
import { attempt } from "../../system/errors.ts";
import { readFoundFile } from "../../system/read.ts";
import { escapeControls, KIB, redactTokens } from "../../system/text.ts";
import { writeAtomic } from "../../system/write.ts";

const MAX_LOG_BYTES = 64 * KIB;
const MAX_LINE_LENGTH = KIB;

/** Adds to the watcher's log, and drops the oldest lines that no longer fit. It never fails. */
export function appendToLog(path: string, messages: string[]): void {
  if (messages.length === 0) return;
  const time = formatTime(Date.now());
  const added = messages
    .map((message) =>
      `${time} ${escapeControls(redactTokens(message)).slice(0, MAX_LINE_LENGTH)}\n`
    );
  const old = attempt(() => readFoundFile(path, { maxBytes: MAX_LOG_BYTES })) ?? "";
  const bytes = new TextEncoder().encode(old + added.join(""));
  const excess = bytes.length - MAX_LOG_BYTES;
  const start = excess > 0 ? bytes.indexOf("\n".charCodeAt(0), excess) + 1 : 0;
  attempt(() => writeAtomic(path, bytes.subarray(start)));
}
