import type { Env } from "../../system/env.ts";
import { shellCommand } from "../../system/text.ts";
import { type SavedTargets, savedTargetsPath } from "../../wiring/targets_file/saved.ts";
import { planSetup, type SetupPlan } from "../../wiring/setup/plan.ts";
import { resolveVariables } from "../../wiring/shell/variables.ts";
import type { Finding } from "../finding.ts";
import { finding } from "./findings.ts";

export function setupCommand(sources: string[]): string {
  return shellCommand("cursor-id", "setup", ...sources.flatMap((path) => ["--file", path]));
}

/** Compares the disk and this shell with what `setup` makes of the saved targets. */
export function checkWiring(env: Env, plan: SetupPlan, sources: string[]): Finding[] {
  const fix = setupCommand(sources);
  const findings = plan.changes.map(({ path, action }) =>
    action === "create"
      ? finding("wiring-missing", {
        path,
        message: "setup's file is gone, so its hook is too",
        fix,
      })
      : finding("wiring-stale", { path, message: "it is not as setup would leave it now", fix })
  );
  const unset = Object.entries(resolveVariables(plan.variables, env))
    .flatMap(([name, value]) => env(name) === value ? [] : name);
  if (unset.length === 0) return findings;
  return [
    ...findings,
    finding("wiring-missing", {
      path: `$${unset[0]}`,
      message: `this shell has not read setup's values for ${unset.join(", ")}`,
      fix: 'eval "$(cursor-id setup --print-env)"',
    }),
  ];
}

/** Whether the project's file still says what the helpers' copy says. */
export async function checkCopy(env: Env, current: SavedTargets): Promise<Finding[]> {
  const { changes } = await planSetup(env, current);
  const isCopy = (path: string) => path === savedTargetsPath(env) || path.endsWith(".ca.pem");
  if (!changes.some(({ path }) => isCopy(path))) return [];
  return [finding("wiring-stale", {
    path: current.sources.join(", "),
    message: "it or a CA file has changed since setup ran, and the tools keep the earlier targets",
    fix: setupCommand(current.sources),
  })];
}
