import { superviseChild } from "../../../system/child.ts";
import type { EnvChanges } from "../../../system/env.ts";
import { CursorIdError, usageError } from "../../../system/errors.ts";
import { dieOf, guardSignals, stopRequested } from "../../../system/signals.ts";
import { shellCommand } from "../../../system/text.ts";
import { valuesOf } from "../../../targets/variables/values.ts";
import { cursorSecretNames } from "../../../targets/variables/variable.ts";
import { wrappedRun } from "../../../wiring/commands/wrapped_run.ts";
import { chosenRun } from "../../../wiring/exec/chosen_run.ts";
import { withExactArguments } from "../../../wiring/exec/exact_arguments.ts";
import { prepareTargets } from "../../../wiring/exec/prepare.ts";
import type { Run } from "../../../wiring/exec/run.ts";
import { ExecSession } from "../../../wiring/exec/session.ts";
import { agentOf, deadlineOf, mintFlags } from "../../args/agent_flags.ts";
import { command, type Context } from "../../args/command.ts";
import { type FlagValues, repeatable, text, toggle } from "../../args/flags.ts";
import { targetsFileFlag } from "../../args/target_flags.ts";
import { BRIEFS } from "../briefs.ts";
import { describingFlags, targetsOfFlags } from "./flags.ts";
import { maskedOutput } from "./masked_output.ts";

/** Set to "off", it is `--no-mask` for a wrapper, which has no flags of its own. */
const MASK = "CURSOR_ID_MASK";

const FLAGS = {
  env: repeatable(text("NAME", "Give only this variable of .cursor/identity.jsonc")),
  target: repeatable(text("NAME", "Use this target of .cursor/identity.jsonc")),
  file: targetsFileFlag,
  "no-mask": toggle("Do not replace the variables' values in the command's output"),
  ...describingFlags,
  wrapper: toggle("COMMAND is a wrapper that setup wrote (the wrappers pass this)"),
  ...mintFlags,
};

export default command({
  brief: BRIEFS.exec,
  details: 'Unless it is asked for something else, the command gets every variable under "env" ' +
    "in .cursor/identity.jsonc. The options combine. The command does not start if a value or " +
    "the first mint fails, and its exit status becomes ours.",
  flags: FLAGS,
  child: "required",
  examples: [
    "cursor-id exec -- npm test",
    "cursor-id exec --env DATABASE_URL -- npm run migrate",
    "cursor-id exec --target dev -- aws s3 ls",
    "cursor-id exec --aws-role arn:aws:iam::123456789012:role/ci -- aws s3 ls",
    `cursor-id exec --aud api -- sh -c 'cursor-id inspect "$CURSOR_ID_TOKEN_FILE"'`,
  ],
  async run(context, flags) {
    const { env, terminal } = context;
    // Before any wait, since Deno soon overwrites which signals our caller wants ignored.
    guardSignals();
    const run = await runOf(context, flags);
    const stopped = stopRequested();
    const request = { env, agent: agentOf(env, flags), deadline: deadlineOf(context, flags) };
    const onTrouble = (error: unknown) => terminal.complain("warning", error);
    const session = run.targets.length > 0 ? new ExecSession({ ...request, onTrouble }) : undefined;
    let status: Deno.CommandStatus;
    try {
      const preparing = Promise.all([
        session && prepareTargets(run.targets, session),
        valuesOf(run.variables, run.sources, request),
      ]);
      const prepared = await Promise.race([preparing, stopped])
        .catch((error) => Promise.reject(flags.wrapper ? withWayRound(error, run) : error));
      if (typeof prepared === "number") return prepared;
      const [forTargets, values] = prepared;
      terminal.endWait();
      if (flags.wrapper) warnOfReplaced(values, run, context);

      const changes: EnvChanges = {
        ...Object.fromEntries(run.inherited?.map((name) => [name, undefined]) ?? []),
        ...forTargets,
        ...Object.fromEntries(values),
        ...run.record(values),
        ...flags["no-mask"] && { [MASK]: "off" },
      };
      const isMasked = values.size > 0 && !flags["no-mask"] && env(MASK)?.toLowerCase() !== "off";
      const output = isMasked ? maskedOutput(values, terminal) : undefined;
      status = await superviseChild(withExactArguments(run.command), { env: changes, output });
    } finally {
      session?.close();
    }
    if (status.signal) await dieOf(status.signal);
    return status.code;
  },
});

async function runOf({ env, child }: Context, flags: FlagValues<typeof FLAGS>): Promise<Run> {
  const { file: files, target: targetNames = [], env: variableNames = [] } = flags;
  const described = targetsOfFlags(flags);
  if (flags.wrapper && (files || flags.target || flags.env || described.length > 0)) {
    throw usageError('--wrapper gives a command what "for" lists, and nothing else');
  }
  const run = flags.wrapper
    ? wrappedRun(child, env)
    : await chosenRun(child, { env, files, described, targetNames, variableNames });
  for (const target of [...run.targets, ...run.sources]) {
    target.sub_claim = flags["sub-claim"] ?? target.sub_claim;
  }
  return run;
}

/** Whoever typed a plain command may not know that cursor-id stands in front of it. */
function withWayRound(error: unknown, { command: [program = ""] }: Run): unknown {
  if (!(error instanceof CursorIdError)) return error;
  const wayRound = `to do without cursor-id's variables, run ${shellCommand(program)}`;
  const hint = error.hint ? `${error.hint}; ${wayRound}` : wayRound;
  return new CursorIdError(error.kind, error.message, { code: error.code, hint });
}

/** `NAME=value command` usually has its way. Values from Cursor's store are meant to be replaced. */
function warnOfReplaced(values: Map<string, string>, run: Run, { env, terminal }: Context): void {
  const expected = [...run.inherited ?? [], ...cursorSecretNames(env)];
  const replaced = [...values]
    .filter(([name, value]) => (env(name) ?? value) !== value && !expected.includes(name));
  if (replaced.length === 0) return;
  const names = replaced.map(([name]) => name).join(", ");
  const program = shellCommand(...run.command.slice(0, 1));
  terminal.diagnose("warning", `your own ${names} was replaced; to keep it, run ${program}`);
}
