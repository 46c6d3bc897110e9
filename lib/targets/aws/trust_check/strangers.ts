import { AWS_AUDIENCE } from "../settings.ts";
import { oneOrList } from "../../trust/kind.ts";
import { SUBJECT_KINDS } from "../../trust/subjects.ts";
import { type Condition, describeCondition, holds, sourceOf } from "./condition.ts";
import {
  admits,
  type Caller,
  concerns,
  denialsOf,
  doubtsAbout,
  providerFor,
  providerOf,
} from "./evaluate.ts";
import { type Budget, isLiteral, type Pattern, representatives, withoutRuns } from "./pattern.ts";
import type { Role, Statement } from "./policy.ts";

const CURSOR_PROVIDER = "api.cursor.com";
/** Also covers the issuer for self-hosted claims, and the retired one. */
const ANY_CURSOR_PROVIDER = /^(?:api\.cursor\.com|api2\.cursor\.sh)(?:[/:]|$)/;
const KNOWN_PREFIXES = [...SUBJECT_KINDS.values()].map((kind) => `${kind}:`);
/** For one role. The longest list of ids that IAM would store takes a tenth of this. */
const MAX_STEPS = 1_000_000;

/** The verdict on one Allow statement that Cursor's tokens can reach. */
export interface StatementVerdict {
  role?: string;
  statement: number;
  sid?: string;
  verdict: "open" | "unknown" | "safe";
  /** Why it is open or unknown. A safe one has a reason if it is too narrow to admit anyone. */
  reason?: string;
  /** A `Condition` to use in place of the statement's own. */
  condition?: object;
}

type Judgement = Pick<StatementVerdict, "verdict" | "reason">;

/** An Allow statement as one provider's tokens meet it. */
interface Entrance extends Pick<Caller, "principal" | "provider"> {
  allow: Statement;
  denials: Statement[];
}

/**
 * Judges each statement by which a role trusts Cursor, or `issuer`. A stranger is anyone whose subject
 * the policy does not spell out whole.
 */
export function findStrangers(role: Role, issuer: string): StatementVerdict[] {
  const budget = { left: MAX_STEPS };
  return role.statements.flatMap((allow) => {
    if (allow.effect !== "Allow" || allow.coversWebIdentity === false) return [];
    const [worst] = entrancesOf(allow, { role, issuer })
      .map((entrance) => ({ entrance, judgement: judge(entrance, budget) }))
      .sort((one, other) => gravity(other.judgement) - gravity(one.judgement));
    if (!worst) return [];
    const { entrance, judgement } = worst;
    const condition = judgement.verdict === "safe" ? undefined : narrowerCondition(entrance);
    return { role: role.name, statement: allow.number, sid: allow.sid, ...judgement, condition };
  });
}

/** That one provider's tokens meet a dead end is no news if another's are let in as intended. */
function gravity({ verdict, reason }: Judgement): number {
  return { open: 3, unknown: 2, safe: reason ? 0 : 1 }[verdict];
}

function entrancesOf(
  allow: Statement,
  { role, issuer }: { role: Role; issuer: string },
): Entrance[] {
  const own = providerFor(issuer);
  const isJudged = (provider: string) =>
    ANY_CURSOR_PROVIDER.test(provider) || provider.replace(/\/$/, "") === own.replace(/\/$/, "");
  return [...new Set(allow.principals)].flatMap((principal) => {
    const named = providerOf(principal);
    // A principal that could be any provider could be one whose keys the statement tests.
    const providers = named ? [named] : [
      CURSOR_PROVIDER,
      own,
      ...allow.conditions.map(({ key }) => key.toLowerCase().replace(/:[^:]*$/, "")),
    ];
    return [...new Set(providers)].filter(isJudged).map((provider) => {
      const denials = denialsOf(role)
        .filter((deny) => concerns(deny, { principal, provider }) !== false);
      return { allow, denials, principal, provider };
    });
  });
}

