import { type Env, userHome } from "../../../system/env.ts";
import { plural } from "../../../system/text.ts";
import { listedCommands } from "../../../wiring/commands/listed.ts";
import type { SavedTargets } from "../../../wiring/targets_file/saved.ts";
import type { SetupPlan } from "../../../wiring/setup/plan.ts";
import { resolveVariables } from "../../../wiring/shell/variables.ts";
import { hasSocket } from "./consent.ts";

const DONE = { create: "Created", update: "Updated", remove: "Removed" };

export function reportLines(
  { changes, notes, variables }: SetupPlan,
  { env, wanted, dryRun }: { env: Env; wanted?: SavedTargets; dryRun: boolean },
): string[] {
  const home = userHome(env);
  const lines = changes.map(({ action, path }) => {
    const shown = path.startsWith(`${home}/`) ? `~${path.slice(home.length)}` : path;
    return `${dryRun ? `Would ${action}` : DONE[action]} ${shown}`;
  });
  if (!wanted) {
    const hadVariables = !dryRun && changes.some(({ path }) => path.endsWith("/env.sh"));
    if (hadVariables) {
      lines.push("Shells that are open still have setup's variables; start new ones.");
    }
    return lines.length > 0 ? lines : ["There is nothing to undo."];
  }

  const { targets } = wanted;
  const names = targets.map(({ name, type }) => `${name} (${type})`).join(", ");
  const state = changes.length === 0 ? "Already set up" : dryRun ? "Would set up" : "Set up";
  lines.push(`${state}: ${plural(targets.length, "target")}${names && `, ${names}`}.`);
  const commands = listedCommands(wanted);
  if (commands.length > 0) {
    lines.push(`Commands with credentials of their own: ${commands.join(", ")}.`);
  }
  lines.push(...notes.map((note) => `Note: ${note}`));
  if (changes.length > 0 && !dryRun && !hasSocket(env)) {
    lines.push("Note: the tools need an agent's socket, and there is none here yet.");
    lines.push("To take all this back, run: cursor-id setup --undo");
  }
  const isBehind = Object.entries(resolveVariables(variables, env))
    .some(([name, value]) => env(name) !== value);
  if (isBehind && !dryRun) {
    lines.push(
      'New shells have the variables. In this one, run: eval "$(cursor-id setup --print-env)"',
    );
  }
  return lines;
}
