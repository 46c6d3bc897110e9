import { socketInstance } from "../../../identity/agent_socket.ts";
import { userHome } from "../../../system/env.ts";
import { attempt } from "../../../system/errors.ts";
import { cliCachePath, divertCliCache, isDiverted } from "../../../targets/aws/cli_cache.ts";
import { getAwsKeys } from "../../../targets/aws/keys.ts";
import type { AwsTarget } from "../../../targets/aws/settings.ts";
import { savedTargetsPath, targetNamed } from "../../../targets/saved.ts";
import { command } from "../../args/command.ts";
import { helperFlags, helperInput } from "./flags.ts";

export default command({
  brief: "Be the credential_process of an aws target's profile",
  flags: helperFlags,
  operands: { usage: "NAME", min: 1, max: 1 },
  examples: ["cursor-id helper aws dev"],
  async run(context, flags, [name]) {
    const { targets, request } = helperInput(context, flags);
    const target = targetNamed(name!, targets.filter(({ type }) => type === "aws")) as AwsTarget;
    const { env, agent } = request;
    const keys = await getAwsKeys(target, request);
    const cache = attempt(() => cliCachePath(userHome(env)));
    // Only a home that has been set up gets the link, since only there can it be undone.
    if (cache && (flags.targets === savedTargetsPath(env) || isDiverted(cache))) {
      divertCliCache(cache, { env, agent: socketInstance(agent.socket) ?? crypto.randomUUID() });
    }
    context.terminal.json({ Version: 1, ...keys });
  },
});
