import type { Env } from "../../system/env.ts";
import type { SetupPlan } from "../../targets/setup/plan.ts";
import { resolveVariables } from "../../targets/setup/variables.ts";
import { KINDS } from "../../targets/table.ts";
import type { Finding } from "../finding.ts";
import { finding } from "./findings.ts";

/** Variables that win over the agent's identity. Their values are secrets, and are never shown. */
export async function checkVariables(env: Env, plan?: SetupPlan): Promise<Finding[]> {
  const rivals: string[] = [];
  for (const kind of Object.values(KINDS)) {
    rivals.push(...(await kind.settings()).SETTINGS.rivals ?? []);
  }
  const { variables = [] } = plan ?? {};
  const ours = resolveVariables(variables, env);
  const displaced = variables.filter(({ name, onlyWith }) => !onlyWith && !(name in ours));
  const names = [...rivals, ...plan?.rivals ?? [], ...displaced.map(({ name }) => name)]
    .filter((name) => env(name));
  if (names.length === 0) return [];
  return [finding("env-override", {
    path: `$${names[0]}`,
    message: `tools will use ${names.join(", ")} instead of this agent's identity`,
    fix: `unset ${names.join(" ")}`,
  })];
}
