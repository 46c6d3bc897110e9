import { Deadline } from "../../../system/deadline.ts";
import { MINUTE } from "../../../system/duration.ts";
import { releaseCliCache } from "../../../wiring/aws/cli_cache.ts";
import { command } from "../../args/command.ts";

export default command({
  brief: "Put the AWS CLI's cache folder back, once the callers of helper aws have ended",
  flags: {},
  examples: ["cursor-id helper aws-cache"],
  run: ({ env }) => releaseCliCache(env, new Deadline(MINUTE)),
});
