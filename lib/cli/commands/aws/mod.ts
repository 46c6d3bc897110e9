import { parseDuration, SECOND } from "../../../system/duration.ts";
import { usageError } from "../../../system/errors.ts";
import { shellExports } from "../../../system/text.ts";
import { getAwsKeys } from "../../../targets/aws/keys.ts";
import {
  AWS_AUDIENCE,
  type AwsTarget,
  fromVariable,
  parseRoleArn,
  parseSessionName,
} from "../../../targets/aws/settings.ts";
import { agentOf, deadlineOf, mintFlags } from "../../args/agent_flags.ts";
import { command } from "../../args/command.ts";
import { choice, parsed, text } from "../../args/flags.ts";
import { BRIEFS } from "../briefs.ts";

export default command({
  brief: BRIEFS.aws,
  details: "Calls STS itself and caches the keys. Made to be a profile's credential_process.",
  flags: {
    "role-arn": parsed("ARN", "The role (default: AWS_ROLE_ARN)", parseRoleArn),
    format: choice(["json", "env"], "credential_process JSON (the default), or shell exports"),
    aud: text("AUDIENCE", `The token's audience (default ${AWS_AUDIENCE})`),
    region: text("NAME", "STS's region (default: AWS_REGION, or the global endpoint)"),
    duration: parsed("TIME", "How long the keys live, 15m to 12h (default 1h)", parseSeconds),
    "session-name": parsed(
      "NAME",
      "As shown in CloudTrail (default: the agent's id)",
      parseSessionName,
    ),
    ...mintFlags,
  },
  examples: [
    "cursor-id aws --role-arn arn:aws:iam::123456789012:role/ci --sub-claim team_id",
    "cursor-id aws --role-arn arn:aws:iam::123456789012:role/ci --format env",
  ],
  async run(context, flags) {
    const { env, terminal } = context;
    const roleArn = flags["role-arn"] ?? fromVariable(env, "AWS_ROLE_ARN", parseRoleArn);
    if (!roleArn) throw usageError("--role-arn is required", "or set AWS_ROLE_ARN");
    const target: AwsTarget = {
      name: roleArn,
      type: "aws",
      isFromFlags: true,
      role: roleArn,
      region: flags.region,
      aud: flags.aud ?? AWS_AUDIENCE,
      sub_claim: flags["sub-claim"],
      sessionName: flags["session-name"],
      durationSeconds: flags.duration,
    };
    const [agent, deadline] = [agentOf(env, flags), deadlineOf(context, flags)];
    const keys = await getAwsKeys(target, { agent, env, deadline });
    if (flags.format !== "env") return terminal.json({ Version: 1, ...keys });
    terminal.write(shellExports({
      AWS_ACCESS_KEY_ID: keys.AccessKeyId,
      AWS_SECRET_ACCESS_KEY: keys.SecretAccessKey,
      AWS_SESSION_TOKEN: keys.SessionToken,
      AWS_CREDENTIAL_EXPIRATION: keys.Expiration,
    }));
  },
});

function parseSeconds(text: string): number {
  const seconds = Math.round(parseDuration(text) / SECOND);
  if (seconds < 900 || seconds > 43200) throw usageError("STS allows 15m to 12h");
  return seconds;
}
