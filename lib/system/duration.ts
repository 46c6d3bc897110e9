import { usageError } from "./errors.ts";

export const SECOND = 1000;
export const MINUTE = 60 * SECOND;
export const HOUR = 60 * MINUTE;

const UNITS: Record<string, number> = { ms: 1, s: SECOND, m: MINUTE, h: HOUR };

// Timers overflow at about 24 days.
const LONGEST = 168 * HOUR;

/** Reads `500ms`, `30s`, `2m`, `1h` or plain seconds as milliseconds. */
export function parseDuration(text: string): number {
  const match = /^(\d+(?:\.\d+)?) ?(ms|s|m|h)?$/.exec(text.trim().toLowerCase());
  if (!match) throw usageError("not a duration", "write 500ms, 30s, 2m, 1h or plain seconds");
  const ms = Math.round(Number(match[1]) * UNITS[match[2] ?? "s"]!);
  if (ms > LONGEST) throw usageError("longer than the limit of 168h");
  return ms;
}

/** A duration for a person, rounded down to its largest unit. */
export function formatDuration(ms: number): string {
  if (ms < SECOND) return `${Math.floor(ms)}ms`;
  if (ms < 2 * MINUTE) return `${Math.floor(ms / SECOND)}s`;
  if (ms < 2 * HOUR) return `${Math.floor(ms / MINUTE)}m`;
  if (ms < 48 * HOUR) return `${Math.floor(ms / HOUR)}h`;
  return `${Math.floor(ms / (24 * HOUR))}d`;
}
