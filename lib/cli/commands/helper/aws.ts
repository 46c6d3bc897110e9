import { getAwsKeys } from "../../../targets/aws/keys.ts";
import type { AwsTarget } from "../../../targets/aws/settings.ts";
import { divertCliCache } from "../../../wiring/aws/cli_cache.ts";
import { targetNamed } from "../../../wiring/targets_file/saved.ts";
import { command } from "../../args/command.ts";
import { helperFlags, helperInput } from "./flags.ts";

export default command({
  brief: "Be the credential_process of an aws target's profile",
  flags: helperFlags,
  operands: { usage: "NAME", min: 1, max: 1 },
  examples: ["cursor-id helper aws dev"],
  async run(context, flags, [name = ""]) {
    const { targets, request } = helperInput(context, flags);
    const target = targetNamed(name, targets.filter(({ type }) => type === "aws")) as AwsTarget;
    const keys = await getAwsKeys(target, request);
    await divertCliCache(request, Number(Deno.ppid));
    context.terminal.json({ Version: 1, ...keys });
  },
});
