import { fits, parsePattern, type Pattern } from "./pattern.ts";

/** Undefined is "cannot be told from the policy and the token". */
export type Truth = boolean | undefined;

/** What IAM knows of a token. */
export interface WebIdentity {
  /** The issuer as IAM names it, in lower case, such as `api.cursor.com`. */
  provider: string;
  aud: string;
  sub: string;
}

/**
 * The one role through which Cursor assumes every customer's managed role. It is judged as one more
 * provider, whose `sub` is the customer's `sts:ExternalId`, or empty if none is sent.
 */
export const SHARED_ROLE = "arn:aws:iam::289469326074:role/roleAssumer";

/** One key under one operator of a statement's `Condition`. */
export interface Condition {
  operator: string;
  key: string;
  values: string[];
  /** The values of a string operator. One that holds a policy variable is undefined. */
  patterns: (Pattern | undefined)[];
  isNegated: boolean;
  /** Set where the outcome for a key that is present does not depend on its value. */
  ignoresValue: boolean;
  whenPresent: Truth;
  whenAbsent: Truth;
}

const STRING_OPERATOR =
  /^(?:(ForAllValues|ForAnyValue):)?String(Not)?(Equals|EqualsIgnoreCase|Like)(IfExists)?$/;

export function parseCondition(
  stated: Pick<Condition, "operator" | "key" | "values">,
  { hasVariables, isRepeated }: { hasVariables: boolean; isRepeated: boolean },
): Condition {
  const { operator, values } = stated;
  const [, set, not, comparison, ifExists] = STRING_OPERATOR.exec(operator) ?? [];
  // Keys ignore letter case, and IAM does not say which of two spellings under one operator counts.
  const isDefined = values.length > 0 && !isRepeated;
  if (!comparison || !isDefined) {
    const isNull = operator === "Null" && isDefined &&
      values.every((value) => value === "true" || value === "false");
    return {
      ...stated,
      patterns: [],
      isNegated: false,
      ignoresValue: true,
      whenPresent: isNull ? values.includes("false") : undefined,
      whenAbsent: isNull ? values.includes("true") : undefined,
    };
  }
  const syntax = {
    hasVariables,
    hasWildcards: comparison === "Like",
    ignoresCase: comparison === "EqualsIgnoreCase",
  };
  // IAM documents ForAnyValue as false for an absent key and IfExists as true, but not the pair.
  const whenAbsent = set === "ForAnyValue"
    ? (ifExists ? undefined : false)
    : Boolean(set || not || ifExists);
  return {
    ...stated,
    patterns: values.map((value) => parsePattern(value, syntax)),
    isNegated: Boolean(not),
    ignoresValue: false,
    whenPresent: undefined,
    whenAbsent,
  };
}

/** The condition key that tells one of Cursor's customers from another. */
export function subjectKeyOf(provider: string): string {
  return provider === SHARED_ROLE ? "sts:ExternalId" : `${provider}:sub`;
}

/**
 * Where a condition's key gets its value. Of a Cursor token IAM offers only `aud` and `sub`, and
 * another provider's keys are never set. Any other key, such as `aws:SourceIp`, is the request's.
 */
export function sourceOf(
  { key }: Condition,
  provider: string,
): "aud" | "sub" | "absent" | "request" {
  const name = key.toLowerCase();
  if (name === subjectKeyOf(provider).toLowerCase()) return "sub";
  if (name === `${provider}:aud`) return "aud";
  // `oaud` is the audience too, but is documented only for tokens that have an `azp`.
  if (name === `${provider}:oaud`) return "request";
  return /^(?:https?:\/\/)?[\w-]+\.[^:]*:/.test(name) ? "absent" : "request";
}

export function holds(condition: Condition, identity: WebIdentity): Truth {
  const source = sourceOf(condition, identity.provider);
  if (source === "request") return undefined;
  if (source === "absent" || identity[source] === "") return condition.whenAbsent;
  if (condition.ignoresValue) return condition.whenPresent;
  // Both keys have one value, for which a set operator changes nothing.
  const characters = [...identity[source]];
  const isListed = some(
    condition.patterns.map((pattern) => pattern && fits(pattern, characters)),
  );
  return condition.isNegated ? not(isListed) : isListed;
}

export function describeCondition({ operator, key, values }: Condition): string {
  return `${operator} ${key} ${JSON.stringify(values.length === 1 ? values[0] : values)}`;
}

export function not(truth: Truth): Truth {
  return truth === undefined ? undefined : !truth;
}

export function some(truths: Truth[]): Truth {
  return truths.includes(true) || (truths.includes(undefined) ? undefined : false);
}

export function every(truths: Truth[]): Truth {
  return not(some(truths.map(not)));
}
