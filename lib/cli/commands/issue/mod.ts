import { getToken } from "../../../identity/get_token.ts";
import type { TokenFileOptions } from "../../../identity/token_file.ts";
import { usageError } from "../../../system/errors.ts";
import { agentOf, deadlineOf, mintFlags } from "../../args/agent_flags.ts";
import { command } from "../../args/command.ts";
import { duration, text, toggle } from "../../args/flags.ts";
import { googleFailure } from "../../output/google_output.ts";
import type { Terminal } from "../../output/terminal.ts";
import { outputFlags, tokenOutput } from "../../output/token_formats.ts";
import { BRIEFS } from "../briefs.ts";

export default command({
  brief: BRIEFS.issue,
  details: "Tokens are cached and shared between processes, and failures that pass are retried. " +
    "Also called issue-token.",
  flags: {
    aud: text("AUDIENCE", "Who the token is for (required)"),
    nonce: text("TEXT", "Copy this into the token, which is then never cached"),
    ...outputFlags,
    watch: toggle("Keep the --output file fresh until stopped, then remove it"),
    fresh: toggle("Mint even if a token is cached"),
    "min-ttl": duration("The life a cached token must have left (default 60s)"),
    ...mintFlags,
  },
  examples: [
    "cursor-id issue --aud sts.amazonaws.com --sub-claim team_id",
    "cursor-id issue --aud https://api.example.com --format header",
    "cursor-id issue --aud vault --output token.jwt",
  ],
  failureLine: googleFailure,
  async run(context, flags) {
    const { env, terminal } = context;
    const { format, render, deliver } = tokenOutput(context, flags);
    const isGoogle = format === "gcp";
    const aud = flags.aud ?? (isGoogle ? env("GOOGLE_EXTERNAL_ACCOUNT_AUDIENCE") : undefined);
    if (!aud) {
      throw usageError("--aud is required", "name who the token is for: --aud sts.amazonaws.com");
    }

    const agent = agentOf(env, flags);
    const deadline = deadlineOf(context, flags);
    const { nonce, fresh, "sub-claim": subClaim, "min-ttl": minTtlMs } = flags;
    const request = { aud, nonce, subClaim, fresh, deadline };

    if (flags.watch) {
      if (!flags.output) throw usageError("--watch needs --output FILE");
      if (minTtlMs !== undefined) throw usageError("--watch renews at half-life; drop --min-ttl");
      const progress = flags.verbose ? deadline.report : undefined;
      const onTrouble = (error: unknown) => isGoogle || terminal.complain("warning", error);
      return await watch(flags.output, {
        ...request,
        agent,
        render,
        progress,
        onTrouble,
        terminal,
      });
    }
    deliver((await getToken(agent, { ...request, minTtlMs })).value);
  },
});

async function watch(
  path: string,
  options: TokenFileOptions & { terminal: Terminal },
): Promise<void> {
  const { keepTokenFile } = await import("../../../identity/token_file.ts");
  const { stopRequested } = await import("../../../system/signals.ts");
  const stopped = stopRequested({ outlivesTerminal: true });
  const stop = await Promise.race([keepTokenFile(path, options), stopped]);
  options.terminal.endWait();
  await stopped;
  if (typeof stop === "function") stop();
}
