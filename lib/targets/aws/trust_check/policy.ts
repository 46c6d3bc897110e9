import { usageError } from "../../../system/errors.ts";
import { isObject, type JsonObject } from "../../../system/json.ts";
import { reading } from "../../../system/read.ts";
import { type Condition, not, parseCondition, some, type Truth } from "./condition.ts";
import { fits, parsePattern } from "./pattern.ts";

/** Stands for `"Principal": "*"` and for `{"AWS": "*"}`, but not for `{"Federated": "*"}`. */
export const EVERYONE = '{"AWS":"*"}';

const POLICY_KEYS = ["Version", "Id", "Statement"];
const STATEMENT_KEYS = ["Sid", "Effect", "Principal", "Action", "NotAction", "Condition"];
const PRINCIPAL_KEYS = ["AWS", "Federated", "Service", "CanonicalUser"];

export interface Role {
  /** Absent for a bare policy. */
  name?: string;
  statements: Statement[];
  /** Why its policy is not known yet. It then has no statements. */
  unknown?: string;
}

export interface Statement {
  /** Counted from 1. */
  number: number;
  sid?: string;
  effect: "Allow" | "Deny";
  /** The federated principals, and `EVERYONE`. */
  principals: string[];
  /** Whether its actions include the exchange of a token. */
  coversWebIdentity: Truth;
  /** The principals of the type `AWS`, or `*`. */
  awsPrincipals: string[];
  coversAssumeRole: Truth;
  conditions: Condition[];
  /** About how many characters judging it has to read. */
  size: number;
}

export function statementsOf(policy: JsonObject): Statement[] {
  checkKeys(policy, POLICY_KEYS);
  const { Version = "2008-10-17", Statement = [] } = policy;
  if (Version !== "2012-10-17" && Version !== "2008-10-17") {
    throw usageError("has a Version that is neither 2012-10-17 nor 2008-10-17");
  }
  const stated = listOf(Statement);
  if (stated.length === 0) throw usageError("has no Statement");
  const hasVariables = Version === "2012-10-17";
  return stated.map((statement, index) =>
    reading(
      `has a statement ${index + 1} that`,
      () => statementOf(statement, { number: index + 1, hasVariables }),
    )
  );
}

function statementOf(
  stated: unknown,
  { number, hasVariables }: { number: number; hasVariables: boolean },
): Statement {
  if (!isObject(stated)) throw usageError("is not an object");
  const { Sid, Effect: effect, Principal, Action, NotAction, Condition } = stated;
  checkKeys(stated, STATEMENT_KEYS);
  if (effect !== "Allow" && effect !== "Deny") throw usageError("needs an Effect of Allow or Deny");
  if ((Action === undefined) === (NotAction === undefined)) {
    throw usageError("needs either Action or NotAction");
  }
  const actions = textsOf(Action ?? NotAction, "action");
  const covers = (wanted: string) => {
    if (actions.length === 0) return undefined;
    const isNamed = some(actions.map((action) => namesAction(action, wanted)));
    return Action === undefined ? not(isNamed) : isNamed;
  };
  const { federated, aws } = principalsOf(Principal);
  const conditions = Condition === undefined ? [] : conditionsOf(Condition, hasVariables);
  const texts = [
    ...federated,
    ...aws,
    ...conditions.flatMap(({ key, values }) => [key, ...values]),
  ];
  return {
    number,
    sid: typeof Sid === "string" && Sid !== "" ? Sid : undefined,
    effect,
    principals: aws.includes("*") ? [...federated, EVERYONE] : federated,
    coversWebIdentity: covers("sts:assumerolewithwebidentity"),
    awsPrincipals: aws,
    coversAssumeRole: covers("sts:assumerole"),
    conditions,
    size: texts.reduce((sum, text) => sum + text.length + 1, 1),
  };
}

function checkKeys(element: JsonObject, known: string[]): void {
  const stray = Object.keys(element).find((key) => !known.includes(key));
  if (stray === undefined) return;
  throw usageError(
    `uses ${JSON.stringify(stray)}, which IAM does not take in a trust policy`,
    `it takes ${known.join(", ")} there`,
  );
}

function namesAction(stated: string, wanted: string): Truth {
  if (stated.includes("${")) return undefined;
  const action = stated.trim().toLowerCase();
  const pattern = /[*?]/.test(action) && parsePattern(action, { hasWildcards: true });
  const isNamed = pattern ? fits(pattern, [...wanted]) : action === wanted;
  // IAM does not say whether it ignores spaces around an action.
  return isNamed && (stated === stated.trim() || undefined);
}

function conditionsOf(stated: unknown, hasVariables: boolean): Condition[] {
  return entriesOf(stated, "Condition").flatMap(([operator, keys]) => {
    const entries = entriesOf(keys, operator);
    const spellings = Map.groupBy(entries, ([key]) => key.toLowerCase());
    return entries.map(([key, values]) =>
      parseCondition({ operator, key, values: textsOf(values, key) }, {
        hasVariables,
        isRepeated: spellings.get(key.toLowerCase())?.length !== 1,
      })
    );
  });
}

function principalsOf(stated: unknown): { federated: string[]; aws: string[] } {
  if (stated === "*") return { federated: [], aws: ["*"] };
  if (stated === undefined) throw usageError("has no Principal, so it is no trust policy's");
  const byType = new Map(entriesOf(stated, "Principal"));
  const stray = [...byType.keys()].find((type) => !PRINCIPAL_KEYS.includes(type));
  if (stray !== undefined) {
    throw usageError(`has a Principal of the unknown type ${JSON.stringify(stray)}`);
  }
  const ofType = (type: string) => byType.has(type) ? textsOf(byType.get(type), type) : [];
  return { federated: ofType("Federated"), aws: ofType("AWS") };
}

function entriesOf(value: unknown, name: string): [string, unknown][] {
  if (!isObject(value)) throw usageError(`needs an object for ${name}`);
  return Object.entries(value);
}

/** IAM takes one value or a list, and reads a number or a boolean as its text. */
function textsOf(value: unknown, name: string): string[] {
  return listOf(value).map((item) => {
    if (typeof item !== "object") return String(item);
    throw usageError(
      `needs text for ${name}`,
      "if this is part of a CloudFormation template, check the whole template",
    );
  });
}

export function listOf(value: unknown): unknown[] {
  return Array.isArray(value) ? value : [value];
}
