import { usageError } from "../../../system/errors.ts";
import type { JsonObject } from "../../../system/json.ts";
import { subClaimOf, SUBJECT_KINDS } from "../../trust/subjects.ts";
import { Budget, sizeOf, TOO_INTRICATE } from "./budget.ts";
import {
  describeCondition,
  holds,
  some,
  sourceOf,
  type Truth,
  type WebIdentity,
} from "./condition.ts";
import {
  admits,
  applies,
  type Caller,
  concerns,
  denialsOf,
  doubtsAbout,
  providerFor,
  providerOf,
} from "./evaluate.ts";
import { EVERYONE, type Role, type Statement } from "./policy.ts";

/** Cursor's limit for an audience. It bounds the time that matching a pattern can take. */
const LONGEST_CLAIM = 512;

/** What a role's trust policy makes of one token. */
export interface Admission {
  role?: string;
  verdict: "admitted" | "refused" | "unknown";
  reasons: string[];
  /** How the same agent could get a token that is admitted. */
  hint?: string;
}

export function webIdentityOf({ iss, aud, sub }: JsonObject): WebIdentity {
  const [audience, ...more] = [aud].flat();
  const provider = typeof iss === "string" && providerFor(iss);
  if (!provider || typeof sub !== "string" || typeof audience !== "string" || more.length > 0) {
    throw usageError("the token needs an issuer's URL, a subject and one audience");
  }
  if ([sub, audience].some((claim) => claim === "" || claim.length > LONGEST_CLAIM)) {
    throw usageError(`the token's subject and audience need 1 to ${LONGEST_CLAIM} characters each`);
  }
  return { provider, aud: audience, sub };
}

/** Whether any statement is, or may be, meant for the token's issuer. */
export function trustsIssuer({ statements, unknown }: Role, { provider }: WebIdentity): boolean {
  return unknown !== undefined || statements.some((statement) =>
    statement.effect === "Allow" &&
    statement.principals.some((principal) =>
      principal === EVERYONE
        ? statement.coversWebIdentity !== false
        : (providerOf(principal) ?? provider) === provider
    )
  );
}

export function judgeToken(role: Role, claims: JsonObject): Admission {
  const identity = webIdentityOf(claims);
  const unknown = role.unknown ?? (isAffordable(role, identity) ? undefined : TOO_INTRICATE);
  if (unknown) return { role: role.name, verdict: "unknown", reasons: [unknown] };
  const attempts = attemptsAt(role, identity);
  const truth = some(attempts.map(({ truth }) => truth));
  const denials = denialsOf(role);
  const reasons = attempts.filter((attempt) => attempt.truth === truth)
    .flatMap((attempt) => reasonsFor(attempt, denials));
  if (attempts.length === 0) reasons.push(`no statement allows the provider ${identity.provider}`);
  return {
    role: role.name,
    verdict: truth === undefined ? "unknown" : truth ? "admitted" : "refused",
    reasons: [...new Set(reasons)],
    hint: truth === false ? otherSubjectHint(role, claims) : undefined,
  };
}

interface Attempt {
  allow: Statement;
  caller: Caller;
  truth: Truth;
}

function principalsFor({ principals }: Statement, { provider }: WebIdentity): string[] {
  return [...new Set(principals)].filter((principal) =>
    (providerOf(principal) ?? provider) === provider
  );
}

function isAffordable(role: Role, identity: WebIdentity): boolean {
  const budget = new Budget(role);
  const denialsSize = sizeOf(denialsOf(role));
  return role.statements.filter(({ effect }) => effect === "Allow").every((allow) =>
    budget.allows(
      principalsFor(allow, identity).length * (allow.size + denialsSize),
      identity.sub + identity.aud,
    )
  );
}

function attemptsAt(role: Role, identity: WebIdentity): Attempt[] {
  const denials = denialsOf(role);
  return role.statements.filter(({ effect }) => effect === "Allow").flatMap((allow) =>
    principalsFor(allow, identity)
      .map((principal) => {
        const caller = { ...identity, principal };
        return { allow, caller, truth: admits(allow, { caller, denials }) };
      })
  );
}

function reasonsFor({ allow, caller, truth }: Attempt, denials: Statement[]): string[] {
  const name = `statement ${allow.number}`;
  if (truth) return [`${name} allows it`];
  if (truth === undefined) {
    return [allow, ...denials].flatMap((statement) => doubtsAbout(statement, caller))
      .map((doubt) => `it depends on ${doubt}`);
  }
  if (concerns(allow, caller) === false) {
    return [`${name} does not allow the action sts:AssumeRoleWithWebIdentity`];
  }
  const failed = allow.conditions.filter((one) => holds(one, caller) === false).map((condition) => {
    const source = sourceOf(condition, caller.provider);
    const actual = source === "aud" || source === "sub"
      ? `the token's ${source} is ${JSON.stringify(caller[source])}`
      : "IAM sees only the token's aud and sub";
    return `${name} needs ${describeCondition(condition)}, but ${actual}`;
  });
  const denied = denials.filter((deny) => applies(deny, caller)).map(({ number, conditions }) =>
    [`statement ${number} denies it`, ...conditions.map(describeCondition)].join(", by ")
  );
  return [...failed, ...denied];
}

/** The usual cause of AccessDenied is a right agent with the wrong kind of subject. */
function otherSubjectHint(role: Role, claims: JsonObject): string | undefined {
  const identity = webIdentityOf(claims);
  for (const [claim, kind] of SUBJECT_KINDS) {
    if (claims[claim] === undefined) continue;
    const sub = `${kind}:${claims[claim]}`;
    if (sub.length > LONGEST_CLAIM || !isAffordable(role, { ...identity, sub })) continue;
    if (!attemptsAt(role, { ...identity, sub }).some(({ truth }) => truth)) continue;
    const subClaim = subClaimOf(sub);
    return `this agent is admitted as ${sub}: get its token ` +
      (subClaim ? `with --sub-claim ${subClaim}` : "without --sub-claim");
  }
}
