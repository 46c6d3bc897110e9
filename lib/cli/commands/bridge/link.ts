import { link } from "../../../bridge/link.ts";
import { findWorkspace } from "../../../cursor/workspace.ts";
import { bridgeOf, changeFlags, existingDir, optionalDir, rootFlags, rootsOf } from "./flags.ts";
import { linkLines, printLinkTrouble, printReport } from "./reports.ts";
import { command } from "../../args/command.ts";
import { toggle } from "../../args/flags.ts";

export default command({
  brief: "Give a project the sign-ins of the others",
  details:
    "Syncs, links the project and starts the watcher, which keeps it up to date. A project's " +
    "own file is left alone unless you --adopt it.",
  flags: {
    adopt: toggle("Merge the project's own file, back it up and link"),
    "allow-empty": toggle("Link even if there is no sign-in yet"),
    "trust-endpoints": toggle("Allow sign-ins to go to this project's own server URLs"),
    restarted: toggle("Its agents were restarted, so drop the tokens that are in doubt"),
    ...rootFlags,
    ...changeFlags,
  },
  operands: optionalDir,
  examples: ["cursor-id bridge link", "cursor-id bridge link --adopt --dry-run"],
  async run(context, flags, [dir]) {
    const report = await link(bridgeOf(context, flags), findWorkspace(existingDir(dir)), {
      ...rootsOf(flags),
      adopt: flags.adopt,
      restarted: flags.restarted,
      allowEmpty: flags["allow-empty"],
      trustEndpoints: flags["trust-endpoints"],
    });
    printReport(context.terminal, { report, lines: linkLines(report), flags });
    printLinkTrouble(context.terminal, report, "error");
    return report.result === "refused" ? "no" : undefined;
  },
});
