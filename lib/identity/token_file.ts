import { type Expiring, remainingMs } from "../system/cache.ts";
import { Deadline, type Progress, sleep } from "../system/deadline.ts";
import { SECOND } from "../system/duration.ts";
import { attempt, CursorIdError } from "../system/errors.ts";
import { writeAtomic } from "../system/write.ts";
import type { Agent } from "./cached_credential.ts";
import { getToken } from "./get_token.ts";
import type { Token, TokenRequest } from "./token_request.ts";

/** Timers stand still while a VM is suspended, so the clocks are read this often instead. */
const TICK_MS = SECOND;
const RENEWAL_DEADLINE_MS = 15 * SECOND;
const PAUSE_AFTER_REFUSAL_MS = 30 * SECOND;

export interface TokenFileOptions extends TokenRequest {
  agent: Agent;
  /** For the first token. */
  deadline: Deadline;
  fresh?: boolean;
  /** Where tokens come from, if not straight from the socket. */
  obtain?: typeof getToken;
  /** The file's content; by default the bare token. */
  render?: (token: Token) => string;
  /** Told when renewal starts to fail. The file keeps its last token and renewal goes on. */
  onTrouble(error: unknown): void;
  /** Told about each renewal. */
  progress?: Progress;
}

/** Writes a token to `path` and replaces it at half its life. Returns what stops and removes it. */
export async function keepTokenFile(path: string, options: TokenFileOptions): Promise<() => void> {
  const { agent, aud, nonce, subClaim, obtain = getToken, render = ({ token }) => token } = options;
  let isStopped = false;

  async function write(deadline: Deadline, fresh?: boolean): Promise<Expiring<Token>> {
    const token = await obtain(agent, {
      aud,
      nonce,
      subClaim,
      minTtlMs: "half",
      fresh,
      deadline,
    });
    if (!isStopped) writeAtomic(path, render(token.value));
    return token;
  }

  async function renewUntilStopped(token: Expiring<Token>): Promise<void> {
    let isFailing = false;
    while (!isStopped) {
      const untilHalfLife = remainingMs(token) - token.lifetimeMs / 2;
      await sleep(untilHalfLife > 0 ? Math.min(TICK_MS, untilHalfLife + 1) : TICK_MS);
      const isGood = remainingMs(token) >= token.lifetimeMs / 2 &&
        attempt(() => Deno.lstatSync(path));
      if (isStopped || isGood) continue;
      try {
        token = await write(new Deadline(RENEWAL_DEADLINE_MS, options.progress));
        isFailing = false;
      } catch (error) {
        if (!isFailing) options.onTrouble(error);
        isFailing = true;
        if (!(error instanceof CursorIdError) || error.code === "cannot_write") continue;
        await sleep(error.retry ? error.retry.afterMs ?? 0 : PAUSE_AFTER_REFUSAL_MS);
      }
    }
  }

  renewUntilStopped(await write(options.deadline, options.fresh));
  return () => {
    isStopped = true;
    attempt(() => Deno.removeSync(path));
  };
}
