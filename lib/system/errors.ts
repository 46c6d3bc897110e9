/** What went wrong, in terms of what the caller should do next. */
export type ErrorKind = "failed" | "usage" | "unreachable" | "busy" | "forbidden";

/** Marks a failure as worth another try. */
export interface RetryAdvice {
  /** The earliest the other side wants to hear from us again. */
  afterMs?: number;
  /** Stop after this many failures of this sort, even if the deadline allows more. */
  attempts?: number;
}

export interface ErrorDetails {
  /** Stable, for programs: the socket's or cloud's own code where it gave one. */
  code?: string;
  /** The next thing to do. */
  hint?: string;
  retry?: RetryAdvice;
}

/** Every expected failure. Its message and hint never hold a secret. */
export class CursorIdError extends Error {
  override name = "CursorIdError";
  readonly kind: ErrorKind;
  readonly code: string;
  readonly hint?: string;
  readonly retry?: RetryAdvice;

  constructor(kind: ErrorKind, message: string, details: ErrorDetails = {}) {
    super(message);
    this.kind = kind;
    this.code = details.code ?? kind;
    this.hint = details.hint;
    this.retry = details.retry;
  }
}

export function usageError(message: string, hint?: string): CursorIdError {
  return new CursorIdError("usage", message, { hint });
}

/** The cause in a few words, without the system call and paths that Deno appends. */
export function reasonOf(error: unknown): string {
  if (error instanceof CursorIdError) return error.message;
  const text = (error instanceof Error ? error.message : String(error))
    .replace(/ \(os error \d+\).*/s, "");
  return text.charAt(0).toLowerCase() + text.slice(1);
}

export function hintOf(error: unknown): string | undefined {
  return error instanceof CursorIdError ? error.hint : undefined;
}

/** The cause and its hint, for a program that shows its user only one line. */
export function oneLineOf(error: unknown): string {
  const hint = hintOf(error);
  return hint ? `${reasonOf(error)} (${hint})` : reasonOf(error);
}

/** The result of `work`, or undefined if it throws. For steps whose failure changes nothing. */
export function attempt<T>(work: () => T): T | undefined {
  try {
    return work();
  } catch {
    return undefined;
  }
}

/** How long the other side asked us to wait when it failed; 0 if it did not say. */
export function askedDelayMs(error: unknown): number {
  return (error instanceof CursorIdError && error.retry?.afterMs) || 0;
}
