import type { Instant } from "../system/clock.ts";
import { MINUTE } from "../system/duration.ts";

const { timeOrigin } = performance;

/** The second clock cannot be set back, yet means much the same to another process. */
export function processNow(): Instant {
  return { wallMs: Date.now(), uptimeMs: timeOrigin + performance.now() };
}

/** Node does not count the timers between attempts as work, and would end a script among them. */
export function keepAlive<T>(work: Promise<T>): Promise<T> {
  const timer = setInterval(() => {}, MINUTE);
  return work.finally(() => clearInterval(timer));
}
