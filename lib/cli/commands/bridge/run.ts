import { DEFAULT_PROFILE, findProfile } from "../../../bridge/config.ts";
import { prepareLaunch } from "../../../bridge/launch.ts";
import { sync } from "../../../bridge/sync.ts";
import { runChild } from "../../../system/child.ts";
import { usageError } from "../../../system/errors.ts";
import {
  bridgeOf,
  changeFlags,
  existingDir,
  optionalDir,
  profileFlag,
  rootFlags,
  rootsOf,
} from "./flags.ts";
import {
  adoptionLines,
  printLaunchTrouble,
  printNews,
  printPreparation,
  printWarnings,
  watcherLines,
} from "./reports.ts";
import { command } from "../../args/command.ts";
import { toggle } from "../../args/flags.ts";

export default command({
  brief: "Prepare a project, run a command in it, and sync afterwards",
  flags: {
    profile: profileFlag,
    ...rootFlags,
    ...changeFlags,
    json: toggle("With --dry-run, print the result as JSON"),
  },
  operands: optionalDir,
  child: "required",
  examples: ["cursor-id bridge run -- agent"],
  async run(context, flags, [typedDir]) {
    const { terminal, child } = context;
    if (flags.json && !flags["dry-run"]) throw usageError("--json goes with --dry-run");
    const bridge = bridgeOf(context, flags);
    const profile = findProfile(bridge.config, flags.profile ?? DEFAULT_PROFILE);
    const dir = existingDir(typedDir);
    const prepared = await prepareLaunch(bridge, {
      ...rootsOf(flags),
      dir,
      profile: flags.profile,
    });
    if (flags["dry-run"]) return printPreparation(terminal, prepared, flags);
    if (prepared.action === "link") {
      const { isUnsigned, message, hint } = prepared.report;
      if (isUnsigned) terminal.diagnose("warning", message);
      if (isUnsigned && hint) terminal.diagnose("hint", hint);
      printNews(terminal, prepared.report);
      for (const line of adoptionLines(prepared.report)) terminal.diagnose("note", line);
      for (const line of watcherLines(prepared.report)) terminal.diagnose("note", line);
    }
    printLaunchTrouble(terminal, prepared);
    terminal.endWait();

    const cwd = Deno.realPathSync(dir);
    const status = await runChild(child, { cwd, env: { PWD: cwd, ...profile.env } });
    if (prepared.action === "link" || prepared.action === "fail") {
      try {
        // At a shutdown the watcher is stopped along with the command, and its work must stand.
        const options = { launch: prepared.launch, staysStopped: true };
        const report = await sync(bridgeOf(context, flags), options);
        printNews(terminal, report);
        printWarnings(terminal, report);
      } catch (error) {
        terminal.complain("warning", error);
      }
    }
    return status;
  },
});
