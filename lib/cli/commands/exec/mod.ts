import { runChild } from "../../../system/child.ts";
import { usageError } from "../../../system/errors.ts";
import { stopRequested } from "../../../system/signals.ts";
import { prepareTargets } from "../../../wiring/exec/prepare.ts";
import { ExecSession } from "../../../wiring/exec/session.ts";
import { findTarget } from "../../../wiring/targets_file/find.ts";
import { agentOf, deadlineOf, mintFlags } from "../../args/agent_flags.ts";
import { command } from "../../args/command.ts";
import { repeatable, text } from "../../args/flags.ts";
import { targetsFileFlag } from "../../args/target_flags.ts";
import { describingFlags, targetsOfFlags } from "./flags.ts";

export default command({
  brief: "Run a command with credentials that stay fresh",
  details:
    "The options combine. The command does not start if the first mint fails, and its exit " +
    "status becomes ours.",
  flags: {
    target: repeatable(text("NAME", "Use this target of .cursor/identity.jsonc")),
    file: targetsFileFlag,
    ...describingFlags,
    ...mintFlags,
  },
  child: "required",
  examples: [
    "cursor-id exec --target dev -- aws s3 ls",
    "cursor-id exec --aws-role arn:aws:iam::123456789012:role/ci -- aws s3 ls",
    `cursor-id exec --aud api -- sh -c 'cursor-id inspect "$CURSOR_ID_TOKEN_FILE"'`,
  ],
  async run(context, flags) {
    const { env, terminal, child } = context;
    const targets = targetsOfFlags(flags);
    if (flags.file && !flags.target) throw usageError("--file goes with --target");
    for (const name of new Set(flags.target)) targets.push(await findTarget(env, name, flags.file));
    if (targets.length === 0) {
      throw usageError(
        "no credentials were asked for",
        "add --target, --aud, --aws-role, --gcp-provider or --azure-client",
      );
    }
    for (const target of targets) target.sub_claim = flags["sub-claim"] ?? target.sub_claim;

    const stopped = stopRequested();
    const session = new ExecSession({
      env,
      agent: agentOf(env, flags),
      deadline: deadlineOf(context, flags),
      onTrouble: (error) => terminal.complain("warning", error),
    });
    try {
      const variables = await Promise.race([prepareTargets(targets, session), stopped]);
      if (typeof variables === "number") return variables;
      terminal.endWait();
      return await runChild(child, { env: variables });
    } finally {
      session.close();
    }
  },
});
