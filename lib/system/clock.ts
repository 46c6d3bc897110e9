/** One moment on two clocks that any process on this machine can read. */
export interface Instant {
  wallMs: number;
  uptimeMs: number;
}

// Deno reports uptime in whole seconds.
const UPTIME_STEP_MS = 1000;

export function now(): Instant {
  return { wallMs: Date.now(), uptimeMs: Deno.osUptime() * 1000 };
}

/**
 * The time from `start` to `end`, erring long. The wall clock can be set back and uptime can miss
 * a VM's suspension, so the larger reading counts; if either ran backwards, the age is unknown.
 */
export function ageMs(start: Instant, end: Instant = now()): number {
  const wall = end.wallMs - start.wallMs;
  const uptime = end.uptimeMs - start.uptimeMs;
  return wall >= 0 && uptime >= 0 ? Math.max(wall, uptime - UPTIME_STEP_MS) : Infinity;
}

/** RFC 3339, to the second. */
export function formatTime(ms: number): string {
  return new Date(ms).toISOString().replace(/\.\d+Z/, "Z");
}
