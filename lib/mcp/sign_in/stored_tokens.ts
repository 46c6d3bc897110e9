import type { Deadline } from "../../system/deadline.ts";
import { MINUTE } from "../../system/duration.ts";
import { attempt, CursorIdError } from "../../system/errors.ts";
import { ownCommand } from "../../system/self.ts";
import { type Challenge, scopesIn } from "../challenge.ts";
import type { TokenSource } from "../credential.ts";
import { awakeTimeout } from "./awake.ts";
import { type PlainError, renew, type Renewal, type RenewalNews, save } from "./renewal.ts";
import { renewElsewhere } from "./renewal_process.ts";
import { refreshTokenOf, type SignIn, type SignInFile, type Tokens } from "./store.ts";

const LAST_REFRESH_MS = MINUTE;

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
  // Asked now, because an upgrade replaces the binary, and Linux then gives its path as deleted.
  const cursorId = ownCommand();
  /** A refresh's result that the disk has not taken yet, and why not. */
  let unsaved: { signIn: SignIn; error: PlainError } | undefined;
  /** Settles when the last renewal has ended and its result is on the disk. */
  let settled: Promise<unknown> = Promise.resolve();
  const { promise: stopped, resolve: stop } = Promise.withResolvers<void>();
  let isClosed = false;
  let holder: unknown;

  const current = () => unsaved?.signIn ?? file.read();

  async function successorOf(stale: Tokens): Promise<string | undefined> {
    if (unsaved) throw errorOf(unsaved.error);
    if (!isClosed) await renewed(stale);
    return current()?.tokens?.access;
  }

  /** Resolves as soon as `current` has the result, which may be before the disk does. */
  function renewed({ obtainedAt: staleAt }: Tokens): Promise<void> {
    const { remainingMs: limitMs, report } = options.deadline();
    const { certificates } = options;
    const order = { url: file.url.href, account: file.account, staleAt, limitMs, certificates };
    return new Promise((resolve, reject) => {
      function tell(news: RenewalNews): void {
        if (news.type === "started") return report(`process ${news.pid} renews the sign-in`);
        if (news.type === "progress") return report(news.message);
        if (news.type === "failed") return reject(errorOf(news.error));
        unsaved = news.type === "unsaved" ? news : undefined;
        if (unsaved) {
          options.warn(`${unsaved.error.message}; the renewed sign-in is kept in memory meanwhile`);
        }
        resolve();
      }
      const cutShort = () =>
        reject(new CursorIdError("failed", "the renewal was cut short", { hint: "try again" }));
      settled = carryOut({ ...order, tell, stopped }).then(cutShort, reject);
    });
  }

  async function carryOut(renewal: Renewal): Promise<void> {
    if (!await renewElsewhere(cursorId, renewal)) await renew(file, renewal);
    if (!unsaved) return;
    // That process was killed, so ours is the last copy. A read-only disk may refuse the lock too.
    const release = await file.lock(options.deadline()).catch(() => {});
    await save(file, unsaved.signIn, renewal).finally(() => release?.());
    unsaved = undefined;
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
        renew: refreshTokenOf(signIn) ? () => successorOf(tokens) : undefined,
      };
    },
    holder: () => holder,
    isExpected: () => attempt(current) !== undefined,
    advice,
    async close() {
      isClosed = true;
      stop();
      // In a container, the renewal's process ends with this one, and with it the only good tokens.
      const timeout = awakeTimeout(LAST_REFRESH_MS);
      await Promise.race([settled, new Promise((resolve) => timeout.onabort = resolve)]);
      if (unsaved) await settled;
    },
  };
}

function errorOf({ kind, message, ...details }: PlainError): CursorIdError {
  return new CursorIdError(kind, message, details);
}
