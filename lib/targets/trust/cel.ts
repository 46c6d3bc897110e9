import { hasWildcard } from "../../verify/pattern.ts";
import { claimConditions, type Rule } from "../../verify/rule.ts";
import { LIST_CLAIM, NUMBER_CLAIMS } from "./claims.ts";
import type { TrustRequest } from "./kind.ts";
import { regexOf } from "./regex.ts";

export interface CelCondition {
  expression: string;
  message: string;
}

/** How a cloud's CEL refers to the token's claims, and to the list of repositories among them. */
export interface CelNames {
  claims: string;
  repos: string;
}

/** A request as CEL conditions that must all hold. */
export function celConditions(
  { required, alternatives }: TrustRequest,
  names: CelNames,
): CelCondition[] {
  const conditions = required.flatMap((rule) => conditionsOf(rule, names));
  if (alternatives.length === 0) return conditions;
  const choices = alternatives.map((rule) => `(${allOf(conditionsOf(rule, names)) || "true"})`);
  const expression = choices.length === 1 ? choices[0]! : `(${choices.join(" || ")})`;
  return [...conditions, { expression, message: "the agent meets none of the policy's rules" }];
}

export function allOf(conditions: CelCondition[]): string {
  return conditions.map(({ expression }) => expression).join(" && ");
}

function conditionsOf(rule: Rule, { claims, repos }: CelNames): CelCondition[] {
  const hasRepos = `has(${claims}.${LIST_CLAIM}) && size(${repos}) > 0`;
  const conditions = claimConditions(rule).map(({ claim, patterns }) => {
    const field = `${claims}.${claim}`;
    const text = NUMBER_CLAIMS.includes(claim) ? `string(int(${field}))` : field;
    const expression = claim === LIST_CLAIM
      ? `${hasRepos} && ${repos}.all(r, ${fits("r", patterns)})`
      : `has(${field}) && ${fits(text, patterns)}`;
    return { expression, message: `the agent's ${claim} is not allowed` };
  });
  if (!rule.repo) return conditions;
  // Like `verify`, this ignores the letter case of a repository.
  const allowed = rule.repo.map((repo) => repo.replace(/[A-Z]/g, (letter) => letter.toLowerCase()));
  const each = (macro: string, patterns: string[]) =>
    `${repos}.${macro}(r, ${fits("r.lowerAscii()", patterns)})`;
  const terms = [
    hasRepos,
    each("all", allowed),
    ...rule.exactRepos ? allowed.map((pattern) => each("exists", [pattern])) : [],
  ];
  const message = "the agent's repositories are not allowed";
  return [...conditions, { expression: terms.join(" && "), message }];
}

// A JSON string or list of strings is also a CEL literal.
function fits(value: string, patterns: string[]): string {
  if (!hasWildcard(patterns)) return `${value} in ${JSON.stringify(patterns)}`;
  return `string(${value}).matches(${JSON.stringify(regexOf(patterns))})`;
}
