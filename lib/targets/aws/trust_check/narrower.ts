import { oneOrList } from "../../trust/kind.ts";
import { AWS_AUDIENCE } from "../settings.ts";
import type { Budget } from "./budget.ts";
import { holds, SHARED_ROLE, subjectKeyOf } from "./condition.ts";
import { conditionsOn, type Entrance, wholeIdsIn } from "./entrance.ts";

/** A safe `Condition` that keeps the statement's whole ids, and its conditions on anything else. */
export function narrowerCondition({ allow, provider }: Entrance, budget: Budget): object {
  const onSubject = conditionsOn("sub", [allow], provider);
  const owners = onSubject.filter(({ isNegated }) => !isNegated)
    .flatMap((condition) => wholeIdsIn(condition).map((sub) => ({ condition, sub })))
    .filter(({ condition, sub }) =>
      !budget.isSpent && /^[^*?]{1,255}$/.test(sub) &&
      onSubject.every((other) =>
        other === condition ||
        (budget.allows(other.values.join().length + other.key.length, sub) &&
          holds(other, { provider, sub, aud: AWS_AUDIENCE }) !== false)
      )
    ).map(({ sub }) => sub);
  const isShared = provider === SHARED_ROLE;
  const needsAudience = !isShared && conditionsOn("aud", [allow], provider).length === 0;
  const blank = isShared ? "YOUR_EXTERNAL_ID" : "team_id:YOUR_TEAM_ID";
  const equals = (key: string, values: string[]) => ({ operator: "StringEquals", key, values });
  const conditions = [
    ...allow.conditions.filter((condition) => !onSubject.includes(condition)),
    ...needsAudience ? [equals(`${provider}:aud`, [AWS_AUDIENCE])] : [],
    equals(subjectKeyOf(provider), owners.length > 0 ? [...new Set(owners)] : [blank]),
  ];
  return Object.fromEntries(
    [...Map.groupBy(conditions, ({ operator }) => operator)].map(([operator, same]) => [
      operator,
      Object.fromEntries(same.map(({ key, values }) => [key, oneOrList(values)])),
    ]),
  );
}
