import type { Command, Group } from "./command.ts";

/** Each command's module, in the order of the help page. The build also bundles each one alone. */
export const LOADERS: Record<string, () => Promise<{ default: Command | Group }>> = {
  issue: () => import("./commands/issue.ts"),
  meta: () => import("./commands/meta.ts"),
  exec: () => import("./commands/exec.ts"),
  aws: () => import("./commands/aws.ts"),
  verify: () => import("./commands/verify.ts"),
  inspect: () => import("./commands/inspect.ts"),
  serve: () => import("./commands/serve.ts"),
  trust: () => import("./commands/trust.ts"),
  bridge: () => import("./commands/bridge.ts"),
  doctor: () => import("./commands/doctor.ts"),
  emulate: () => import("./commands/emulate.ts"),
  completions: () => import("./commands/completions.ts"),
};
