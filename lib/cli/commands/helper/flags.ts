import { usageError } from "../../../system/errors.ts";
import { reading, readNamedFile } from "../../../system/read.ts";
import { KIB } from "../../../system/text.ts";
import { readSavedTargets, savedTargetsPath } from "../../../wiring/targets_file/saved.ts";
import type { Target, TargetRequest } from "../../../targets/target.ts";
import { agentOf, deadlineOf, mintFlags, socketFlags } from "../../args/agent_flags.ts";
import type { Context } from "../../args/command.ts";
import { type FlagValues, text } from "../../args/flags.ts";

export const helperFlags = {
  targets: text("FILE", "A copy of the targets, as setup saves it (default: setup's)"),
  "no-cache": mintFlags["no-cache"],
  ...socketFlags,
};

export function helperInput(
  context: Context,
  flags: FlagValues<typeof helperFlags>,
): { targets: Target[]; request: TargetRequest } {
  const { env } = context;
  const path = flags.targets ?? savedTargetsPath(env);
  const saved = readSavedTargets(path);
  if (!saved) throw usageError(`there are no targets at ${path}`, "run: cursor-id setup");
  const agent = agentOf(env, { ...flags, "sub-claim": undefined });
  return { targets: saved.targets, request: { agent, env, deadline: deadlineOf(context, flags) } };
}

/** What the tool has to say. */
export function readRequest(): string {
  return reading("standard input", () => readNamedFile("/dev/stdin", 128 * KIB));
}
