import { type Condition, SHARED_ROLE, sourceOf } from "./condition.ts";
import {
  type Caller,
  coversSharedRole,
  CURSOR_ACCOUNT,
  providerFor,
  providerOf,
} from "./evaluate.ts";
import { isLiteral } from "./pattern.ts";
import type { Statement } from "./policy.ts";

const CURSOR_PROVIDER = "api.cursor.com";
/** Also covers the issuer for self-hosted claims, and the retired one. */
const ANY_CURSOR_PROVIDER = /^(?:api\.cursor\.com|api2\.cursor\.sh)(?:[/:]|$)/;

const REQUIRES_MATCH = /^(?:ForAnyValue:)?(?:String|Arn)(?:Equals|EqualsIgnoreCase|Like)$/;
/** The keys that say whose a caller is, each with the form of a value that names one whole owner. */
const OTHER_CALLER_BY_KEY = new Map([
  ["aws:principalorgid", /^[^*?]+$/],
  ["aws:principalorgpaths", /^[^*?/]+\//],
  ["aws:principalaccount", /^(?:\d+|\$\{(?:AWS::AccountId|aws:ResourceAccount)\})$/],
  ["aws:principalarn", /^arn:(?:[\w*-]+|\$\{AWS::Partition\}):\w+::(?:\d+|\$\{AWS::AccountId\}):/],
]);

/** An Allow statement, and one way for Cursor's customers to reach it. */
export interface Entrance extends Pick<Caller, "principal" | "provider"> {
  allow: Statement;
}

/** The ways to a statement: with a token from Cursor or `issuer`, or through Cursor's shared role. */
export function* entrancesOf(allow: Statement, issuer: string): Generator<Entrance> {
  if (trustsSharedRole(allow)) yield { allow, principal: SHARED_ROLE, provider: SHARED_ROLE };
  if (allow.coversWebIdentity === false || allow.principals.length === 0) return;
  const own = providerFor(issuer);
  const isJudged = (provider: string) =>
    ANY_CURSOR_PROVIDER.test(provider) || provider.replace(/\/$/, "") === own.replace(/\/$/, "");
  // A principal that could be any provider could be one whose keys the statement tests.
  const tested = allow.conditions.map(({ key }) => key.toLowerCase().replace(/:[^:]*$/, ""));
  const possible = [...new Set([CURSOR_PROVIDER, own, ...tested])].filter(isJudged);
  for (const principal of new Set(allow.principals)) {
    const named = providerOf(principal);
    for (const provider of named ? [named].filter(isJudged) : possible) {
      yield { allow, principal, provider };
    }
  }
}

function trustsSharedRole({ coversAssumeRole, awsPrincipals, conditions }: Statement): boolean {
  if (coversAssumeRole === false) return false;
  return awsPrincipals.some((principal) =>
    principal === "*" ? !conditions.some(namesOtherCallers) : coversSharedRole(principal) !== false
  );
}

/** With a condition such as aws:PrincipalOrgID, `*` is how AWS's accounts trust one another. */
function namesOtherCallers({ operator, key, values }: Condition): boolean {
  const form = OTHER_CALLER_BY_KEY.get(key.toLowerCase());
  return form !== undefined && REQUIRES_MATCH.test(operator) && values.length > 0 &&
    values.every((value) => form.test(value) && !value.includes(CURSOR_ACCOUNT));
}

export function conditionsOn(
  source: "aud" | "sub",
  statements: Statement[],
  provider: string,
): Condition[] {
  return statements.flatMap(({ conditions }) => conditions)
    .filter((condition) => sourceOf(condition, provider) === source);
}

/** The values that have neither a wildcard nor a variable. */
export function wholeIdsIn({ patterns, values }: Condition): string[] {
  return values.filter((_, index) => patterns[index] && isLiteral(patterns[index]));
}

export function listsWholeIds(condition: Condition): boolean {
  return !condition.ignoresValue && wholeIdsIn(condition).length === condition.values.length;
}
