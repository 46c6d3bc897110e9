// One renewal of a stored sign-in, from taking its lock until the new tokens are on the disk.
import { Deadline, sleep } from "../../system/deadline.ts";
import { SECOND } from "../../system/duration.ts";
import { attempt, CursorIdError, reasonOf } from "../../system/errors.ts";
import { refreshTokenOf, type SignIn, type SignInFile } from "./store.ts";

const SAVE_PAUSE_MS = SECOND / 4;

export interface RenewalOrder {
  url: string;
  account: string;
  /** The `obtainedAt` of the tokens to replace. */
  staleAt: number;
  limitMs: number;
  certificates?: string;
}

/** A `CursorIdError` in a form that JSON can carry. */
export type PlainError = Pick<CursorIdError, "kind" | "message" | "code" | "hint" | "retry">;

/** What a renewal tells whoever ordered it. The last is `done` or `failed`. */
export type RenewalNews =
  | { type: "started"; pid: number }
  | { type: "progress"; message: string }
  | { type: "unsaved"; signIn: SignIn; error: PlainError }
  | { type: "failed"; error: PlainError }
  | { type: "done" };

export interface Renewal extends RenewalOrder {
  tell(news: RenewalNews): void;
  /** Resolves when this process may be about to end, and so must spend no token. */
  stopped: Promise<void>;
}

/** Whoever gets the lock first refreshes, and the rest find the result on disk. */
export async function renew(file: SignInFile, renewal: Renewal): Promise<void> {
  const { staleAt, limitMs, certificates, tell, stopped } = renewal;
  const deadline = new Deadline(limitMs, (message) => tell({ type: "progress", message }));
  let release: (() => void) | void = undefined;
  try {
    // Until the new tokens are saved, the lock keeps other relays from sending the spent one.
    release = await Promise.race([stopped, file.lock(deadline)]);
    const signIn = release && file.read();
    const refreshToken = signIn && refreshTokenOf(signIn);
    if (refreshToken && signIn.tokens?.obtainedAt === staleAt) {
      const { refreshed } = await import("./refresh.ts");
      // Find out that the disk is full or read-only before the refresh token is spent.
      file.reserve(signIn);
      await save(file, await refreshed(signIn, { refreshToken, deadline, certificates }), renewal);
    }
    tell({ type: "done" });
  } catch (error) {
    tell({ type: "failed", error: plain(error) });
  } finally {
    release?.();
  }
}

/** These may be the only tokens that still work, so it tries for as long as the spent ones are stored. */
export async function save(
  file: SignInFile,
  signIn: SignIn,
  { staleAt, tell }: Pick<Renewal, "staleAt" | "tell">,
): Promise<void> {
  // The lock holds nobody back once the store's folder has been deleted.
  const isGone = () => attempt(() => file.read()?.tokens?.obtainedAt !== staleAt);
  for (let isFirst = true; !isGone(); isFirst = false) {
    try {
      return file.writeReserved(signIn);
    } catch (error) {
      if (isFirst) tell({ type: "unsaved", signIn, error: plain(error) });
      await sleep(SAVE_PAUSE_MS);
    }
  }
}

function plain(error: unknown): PlainError {
  const { kind, message, code, retry, hint = "try again later" } = error instanceof CursorIdError
    ? error
    : new CursorIdError("failed", reasonOf(error));
  return { kind, message, code, hint, retry };
}
