import { MINUTE } from "../../system/duration.ts";
import { retry } from "../../system/retry.ts";
import { awakeTimeout } from "./awake.ts";
import type { ProviderAccess } from "./provider.ts";
import type { SignIn } from "./store.ts";
import { requestTokens, TokenRefusal } from "./token_request.ts";

const REPLY_WAIT_MS = MINUTE;

/** Spends a sign-in's refresh token, and gives the sign-in as it is afterwards: renewed, or ended. */
export async function refreshed(
  signIn: SignIn,
  { refreshToken, deadline, certificates }: ProviderAccess & { refreshToken: string },
): Promise<SignIn> {
  async function exchange(): Promise<SignIn> {
    deadline.report("refreshing the sign-in");
    const { tokens, client, workarounds } = await requestTokens(signIn, {
      fields: { grant_type: "refresh_token", refresh_token: refreshToken },
      // The token may be spent once it is sent, so the reply gets its time however late that is.
      access: () => ({ certificates, deadline, signal: awakeTimeout(REPLY_WAIT_MS) }),
    });
    const refresh = tokens.refresh ?? refreshToken;
    return { ...signIn, client, workarounds, refusal: undefined, tokens: { ...tokens, refresh } };
  }
  try {
    return await retry(exchange, deadline, { attempts: 3 });
  } catch (error) {
    if (!(error instanceof TokenRefusal) || !error.isFinal) throw error;
    // Only the standard code is certain. After other words the tokens stay, in case they pass.
    const tokens = error.code === "invalid_grant" ? undefined : signIn.tokens;
    return { ...signIn, tokens, refusal: { at: Date.now(), reason: error.message } };
  }
}
