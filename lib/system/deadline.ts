/** Told what is being waited for, and why. */
export type Progress = (message: string) => void;

/** What a race gives when time runs out first. */
export const TIMED_OUT: unique symbol = Symbol("timed out");

/**
 * The result of `work`, unless `ms` pass first. The work is not cancelled.
 * Built on `AbortSignal.timeout` because a process's first `setTimeout` loads Node's timers, 3 ms.
 */
export function within<T>(ms: number, work: Promise<T>): Promise<T | typeof TIMED_OUT> {
  const signal = AbortSignal.timeout(Math.max(0, Math.ceil(ms)));
  return new Promise((resolve, reject) => {
    const expire = () => resolve(TIMED_OUT);
    signal.addEventListener("abort", expire, { once: true });
    work.finally(() => signal.removeEventListener("abort", expire)).then(resolve, reject);
  });
}

export async function sleep(ms: number): Promise<void> {
  await within(ms, new Promise(() => {}));
}

const SHORT_TRY_MS = 4000;

/** One time budget for a whole job, and where to say what it is being spent on. */
export class Deadline {
  readonly totalMs: number;
  readonly report: Progress;
  /** Set when there is something to fall back on, so that nobody should be kept waiting. */
  isShortTry = false;
  #endsAt: number;

  constructor(totalMs: number, report: Progress = () => {}) {
    this.totalMs = totalMs;
    this.report = report;
    this.#endsAt = performance.now() + totalMs;
  }

  get remainingMs(): number {
    return Math.max(0, this.#endsAt - performance.now());
  }

  /** A deadline that comes after `ms`, or with this one if that is sooner. */
  atMost(ms: number): Deadline {
    return new Deadline(Math.min(ms, this.remainingMs), this.report);
  }

  shortTry(): Deadline {
    return Object.assign(this.atMost(SHORT_TRY_MS), { isShortTry: true });
  }
}
