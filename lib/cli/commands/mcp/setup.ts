import type { Bridge } from "../../../bridge/bridge.ts";
import { findBridgeHome } from "../../../bridge/home.ts";
import { knownWorkspaces } from "../../../cursor/known_workspaces.ts";
import { findWorkspace, repositoryOf } from "../../../cursor/workspace.ts";
import { SignInFile } from "../../../mcp/sign_in/store.ts";
import { setUpLaptop, type StepReporter } from "../../../sharing/carry_out.ts";
import { nextSteps } from "../../../sharing/next_steps.ts";
import { planLaptop } from "../../../sharing/plan.ts";
import { readTable } from "../../../sharing/table.ts";
import { planUndo, undoLaptop } from "../../../sharing/undo.ts";
import { SECOND } from "../../../system/duration.ts";
import { userHome } from "../../../system/env.ts";
import { attempt, CursorIdError, oneLineOf, usageError } from "../../../system/errors.ts";
import { command, type Context } from "../../args/command.ts";
import {
  type FlagValues,
  jsonFlag,
  repeatable,
  text,
  timeoutFlag,
  toggle,
} from "../../args/flags.ts";
import { bridgeOf, existingDir, lenientBridgeOf } from "../bridge/flags.ts";
import { chosenEntry } from "./chosen_server.ts";
import { dryRunFlag } from "./flags.ts";
import { inviter } from "./invitation.ts";
import { planJson, planLines, undoJson, undoLines } from "./setup_report.ts";
import { signIn } from "./sign_in.ts";
import { rowJson, tableLines } from "./table_report.ts";

const ANSWER_LIMIT_MS = 10 * SECOND;
const AFTER_ROUTING = [
  "Restart Cursor and any running agents.",
  "If your company has an MCP allowlist, have it allow the cursor-id command too.",
];

const flags = {
  all: toggle("Take every project that Cursor knows"),
  link: repeatable(text("NAME", "Share Cursor's own sign-in to this server, and do not route it")),
  "no-service": toggle("Do not start the watcher at login"),
  "no-browser": toggle("Only print each sign-in's address"),
  undo: toggle("Unroute, sign out, unlink, and remove the watcher and every token of cursor-id's"),
  yes: toggle("Do not ask; required without a terminal"),
  "dry-run": dryRunFlag,
  timeout: timeoutFlag("5m for each sign-in"),
  json: jsonFlag,
};
type Flags = FlagValues<typeof flags>;

export default command({
  brief: "Sign in once to each MCP server, for every worktree and agent",
  details: "Finds your servers, and those of this repository or each DIR, and of Cursor's " +
    "plugins. It shows a plan and asks once. Running it again does only what is missing.",
  flags,
  operands: { usage: "[DIR...]" },
  examples: [
    "cursor-id mcp setup --yes",
    "cursor-id mcp setup --all --dry-run",
    "cursor-id mcp setup --undo --dry-run",
  ],
  async run(context, flags, dirs) {
    if (flags.all && dirs.length > 0) throw usageError("give DIR or --all, not both");
    if (flags.undo && (dirs.length > 0 || flags.link)) {
      throw usageError(
        "--undo is for the whole machine",
        "for one project or server, see: cursor-id bridge unlink, or cursor-id mcp unroute",
      );
    }
    const steps = new Steps(context, flags);
    await (flags.undo ? undo(context, flags, steps) : setUp(context, { ...flags, dirs }, steps));
    return steps.failures.length > 0 ? "no" : undefined;
  },
});