function judge(entrance: Entrance, budget: Budget): Judgement {
  const { allow, denials, provider } = entrance;
  const safe: Judgement = { verdict: "safe", reason: deadEndIn(entrance) };
  const onSubject = conditionsOn("sub", [allow], provider);
  if (onSubject.some(listsOnlyOwners)) return safe;

  const callers = strangersAt(entrance, { prefixes: KNOWN_PREFIXES, budget });
  const admitted = callers?.find((caller) => admits(allow, { caller, denials }));
  if (admitted) {
    const cause = onSubject.length > 0
      ? `${onSubject.map(describeCondition).join(" with ")} is not a list of whole ids`
      : `it has no condition on ${provider}:sub`;
    const reason = `${cause}, so a stranger's token gets in, such as one for ${admitted.sub}`;
    return { verdict: "open", reason };
  }

  // Cursor adds kinds of subject from time to time, so the known ones do not settle it.
  const others = callers && strangersAt(entrance, { prefixes: [""], budget });
  if (!others) return { verdict: "unknown", reason: "its wildcards are too intricate to follow" };
  const caller = [...callers, ...others].find((caller) =>
    admits(allow, { caller, denials }) !== false
  );
  if (!caller) return safe;
  const doubts = [allow, ...denials].flatMap((statement) => doubtsAbout(statement, caller));
  const reason = doubts.length > 0
    ? `whether a stranger's token, such as one for ${caller.sub}, gets in depends on ` +
      doubts.join(" and ")
    : `it admits subjects such as ${caller.sub}, should Cursor ever issue that kind`;
  return { verdict: "unknown", reason };
}

/** Enough strangers to stand for all whose subject has one of the prefixes, with any audience. */
function strangersAt(
  { allow, denials, principal, provider }: Entrance,
  { prefixes, budget }: { prefixes: string[]; budget: Budget },
): Caller[] | undefined {
  const [onSubject, onAudience] = (["sub", "aud"] as const).map((source) =>
    conditionsOn(source, [allow, ...denials], provider)
      .flatMap(({ patterns }) => patterns.filter((pattern) => pattern !== undefined))
  ) as [Pattern[], Pattern[]];
  // Whoever wrote `user:42*` is probably user 42, who would be a poor example of a stranger.
  const except = onSubject.map(withoutRuns).filter(isLiteral);
  const wildcards = onSubject.filter((pattern) => !isLiteral(pattern));
  const subjects = representatives(wildcards, { prefixes, except, budget });
  const audiences = representatives(onAudience, { prefixes: [""], budget });
  if (!subjects || !audiences) return undefined;
  // Each of them will be held against every pattern.
  budget.left -= subjects.length * audiences.length * [...onSubject, ...onAudience].flat().length;
  if (budget.left < 0) return undefined;
  return subjects.flatMap((sub) => audiences.map((aud) => ({ principal, provider, sub, aud })));
}

function conditionsOn(
  source: "aud" | "sub",
  statements: Statement[],
  provider: string,
): Condition[] {
  return statements.flatMap(({ conditions }) => conditions)
    .filter((condition) => sourceOf(condition, provider) === source);
}

function listsOnlyOwners(condition: Condition): boolean {
  return !condition.ignoresValue && ownersIn(condition).length === condition.values.length;
}

function ownersIn({ patterns, values, isNegated }: Condition): string[] {
  return isNegated
    ? []
    : values.filter((_, index) => patterns[index] && isLiteral(patterns[index]));
}

/** A mistake that shuts everyone out is safe, but its obvious repair would let everyone in. */
function deadEndIn({ allow, provider }: Entrance): string | undefined {
  for (const condition of allow.conditions) {
    const source = sourceOf(condition, provider);
    const stated = describeCondition(condition);
    if (source === "absent" && condition.whenAbsent === false) {
      return `no Cursor token meets ${stated}: IAM sees only ${provider}:aud and ${provider}:sub`;
    }
    if (source === "sub" && listsOnlyOwners(condition) && stated.includes("*")) {
      return `* is no wildcard in ${stated}; name whole ids rather than change it to StringLike`;
    }
  }
}

/** Keeps the whole ids that the statement lists, and its conditions on anything else. */
function narrowerCondition({ allow, provider }: Entrance): object {
  const onSubject = conditionsOn("sub", [allow], provider);
  const owners = onSubject.flatMap(ownersIn).filter((sub) =>
    !/[*?]/.test(sub) && onSubject.every((one) => holds(one, { provider, sub, aud: "" }) !== false)
  );
  const equals = (name: string, values: string[]) => (
    { operator: "StringEquals", key: `${provider}:${name}`, values }
  );
  const conditions = [
    ...allow.conditions.filter((condition) => !onSubject.includes(condition)),
    ...conditionsOn("aud", [allow], provider).length > 0 ? [] : [equals("aud", [AWS_AUDIENCE])],
    equals("sub", owners.length > 0 ? [...new Set(owners)] : ["team_id:YOUR_TEAM_ID"]),
  ];
  return Object.fromEntries(
    [...Map.groupBy(conditions, ({ operator }) => operator)].map(([operator, same]) => [
      operator,
      Object.fromEntries(same.map(({ key, values }) => [key, oneOrList(values)])),
    ]),
  );
}
