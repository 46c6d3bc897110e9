import { sleep } from "./deadline.ts";
import { SECOND } from "./duration.ts";

const FIRST_PAUSE_MS = 100;
/** An attempt that lasted this long was not one of a row of failures. */
const HEALTHY_MS = 5 * SECOND;

/** The pause after this many failures in a row. It doubles, and `jitter` picks from its upper half. */
export function backoffMs(
  failures: number,
  { longestMs, jitter = Math.random() }: { longestMs: number; jitter?: number },
): number {
  return Math.min(longestMs, FIRST_PAUSE_MS * 2 ** (failures - 1)) * (1 + jitter) / 2;
}

/** Paces work that is begun again for as long as we run, such as an event stream. */
export class Backoff {
  #failures = 0;
  #startedAt = performance.now();

  /** Call it when an attempt brought something. */
  reset(): void {
    this.#failures = 0;
  }

  /** Waits before the next attempt, for at least as long as the other side asked. */
  async pause(askedMs = 0): Promise<void> {
    if (performance.now() - this.#startedAt > HEALTHY_MS) this.reset();
    await sleep(Math.max(askedMs, backoffMs(++this.#failures, { longestMs: 30 * SECOND })));
    this.#startedAt = performance.now();
  }
}
