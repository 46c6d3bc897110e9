import {
  describeCondition,
  every,
  holds,
  not,
  SHARED_ROLE,
  some,
  type Truth,
  type WebIdentity,
} from "./condition.ts";
import { EVERYONE, type Role, type Statement } from "./policy.ts";

/** A token, and the principal under which an Allow statement would know it. */
export interface Caller extends WebIdentity {
  principal: string;
}

/**
 * The issuer that a federated principal stands for, as condition keys spell it. Undefined for
 * one that could be any issuer: a wildcard, or a template's placeholder.
 */
export function providerOf(principal: string): string | undefined {
  const name = principal.trim().toLowerCase();
  const provider = /^arn:.*?:(?:oidc|saml)-provider\/(.*)/s.exec(name)?.[1] ?? name;
  const bare = providerFor(provider);
  const isPlain = provider === name ? /^[\w-]+\.[\w.:/-]+$/ : /^[^*?${}<>]+$/;
  return isPlain.test(bare) ? bare : undefined;
}

/** How IAM names the provider of an issuer's tokens. */
export function providerFor(issuer: string): string {
  return issuer.trim().toLowerCase().replace(/^https?:\/\//, "");
}

export const CURSOR_ACCOUNT = "289469326074";

/** Whether an `AWS` principal takes in Cursor's shared role. An account stands for all its roles. */
export function coversSharedRole(principal: string): Truth {
  // A template's own account and partition are not what makes a principal Cursor's.
  const name = principal.trim().replace("${AWS::Partition}", "aws").replace(
    "${AWS::AccountId}",
    "0",
  );
  if (name === "*" || name === CURSOR_ACCOUNT) return true;
  const [, account, resource = ""] = /^arn:[\w-]+:\w+::(\d+|\$\{[\w.:]+\}):(.*)/s.exec(name) ?? [];
  if (account === undefined) return name.includes("${") ? undefined : false;
  if (account !== CURSOR_ACCOUNT && !account.startsWith("${")) return false;
  if (/^(root|role\/roleAssumer)$/i.test(resource)) return account === CURSOR_ACCOUNT || undefined;
  return /\$\{|\/roleAssumer(\/|$)/i.test(resource) ? undefined : false;
}

/** Whether a statement is about this caller at all, whatever its conditions say. */
export function concerns(
  statement: Statement,
  caller: Pick<Caller, "principal" | "provider">,
): Truth {
  const { coversWebIdentity, principals, effect, coversAssumeRole, awsPrincipals } = statement;
  if (caller.provider === SHARED_ROLE) {
    return every([coversAssumeRole, some(awsPrincipals.map(coversSharedRole))]);
  }
  const isNamed = some(principals.map((principal) => {
    if (principal === EVERYONE) return true;
    const provider = providerOf(principal);
    if (provider === undefined) return undefined;
    // A Deny that spells the provider's ARN differently, as for another account, may miss.
    return provider === caller.provider &&
      (effect === "Allow" || principal === caller.principal || undefined);
  }));
  return every([coversWebIdentity, isNamed]);
}

export function applies(statement: Statement, caller: Caller): Truth {
  const isConcerned = concerns(statement, caller);
  if (isConcerned === false) return false;
  return every([isConcerned, ...statement.conditions.map((one) => holds(one, caller))]);
}

export function denialsOf({ statements }: Role): Statement[] {
  return statements.filter(({ effect }) => effect === "Deny");
}

/** Whether an Allow statement lets the caller in. Any Deny overrules it. */
export function admits(
  allow: Statement,
  { caller, denials }: { caller: Caller; denials: Statement[] },
): Truth {
  const isAllowed = applies(allow, caller);
  if (isAllowed === false) return false;
  return every([isAllowed, not(some(denials.map((deny) => applies(deny, caller))))]);
}

/** What keeps `applies` from giving an answer. */
export function doubtsAbout(statement: Statement, caller: Caller): string[] {
  if (applies(statement, caller) !== undefined) return [];
  const doubts = statement.conditions.filter((one) => holds(one, caller) === undefined)
    .map(describeCondition);
  if (concerns(statement, caller) === undefined) {
    const [covers, principals] = caller.provider === SHARED_ROLE
      ? [statement.coversAssumeRole, statement.awsPrincipals]
      : [statement.coversWebIdentity, statement.principals];
    doubts.push(covers === undefined ? "the action" : `the principal ${principals.join(", ")}`);
  }
  return doubts.map((doubt) => `${doubt} in statement ${statement.number}`);
}
