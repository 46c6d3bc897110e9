import { Deadline } from "../../system/deadline.ts";
import { MINUTE } from "../../system/duration.ts";
import { CursorIdError } from "../../system/errors.ts";
import { retry } from "../../system/retry.ts";
import { type ProviderAccess, requestTokens } from "./provider.ts";
import type { SignIn, Tokens } from "./store.ts";

const REPLY_WAIT_MS = MINUTE;

/** Spends a sign-in's refresh token. Gives undefined if the provider says that it has ended. */
export async function refreshTokens(
  signIn: SignIn,
  { refreshToken, deadline, certificates }: ProviderAccess & { refreshToken: string },
): Promise<Tokens | undefined> {
  async function exchange(): Promise<Tokens> {
    deadline.report("refreshing the sign-in");
    const { tokens } = await requestTokens(signIn, {
      fields: { grant_type: "refresh_token", refresh_token: refreshToken },
      certificates,
      // The token may be spent once it is sent, so the reply gets its time however late that is.
      deadline: new Deadline(REPLY_WAIT_MS),
    });
    return { ...tokens, refresh: tokens.refresh ?? refreshToken };
  }
  try {
    return await retry(exchange, deadline, { attempts: 3 });
  } catch (error) {
    if (error instanceof CursorIdError && error.code === "invalid_grant") return undefined;
    throw error;
  }
}
