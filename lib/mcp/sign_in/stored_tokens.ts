import { type Deadline, within } from "../../system/deadline.ts";
import { MINUTE } from "../../system/duration.ts";
import { attempt, CursorIdError } from "../../system/errors.ts";
import { type Challenge, scopesIn } from "../challenge.ts";
import type { TokenSource } from "../credential.ts";
import type { SignIn, SignInFile, Tokens } from "./store.ts";

const LAST_REFRESH_MS = MINUTE;

export interface StoredTokensOptions {
  /** How long a refresh may take. */
  deadline(): Deadline;
  /** The command that signs in, with these scopes if there are any. */
  loginCommand(scopes: string[]): Promise<string>;
  certificates?: string;
}

/** A stored sign-in. The file is read for each request, so a login or a logout counts at once. */
export function storedTokens(file: SignInFile, options: StoredTokensOptions): TokenSource {
  let exchange: Promise<Tokens | undefined> | undefined;
  let isClosed = false;

  /** Whoever gets the lock first refreshes, and the rest find the result on disk. */
  function renew(stale: Tokens): Promise<string | undefined> {
    const deadline = options.deadline();
    return file.locked(deadline, async () => {
      const signIn = file.read();
      const held = signIn?.tokens;
      if (!signIn || !held?.refresh || isClosed || held.obtainedAt !== stale.obtainedAt) {
        return held?.access;
      }
      return (await (exchange = refresh(signIn, held.refresh, deadline)))?.access;
    });
  }

  async function refresh(
    signIn: SignIn,
    refreshToken: string,
    deadline: Deadline,
  ): Promise<Tokens | undefined> {
    const { refreshTokens } = await import("./refresh.ts");
    // Find out that the disk is full or read-only before the refresh token is spent.
    file.write(signIn);
    const { certificates } = options;
    const tokens = await refreshTokens(signIn, { refreshToken, deadline, certificates })
      .catch(async (error) => {
        if (!(error instanceof CursorIdError) || error.code !== "provider_refused") throw error;
        throw new CursorIdError(error.kind, error.message, { hint: await advice({}) });
      });
    file.write({ ...signIn, tokens });
    return tokens;
  }

  async function advice({ error, scope }: Challenge): Promise<string> {
    const held = attempt(() => file.read()?.scopes) ?? [];
    const scopes = error === "insufficient_scope" ? scopesIn(...held, scope) : [];
    return `in a terminal, run: ${await options.loginCommand(scopes)}`;
  }

  return {
    held() {
      const tokens = file.read()?.tokens;
      if (!tokens) return {};
      const { access, refresh, obtainedAt, expiresAt } = tokens;
      return {
        token: access,
        life: expiresAt
          ? { remainingMs: expiresAt - Date.now(), totalMs: expiresAt - obtainedAt }
          : undefined,
        renew: refresh ? () => renew(tokens) : undefined,
      };
    },
    isExpected: () => attempt(() => file.read()) !== undefined,
    advice,
    async close() {
      isClosed = true;
      // Leaving in the middle of a refresh would lose the only tokens that still work.
      if (exchange) await within(LAST_REFRESH_MS, exchange.catch(() => {}));
    },
  };
}
