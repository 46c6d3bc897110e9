// The login that git would have used for an address, had our rules not led it to our helper.
import { getToken } from "../../identity/get_token.ts";
import { outputOf } from "../../system/child.ts";
import { attempt } from "../../system/errors.ts";
import { decodeJwt } from "../../system/jwt.ts";
import type { Target, TargetRequest } from "../../targets/target.ts";
import { gitSettings, winningRule } from "./config.ts";
import { isWithinPlace } from "./places.ts";
import { REWRITE_USER } from "./rewrites.ts";

/** Lines of git's credential protocol. */
type Login = string[];

/** The login that another's rule, such as Cursor's, puts in the address. Cursor renews it hourly. */
export function loginFromRules(url: string): Login | undefined {
  const rules = gitSettings(String.raw`^url\..*@.*\.insteadof$`)
    .filter(({ address }) => !address?.includes(`//${REWRITE_USER}@`));
  const base = attempt(() => new URL(winningRule(rules, url)?.address ?? ""));
  // A rule that leads to another server has that server's login.
  if (base?.origin !== new URL(url).origin) return undefined;
  // As with git, a % that starts no escape stands for itself.
  const login = [`username=${base.username}`, `password=${base.password}`]
    .map((line) => attempt(() => decodeURIComponent(line)) ?? line);
  return login.some((line) => /[\r\n\0]/.test(line)) ? undefined : login;
}

/** Asks the user's own helpers. Without our user name, git does not come back to ours. */
export function loginFromHelpers(url: string): Login {
  const script = String.raw`printf 'url=%s\n' "$1" | git credential fill`;
  const answer = outputOf(["/bin/sh", "-c", script, "sh", url]) ?? "";
  return answer.split("\n").filter((line) => /^(username|password)=/.test(line));
}

/** The agent's token lists its repositories, and the target's exchange needs that token anyway. */
export async function isAgentsRepository(
  url: string,
  { aud, sub_claim: subClaim }: Target,
  { agent, deadline }: TargetRequest,
): Promise<boolean> {
  const { value } = await getToken(agent, { aud, subClaim, deadline });
  const { repo_url, repo_urls } = decodeJwt(value.token)?.claims ?? {};
  const { hostname, pathname } = new URL(url);
  return [repo_url, repo_urls].flat()
    .some((own) => typeof own === "string" && isWithinPlace(hostname + pathname, own));
}
