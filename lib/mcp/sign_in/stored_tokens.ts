import { type Deadline, sleep } from "../../system/deadline.ts";
import { MINUTE, SECOND } from "../../system/duration.ts";
import { attempt, CursorIdError, reasonOf } from "../../system/errors.ts";
import { type Challenge, scopesIn } from "../challenge.ts";
import type { TokenSource } from "../credential.ts";
import { awakeTimeout } from "./awake.ts";
import type { SignIn, SignInFile, Tokens } from "./store.ts";

const LAST_REFRESH_MS = MINUTE;
const SAVE_PAUSE_MS = SECOND / 4;
/** How long a refresh token that was refused, but not as `invalid_grant`, is left alone. */
const REFUSAL_PAUSE_MS = 15 * MINUTE;

export interface StoredTokensOptions {
  /** How long a refresh may take. */
  deadline(): Deadline;
  /** The command that signs in, with these scopes if there are any. */
  loginCommand(scopes: string[]): Promise<string>;
  warn(message: string): void;
  certificates?: string;
}

/** A stored sign-in. The file is read for each request, so a login or a logout counts at once. */
export function storedTokens(file: SignInFile, options: StoredTokensOptions): TokenSource {
  /** A refresh's result that the disk has not taken yet, and why not. */
  let unsaved: { signIn: SignIn; failure: unknown } | undefined;
  /** Settles when the last refresh has ended and its result is on the disk. */
  let settled: Promise<unknown> = Promise.resolve();
  let isClosed = false;
  let holder: unknown;

  const current = () => unsaved?.signIn ?? file.read();

  /** Whoever gets the lock first refreshes, and the rest find the result on disk. */
  async function renew(stale: Tokens): Promise<string | undefined> {
    if (unsaved) throw unsaved.failure;
    const deadline = options.deadline();
    const release = await file.lock(deadline);
    const renewal = refreshIfStale(stale, deadline);
    // Until the new tokens are saved, the lock keeps other relays from sending the spent one.
    settled = renewal.then(saveAgain, () => {}).finally(release);
    return (await renewal)?.tokens?.access;
  }

  async function refreshIfStale(stale: Tokens, deadline: Deadline): Promise<SignIn | undefined> {
    const signIn = file.read();
    const refreshToken = signIn && refreshTokenOf(signIn);
    if (!refreshToken || isClosed || signIn.tokens?.obtainedAt !== stale.obtainedAt) return signIn;
    const { refreshed } = await import("./refresh.ts");
    // Find out that the disk is full or read-only before the refresh token is spent.
    file.reserve(signIn);
    const { certificates } = options;
    const result = await refreshed(signIn, { refreshToken, deadline, certificates }).catch(
      (error) => {
        if (!(error instanceof CursorIdError) || error.hint) throw error;
        throw new CursorIdError(error.kind, error.message, { hint: "try again later" });
      },
    );
    save(result);
    return result;
  }

  function save(signIn: SignIn): void {
    try {
      file.writeReserved(signIn);
      unsaved = undefined;
    } catch (failure) {
      if (!unsaved) {
        options.warn(`${reasonOf(failure)}; the renewed sign-in is kept in memory meanwhile`);
      }
      unsaved = { signIn, failure };
    }
  }

  async function saveAgain(): Promise<void> {
    while (unsaved) {
      await sleep(SAVE_PAUSE_MS);
      save(unsaved.signIn);
    }
  }

  async function advice({ error, scope }: Challenge): Promise<string> {
    const { scopes: held = [], refusal } = attempt(current) ?? {};
    const scopes = error === "insufficient_scope" ? scopesIn(...held, scope) : [];
    const cause = refusal ? `the sign-in has ended, as ${refusal.reason}; ` : "";
    return `${cause}in a terminal, run: ${await options.loginCommand(scopes)}`;
  }

  return {
    held() {
      const signIn = current();
      const tokens = signIn?.tokens;
      holder = tokens && (signIn.signedInAt ?? 0);
      if (!tokens) return {};
      const { access, obtainedAt, expiresAt } = tokens;
      return {
        token: access,
        life: expiresAt
          ? { remainingMs: expiresAt - Date.now(), totalMs: expiresAt - obtainedAt }
          : undefined,
        renew: refreshTokenOf(signIn) ? () => renew(tokens) : undefined,
      };
    },
    holder: () => holder,
    isExpected: () => attempt(current) !== undefined,
    advice,
    async close() {
      isClosed = true;
      // Leaving in the middle of a refresh would lose the only tokens that still work.
      const timeout = awakeTimeout(LAST_REFRESH_MS);
      await Promise.race([settled, new Promise((resolve) => timeout.onabort = resolve)]);
      // They may also be in this process alone, which then stays until it has saved them.
      if (unsaved) await settled;
    },
  };
}

function refreshTokenOf({ tokens, refusal }: SignIn): string | undefined {
  const isPaused = refusal && Math.abs(Date.now() - refusal.at) < REFUSAL_PAUSE_MS;
  return isPaused ? undefined : tokens?.refresh;
}
