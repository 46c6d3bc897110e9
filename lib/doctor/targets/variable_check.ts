import type { Env } from "../../system/env.ts";
import type { SetupPlan } from "../../wiring/setup/plan.ts";
import { resolveVariables } from "../../wiring/shell/variables.ts";
import { PROGRAMS } from "../../wiring/table.ts";
import type { Finding } from "../finding.ts";
import { finding } from "./findings.ts";

/** Variables that win over the agent's identity. Their values are secrets, and are never shown. */
export function checkVariables(env: Env, plan?: SetupPlan): Finding[] {
  const rivals = Object.values(PROGRAMS).flatMap(({ rivals = [] }) => rivals);
  const { variables = [] } = plan ?? {};
  const ours = resolveVariables(variables, env);
  const displaced = variables
    .filter(({ name, onlyWith, isSwitch }) => !onlyWith && !isSwitch && !(name in ours));
  const names = [...rivals, ...plan?.rivals ?? [], ...displaced.map(({ name }) => name)]
    .filter((name) => env(name));
  if (names.length === 0) return [];
  return [finding("env-override", {
    path: `$${names[0]}`,
    message: `tools will use ${names.join(", ")} instead of this agent's identity`,
    fix: `unset ${names.join(" ")}`,
  })];
}