async function setUp(
  context: Context,
  flags: Flags & { dirs: string[] },
  steps: Steps,
): Promise<void> {
  const { env, terminal } = context;
  const bridge = bridgeOf(context);
  const plan = await planLaptop(bridge, {
    workspaces: chosenWorkspaces(bridge, flags),
    linkOnly: flags.link ?? [],
    wantsService: !flags["no-service"],
    limitMs: Math.min(ANSWER_LIMIT_MS, flags.timeout ?? Infinity),
  });
  for (const warning of plan.warnings) terminal.diagnose("warning", warning);

  let { notes } = plan.links;
  if (steps.agreeTo(planLines(plan, env), "Nothing is missing.")) {
    const invite = inviter(context, { opensBrowser: !flags["no-browser"] });
    ({ notes } = await setUpLaptop(bridge, plan, {
      done: steps.done,
      failed: steps.failed,
      async signIn({ server, url, account }) {
        const chosen = chosenEntry(server, new SignInFile(env, { url, account }));
        await signIn(context, chosen, { invite, waitMs: flags.timeout });
      },
    }));
  }

  const home = findBridgeHome(env);
  const workspaces = [...plan.repositories.values()].flat();
  const { rows } = flags["dry-run"]
    ? plan
    : readTable({ ...bridge, home }, { workspaces, needs: plan.needs });
  const isRerouted = plan.relay.some(({ server, edit }) =>
    edit && rows.some(({ declared }) => declared?.name === server.name && declared.route)
  );
  const restart = isRerouted ? AFTER_ROUTING : [];
  const todo = flags["dry-run"] ? notes : [...nextSteps(rows, home), ...restart, ...notes];
  if (flags.json) {
    const servers = rows.map((row) => rowJson(row));
    return terminal.json({
      plan: planJson(plan),
      ...steps.json(),
      warnings: plan.warnings,
      servers,
      todo,
    });
  }
  terminal.lines(["", ...tableLines(rows, env)]);
  if (todo.length > 0) terminal.lines(["", "Left for you:", ...todo.map((line) => `  ${line}`)]);
}

/** A current folder that is in no repository is taken only if it is named. */
function chosenWorkspaces(
  { env, home }: Bridge,
  { all, dirs }: Flags & { dirs: string[] },
): string[] {
  if (dirs.length > 0) return dirs.map((dir) => findWorkspace(existingDir(dir)).path);
  const here = attempt(() => findWorkspace(".").path);
  const current = here && repositoryOf(here) !== here ? [here] : [];
  return all ? [...current, ...knownWorkspaces(home, userHome(env))] : current;
}

async function undo(context: Context, flags: Flags, steps: Steps): Promise<void> {
  const bridge = lenientBridgeOf(context);
  const plan = await planUndo(bridge);
  if (steps.agreeTo(undoLines(plan, context.env), "There is nothing to undo.")) {
    await undoLaptop(bridge, plan, steps);
  }
  if (flags.json) context.terminal.json({ plan: undoJson(plan), ...steps.json() });
}

/** Shows a plan, asks about it, and reports each step as it happens. */
class Steps implements StepReporter {
  readonly failures: string[] = [];
  #done: string[] = [];

  constructor(private readonly context: Context, private readonly flags: Flags) {}

  /** Returns false for a dry run, and throws if the user does not agree. */
  agreeTo(lines: string[], ifNone: string): boolean {
    const { terminal } = this.context;
    const { json, yes, "dry-run": dryRun } = this.flags;
    const isAsked = lines.length > 0 && !yes && !dryRun;
    const heading = dryRun ? "This would:" : "This will:";
    const shown = lines.length > 0 ? [heading, ...lines.map((line) => `  - ${line}`)] : [ifNone];
    if (!json) terminal.lines(shown);
    else if (isAsked) terminal.aside(shown);
    if (!isAsked) return !dryRun;
    if (!terminal.canAsk) {
      throw usageError("there is no terminal to ask on", "to agree to this plan, add --yes");
    }
    if (confirm("Go ahead?")) return true;
    throw new CursorIdError("failed", "nothing was changed");
  }

  done = (message: string): void => {
    this.#done.push(message);
    if (!this.flags.json) this.context.terminal.lines([message]);
  };

  failed = (error: unknown): void => {
    this.failures.push(oneLineOf(error));
    this.context.terminal.complain("warning", error);
  };

  json(): object {
    return { dryRun: this.flags["dry-run"], done: this.#done, failures: this.failures };
  }
}
