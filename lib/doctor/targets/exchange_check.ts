import { getToken } from "../../identity/get_token.ts";
import { Deadline } from "../../system/deadline.ts";
import { hintOf, reasonOf } from "../../system/errors.ts";
import { decodeJwt } from "../../system/jwt.ts";
import { redactTokens, shellCommand } from "../../system/text.ts";
import { kindOf } from "../../targets/table.ts";
import type { Target, TargetRequest } from "../../targets/target.ts";
import type { Finding } from "../finding.ts";
import { finding } from "./findings.ts";

export interface ExchangeOptions extends Pick<TargetRequest, "agent" | "env"> {
  /** For the agent's token, which may have to wait for its turn. */
  mintLimitMs: number;
  limitMs: number;
}

/** Presents the agent's token to the target's server. No cached answer counts. */
export async function checkExchange(target: Target, options: ExchangeOptions): Promise<Finding[]> {
  const { agent, env, mintLimitMs, limitMs } = options;
  const { name, aud, sub_claim: subClaim } = target;
  let subject: unknown;
  try {
    const { value } = await getToken(agent, { aud, subClaim, deadline: new Deadline(mintLimitMs) });
    subject = decodeJwt(value.token)?.claims.sub;
    const { check, token } = kindOf(target);
    const request = { agent, env, deadline: new Deadline(limitMs), isTrial: true };
    if (check) await (await check()).check(target, request);
    else if (typeof token === "function") await (await token()).obtainToken(target, request);
    return [];
  } catch (error) {
    const reason = reasonOf(error);
    const sent = subject ? `the subject is ${subject}` : "no token was sent";
    return [finding("target-failed", {
      path: name,
      message: redactTokens(reason.includes(`sub ${subject}`) ? reason : `${reason} (${sent})`),
      fix: hintOf(error) || verboseCommand(target),
    })];
  }
}

/** A command that shows each step of the exchange, and no credential. */
function verboseCommand(target: Target): string {
  const name = shellCommand(target.name);
  return kindOf(target).token
    ? `cursor-id token ${name} --fresh --verbose >/dev/null`
    : `cursor-id exec --target ${name} --no-cache --verbose -- aws sts get-caller-identity`;
}
