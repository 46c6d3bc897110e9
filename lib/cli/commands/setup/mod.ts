import { usableCacheDir } from "../../../system/cache_dir.ts";
import { Deadline } from "../../../system/deadline.ts";
import { SECOND } from "../../../system/duration.ts";
import { usageError } from "../../../system/errors.ts";
import { acquireLock } from "../../../system/lock.ts";
import { shellExports } from "../../../system/text.ts";
import { applyPlan } from "../../../wiring/setup/apply.ts";
import { planSetup } from "../../../wiring/setup/plan.ts";
import { resolveVariables } from "../../../wiring/shell/variables.ts";
import { readNamedOrProjectFiles, TARGETS_FILE } from "../../../wiring/targets_file/find.ts";
import { readSavedTargets, savedTargetsPath } from "../../../wiring/targets_file/saved.ts";
import { command, type Context } from "../../args/command.ts";
import { jsonFlag, repeatable, text, toggle } from "../../args/flags.ts";
import { BRIEFS } from "../briefs.ts";
import { isAgreed, refuseRootsHome } from "./consent.ts";
import { reportLines } from "./report.ts";

const LOCK_WAIT_MS = 30 * SECOND;

export default command({
  brief: BRIEFS.setup,
  details: `Reads the targets in ${TARGETS_FILE} and sets each tool's own hook. It mints nothing ` +
    "and needs no socket, so it belongs in the install script. It can be run again at any time.",
  flags: {
    file: repeatable(text("FILE", `Read this instead of the project's ${TARGETS_FILE}`)),
    "dry-run": toggle("Say what would change, and change nothing"),
    undo: toggle("Take out everything that setup put in"),
    yes: toggle("Do not ask on a machine with no socket, and allow root's home under sudo"),
    "print-env": toggle("Only print the variables of the last setup, as shell exports"),
    json: jsonFlag,
  },
  examples: [
    "cursor-id setup --dry-run",
    "cursor-id setup",
    'eval "$(cursor-id setup --print-env)"',
    "cursor-id setup --undo",
  ],
  async run(context, flags) {
    const { env, terminal } = context;
    const { file, undo, json, "dry-run": dryRun } = flags;
    if (undo && file) throw usageError("--undo needs no --file: it undoes the last setup");
    if (flags["print-env"]) {
      if (!(file || undo || dryRun)) return await printVariables(context, json);
      throw usageError("--print-env goes with no other flag but --json", "run setup first");
    }

    const wanted = undo ? undefined : await readNamedOrProjectFiles(file);
    if (wanted && !flags.yes) {
      refuseRootsHome(env, wanted.sources);
      if (!dryRun && !isAgreed(context)) {
        terminal.aside(["Nothing was changed."]);
        return "no";
      }
    }
    const lockFolder = dryRun ? undefined : usableCacheDir(env);
    // It is held until the process ends.
    if (lockFolder) await acquireLock(`${lockFolder}/setup.lock`, new Deadline(LOCK_WAIT_MS));
    const plan = await planSetup(env, wanted);
    applyPlan(plan, { env, dryRun });
    if (!json) return terminal.lines(reportLines(plan, { env, wanted, dryRun }));
    terminal.json({
      file: wanted?.sources[0] ?? null,
      files: wanted?.sources ?? [],
      targets: wanted?.targets.map(({ name, type }) => ({ name, type })) ?? [],
      changes: plan.changes.map(({ action, path }) => ({ action, path })),
      notes: plan.notes,
      dryRun,
    });
  },
});

async function printVariables({ env, terminal }: Context, json: boolean): Promise<void> {
  const saved = readSavedTargets(savedTargetsPath(env));
  if (!saved) throw usageError("nothing has been set up yet", "first run: cursor-id setup");
  const variables = resolveVariables((await planSetup(env, saved)).variables, env);
  if (json) terminal.json(variables);
  else terminal.write(shellExports(variables));
}
