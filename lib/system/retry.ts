import { backoffMs } from "./backoff.ts";
import { type Deadline, sleep } from "./deadline.ts";
import { formatDuration, HOUR, SECOND } from "./duration.ts";
import { CursorIdError, type RetryAdvice } from "./errors.ts";

const LONGEST_BACKOFF_MS = 5 * SECOND;
const FIRST_ATTEMPT_LIMIT_MS = 10 * SECOND;
/** An attempt with less time than this is not worth starting. */
const SHORTEST_ATTEMPT_MS = 100;
const SHORT_TRY_ATTEMPTS = 3;
/** A longer `Retry-After` is taken for a mistake, and would overflow a timer. */
const LONGEST_ASKED_MS = 24 * HOUR;

export interface RetryState {
  failures: number;
  remainingMs: number;
  /** In [0, 1). */
  jitter: number;
}

/** How long to wait before the next attempt, or undefined to give up. */
export function nextDelayMs(advice: RetryAdvice, state: RetryState): number | undefined {
  const earliest = advice.afterMs ?? 0;
  const latest = state.remainingMs - SHORTEST_ATTEMPT_MS;
  if (earliest >= latest) return undefined;
  const pauseMs = backoffMs(state.failures, {
    longestMs: LONGEST_BACKOFF_MS,
    jitter: state.jitter,
  });
  return Math.min(latest, earliest + pauseMs);
}

/** Undefined unless a later request may do better. 501 means that the server cannot do it at all. */
export function retryAdviceOf(status: number, retryAfter?: string | null): RetryAdvice | undefined {
  const isTransient = status === 408 || status === 429 || (status >= 500 && status !== 501);
  return isTransient ? { afterMs: retryAfterMs(retryAfter) } : undefined;
}

/** Reads a `Retry-After` header: seconds, or a date. */
export function retryAfterMs(header: string | null | undefined): number | undefined {
  if (!header) return undefined;
  const seconds = Number(header);
  const ms = Number.isNaN(seconds) ? Date.parse(header) - Date.now() : seconds * SECOND;
  return ms > 0 ? Math.min(ms, LONGEST_ASKED_MS) : undefined;
}

export interface RetryOptions {
  attempts?: number;
  /** For work that is safe to repeat after only some of the failures that may pass. */
  mayRepeat?(error: CursorIdError): boolean;
}

/**
 * Runs `work` until it succeeds, fails for good or the deadline comes. Each attempt is told how
 * long it may take, so that a stuck one leaves time for another.
 */
export async function retry<T>(
  work: (limitMs: number) => Promise<T>,
  deadline: Deadline,
  { attempts = deadline.isShortTry ? SHORT_TRY_ATTEMPTS : Infinity, mayRepeat }: RetryOptions = {},
): Promise<T> {
  // Halving a short try would fail a healthy but slow server every time.
  let limitMs = Math.min(
    FIRST_ATTEMPT_LIMIT_MS,
    deadline.remainingMs / (deadline.isShortTry ? 1 : 2),
  );
  let cappedFailures = 0;
  for (let failures = 1;; failures++) {
    try {
      return await work(Math.min(limitMs, deadline.remainingMs));
    } catch (error) {
      if (!(error instanceof CursorIdError) || !error.retry || failures >= attempts) throw error;
      if (mayRepeat?.(error) === false) throw error;
      if (error.retry.attempts && ++cappedFailures >= error.retry.attempts) throw error;
      const { remainingMs } = deadline;
      const delayMs = nextDelayMs(error.retry, { failures, remainingMs, jitter: Math.random() });
      if (delayMs === undefined) throw error;
      // The other side may be slow rather than stuck.
      if (error.code === "timeout") limitMs *= 2;
      deadline.report(`attempt ${failures}: ${error.message}; next in ${formatDuration(delayMs)}`);
      await sleep(delayMs);
    }
  }
}
