import { usageError } from "../../../system/errors.ts";
import { kindOf } from "../../../targets/table.ts";
import { targetToken } from "../../../targets/token.ts";
import { findTarget } from "../../../wiring/targets_file/find.ts";
import { agentOf, deadlineOf, mintFlags } from "../../args/agent_flags.ts";
import { command } from "../../args/command.ts";
import { duration, text, toggle } from "../../args/flags.ts";
import { targetsFileFlag } from "../../args/target_flags.ts";
import { googleFailure } from "../../output/google_output.ts";
import { outputFlags, tokenOutput } from "../../output/token_formats.ts";
import { BRIEFS } from "../briefs.ts";

export default command({
  brief: BRIEFS.token,
  details: "NAME is a target in .cursor/identity.jsonc. The token is Google's, Entra's, Vault's, " +
    "a broker's or the agent's own, by the target's type. It is cached and retried as for issue.",
  flags: {
    scope: text("SCOPE", "What the token is good for (azure, gcp and exchange)"),
    "id-token": text("AUDIENCE", "Get an ID token for this audience instead (gcp)"),
    ...outputFlags,
    file: targetsFileFlag,
    fresh: toggle("Get a new token even if one is cached"),
    "min-ttl": duration("The life a cached token must have left"),
    ...mintFlags,
  },
  operands: { usage: "NAME", min: 1, max: 1 },
  examples: ["cursor-id token api", "cursor-id token api --format header"],
  failureLine: googleFailure,
  async run(context, flags, [name]) {
    const { env } = context;
    const { scope, fresh, "id-token": idTokenFor, "min-ttl": minTtlMs } = flags;
    const output = tokenOutput(context, flags);
    const target = await findTarget(env, name!, flags.file);
    const { takes = [] } = kindOf(target);
    const notFor = (flag: string) => usageError(`a target of type ${target.type} takes no ${flag}`);
    if (scope && !takes.includes("scope")) throw notFor("--scope");
    if (idTokenFor && !takes.includes("idTokenFor")) throw notFor("--id-token");
    if (scope && idTokenFor) throw usageError("an ID token has no --scope");
    if (flags["sub-claim"]) target.sub_claim = flags["sub-claim"];
    const [agent, deadline] = [agentOf(env, flags), deadlineOf(context, flags)];
    const request = { agent, env, deadline, fresh, minTtlMs, scope, idTokenFor };
    output.deliver((await targetToken(target, request)).value);
  },
});
