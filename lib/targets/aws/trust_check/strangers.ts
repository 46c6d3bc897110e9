import { Budget, sizeOf, TOO_INTRICATE } from "./budget.ts";
import { describeCondition, SHARED_ROLE, sourceOf, subjectKeyOf } from "./condition.ts";
import { conditionsOn, type Entrance, entrancesOf, listsWholeIds } from "./entrance.ts";
import { admits, type Caller, concerns, denialsOf, doubtsAbout } from "./evaluate.ts";
import { exampleStrangers, isOfKnownKind } from "./examples.ts";
import { narrowerCondition } from "./narrower.ts";
import type { Role, Statement } from "./policy.ts";

const MOST_DOUBTS = 5;

/** The verdict on one Allow statement that Cursor's customers can reach. */
export interface StatementVerdict {
  role?: string;
  /** Absent if the role's whole policy is unknown. */
  statement?: number;
  sid?: string;
  verdict: "open" | "unknown" | "safe";
  /** Why it is open or unknown. A safe one has a reason if it is too narrow to admit anyone. */
  reason?: string;
  /** A `Condition` to use in place of the statement's own. */
  condition?: object;
}

type Judgement = Pick<StatementVerdict, "verdict" | "reason">;

/** What the statements of one role have in common. */
interface Surroundings {
  denials: Statement[];
  denialsSize: number;
  budget: Budget;
}

/**
 * Judges each statement by which a role trusts Cursor, or `issuer`. A stranger is anyone whose id
 * the policy does not spell out whole.
 */
export function findStrangers(role: Role, issuer: string): StatementVerdict[] {
  if (role.unknown) return [{ role: role.name, verdict: "unknown", reason: role.unknown }];
  const denials = denialsOf(role);
  const surroundings = { denials, denialsSize: sizeOf(denials), budget: new Budget(role) };
  return role.statements.filter(({ effect }) => effect === "Allow").flatMap((allow) => {
    const worst = worstOf(entrancesOf(allow, issuer), surroundings);
    if (!worst) return [];
    const { entrance, judgement } = worst;
    const condition = judgement.verdict === "safe"
      ? undefined
      : narrowerCondition(entrance, surroundings.budget);
    return { role: role.name, statement: allow.number, sid: allow.sid, ...judgement, condition };
  });
}

function worstOf(entrances: Iterable<Entrance>, surroundings: Surroundings) {
  let worst: { entrance: Entrance; judgement: Judgement } | undefined;
  for (const entrance of entrances) {
    // The first entrance is free, so that a list of whole ids is safe however hard the rest is.
    const isAffordable = !worst || surroundings.budget.allows(entrance.allow.size);
    const judgement: Judgement = isAffordable
      ? judge(entrance, surroundings)
      : { verdict: "unknown", reason: TOO_INTRICATE };
    if (!worst || gravity(judgement) > gravity(worst.judgement)) worst = { entrance, judgement };
    if (!isAffordable || judgement.verdict === "open") break;
  }
  return worst;
}

/** A statement that admits nobody by one provider is not remarked on if it works by another. */
function gravity({ verdict, reason }: Judgement): number {
  return { open: 3, unknown: 2, safe: reason ? 0 : 1 }[verdict];
}

function judge(entrance: Entrance, { denials, denialsSize, budget }: Surroundings): Judgement {
  const { allow, provider } = entrance;
  const deadEnd = deadEndIn(entrance);
  if (deadEnd || admitsOnlyWholeIds(entrance)) return { verdict: "safe", reason: deadEnd };
  const cost = allow.size + denialsSize;
  if (!budget.allows(cost)) return { verdict: "unknown", reason: TOO_INTRICATE };
  if (denials.some((deny) => sparesOnlyWholeIds(deny, entrance))) return { verdict: "safe" };

  const onSubject = conditionsOn("sub", [allow], provider);
  const cause = onSubject.length > 0
    ? `${onSubject.map(describeCondition).join(" with ")} is not a list of whole ids`
    : `it has no condition on ${subjectKeyOf(provider)}`;
  let possible: Caller | undefined;
  for (const caller of exampleStrangers(entrance, denials)) {
    if (!budget.allows(cost, caller.sub + caller.aud)) break;
    const isAdmitted = admits(allow, { caller, denials });
    if (isAdmitted && isOfKnownKind(caller)) {
      return { verdict: "open", reason: openReason(cause, caller) };
    }
    if (isAdmitted !== false) possible ??= caller;
  }
  if (possible) {
    return { verdict: "unknown", reason: doubtfulReason(possible, [allow, ...denials]) };
  }
  const reason = budget.isSpent
    ? TOO_INTRICATE
    : `${cause}, and the rest may not keep everyone out`;
  return { verdict: "unknown", reason };
}

function openReason(cause: string, { provider, sub }: Caller): string {
  if (provider !== SHARED_ROLE) {
    return `${cause}, so a stranger's token gets in, such as one for ${sub}`;
  }
  const example = sub ? `the external id ${sub}` : "no external id";
  return `it trusts ${SHARED_ROLE}, which acts for every Cursor customer, and a call with ` +
    `${example} gets in`;
}

function doubtfulReason(caller: Caller, statements: Statement[]): string {
  const doubts = statements.flatMap((statement) => doubtsAbout(statement, caller));
  if (doubts.length === 0) {
    return `it admits subjects such as ${caller.sub}, should Cursor ever issue that kind`;
  }
  const stranger = caller.provider === SHARED_ROLE
    ? "another customer of Cursor's shared role"
    : `a stranger's token, such as one for ${caller.sub},`;
  return `whether ${stranger} gets in depends on ${doubts.slice(0, MOST_DOUBTS).join(" and ")}`;
}

/** A token always has a subject, but a call from the shared role may have no external id. */
function admitsOnlyWholeIds({ allow, provider }: Entrance): boolean {
  const onSubject = conditionsOn("sub", [allow], provider);
  return onSubject.some((condition) => !condition.isNegated && listsWholeIds(condition)) &&
    (provider !== SHARED_ROLE || onSubject.some(({ whenAbsent }) => whenAbsent === false));
}

function sparesOnlyWholeIds(deny: Statement, entrance: Entrance): boolean {
  const { provider } = entrance;
  return concerns(deny, entrance) === true && deny.conditions.every((condition) => {
    const source = sourceOf(condition, provider);
    if (source === "absent") return condition.whenAbsent;
    return source === "sub" && condition.isNegated && listsWholeIds(condition) &&
      (provider !== SHARED_ROLE || condition.whenAbsent);
  });
}

/** A mistake that shuts everyone out is safe, but its obvious repair would let everyone in. */
function deadEndIn(entrance: Entrance): string | undefined {
  const { allow, provider } = entrance;
  const absent = allow.conditions.find((condition) =>
    sourceOf(condition, provider) === "absent" && condition.whenAbsent === false
  );
  if (absent) {
    const stated = describeCondition(absent);
    return provider === SHARED_ROLE
      ? `Cursor's shared role sends no token, so it never meets ${stated}`
      : `no Cursor token meets ${stated}: IAM sees only ${provider}:aud and ${provider}:sub`;
  }
  const starred = conditionsOn("sub", [allow], provider).find((condition) =>
    listsWholeIds(condition) && condition.values.some((value) => value.includes("*"))
  );
  if (!starred || !admitsOnlyWholeIds(entrance)) return undefined;
  return `* is no wildcard in ${describeCondition(starred)}; ` +
    "name whole ids rather than change it to StringLike";
}
