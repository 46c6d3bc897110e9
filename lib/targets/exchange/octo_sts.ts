// octo-sts is a broker for GitHub. It reads whom to trust from a file in the repository.
import { usageError } from "../../system/errors.ts";
import { shellCommand } from "../../system/text.ts";
import { hasWildcard } from "../../verify/pattern.ts";
import { matching } from "../parsers.ts";
import { LIST_CLAIM, NUMBER_CLAIMS } from "../trust/claims.ts";
import { flatRules } from "../trust/flat_rules.ts";
import { cannotExpress, DEFAULT_NAME, nameOption, trustKind } from "../trust/kind.ts";
import type { TrustRequest } from "../trust/kind.ts";
import { regexOf } from "../trust/regex.ts";
import { firstSubClaim } from "../trust/subjects.ts";

const HOST = "octo-sts.dev";

export default trustKind({
  brief: "Print a policy for octo-sts, which trades the agent's token for GitHub's",
  options: {
    scope: {
      placeholder: "OWNER/REPO",
      brief: "The GitHub repository that the agent is to reach",
      parse: parseScope,
    },
    permission: {
      placeholder: "NAME=LEVEL",
      brief: "A permission of GitHub's to grant (default contents=read)",
      parse: parsePermission,
      isRepeatable: true,
    },
    name: nameOption,
  },
  examples: [
    "cursor-id trust octo-sts --team 123 --scope acme/lib",
    "cursor-id trust octo-sts --team 123 --permission issues=write",
  ],
  usualAudience: () => HOST,
  hasTerraform: false,
  build(
    request,
    { scope = "OWNER/REPO", permission = [["contents", "read"]], name = DEFAULT_NAME },
  ) {
    const { sub = ["*"], ...claims } = Object.fromEntries(claimsOf(request));
    const patterns = Object.entries(claims).map(([claim, allowed]) => [claim, regexOf(allowed)]);
    const fileName = `.github/chainguard/${name}.sts.yaml`;
    return {
      document: {
        issuer: request.issuer,
        ...exactOrPattern("subject", sub),
        ...exactOrPattern("audience", request.aud),
        ...patterns.length > 0 && { claim_pattern: Object.fromEntries(patterns) },
        permissions: Object.fromEntries(permission),
      },
      fileName,
      apply: [
        shellCommand("git", "add", fileName),
        shellCommand("git", "commit", "-m", "Let Cursor's agents in through octo-sts", fileName),
      ],
      notes: [
        `Push it to the default branch of ${scope}, and install https://github.com/apps/octo-sts there.`,
        "Protect that branch: an agent that can write to it can change this policy.",
      ],
      target: {
        url: `https://${HOST}/sts/exchange?scope=${scope}&identity=${name}`,
        aud: request.aud[0],
        sub_claim: firstSubClaim(request),
        send: "bearer",
        read: "token",
        git: [`https://github.com/${scope}`],
      },
    };
  },
});

function claimsOf(request: TrustRequest): Map<string, string[]> {
  const [rule, ...others] = flatRules(request);
  if (!rule || others.length > 0) {
    throw cannotExpress(
      "a policy of octo-sts holds one rule",
      "narrow it with flags, and print a policy with its own --name for each rule",
    );
  }
  const unseen = [LIST_CLAIM, ...NUMBER_CLAIMS].find((claim) => rule.claims.has(claim));
  if (rule.repos || unseen) {
    throw cannotExpress(
      "octo-sts matches only claims that are text, so it cannot " +
        (rule.repos ? "confine an agent's repositories" : `require ${unseen}`),
      "--claim repo_url=HOST/PATH pins the agent's primary repository, and allows it others",
    );
  }
  return rule.claims;
}

function exactOrPattern(key: string, allowed: string[]): Record<string, string | undefined> {
  return allowed.length === 1 && !hasWildcard(allowed)
    ? { [key]: allowed[0] }
    : { [`${key}_pattern`]: regexOf(allowed) };
}

function parseScope(typed: string): string {
  const path = typed.trim().replace(/^(https:\/\/)?github\.com\/|(\.git)?\/?$/gi, "");
  // For an organisation, or its repository .github, the token would reach every repository.
  return matching(
    /^[\w-]+\/(?!\.github$)[\w.-]+$/i,
    "not one repository",
    "write it like acme/lib",
  )(
    path,
  );
}

function parsePermission(typed: string): [string, string] {
  const [, name, level] =
    /^([a-z_-]+) *[=:] *(read|write|admin)$/.exec(typed.trim().toLowerCase()) ??
      [];
  if (name && level) return [name.replaceAll("-", "_"), level];
  throw usageError("not a permission with its level", "write it like pull_requests=write");
}
