import { unlink } from "../../../bridge/unlink.ts";
import { findWorkspace, type Workspace, workspaceAt } from "../../../cursor/workspace.ts";
import { usageError } from "../../../system/errors.ts";
import { canonicalPath } from "../../../system/paths.ts";
import { isFolder } from "../../../system/read.ts";
import { command } from "../../args/command.ts";
import { filled, toggle } from "../../args/flags.ts";
import { changeFlags, lenientBridgeOf, optionalDir } from "./flags.ts";
import { printReport, printWarnings, unlinkLines } from "./reports.ts";

export default command({
  brief: "Stop giving a project the shared sign-ins",
  details:
    "Collects what Cursor has saved there, then leaves the project only what was signed in " +
    "there. DIR need not exist any more.",
  flags: { all: toggle("Unlink every project"), ...changeFlags },
  operands: optionalDir,
  examples: ["cursor-id bridge unlink", "cursor-id bridge unlink --all --dry-run"],
  async run(context, flags, [dir]) {
    if (flags.all && dir !== undefined) throw usageError("give DIR or --all, not both");
    const target = flags.all ? "all" : workspaceToUnlink(filled(dir ?? "."));
    const { terminal } = context;
    const bridge = lenientBridgeOf(context, flags);
    const report = await unlink(bridge, target);
    printWarnings(terminal, report);
    printReport(terminal, { report, lines: unlinkLines(report), flags });
  },
});

/** A deleted worktree must not be taken for the repository that it was nested in. */
function workspaceToUnlink(dir: string): Workspace {
  return isFolder(dir) ? findWorkspace(dir) : workspaceAt(canonicalPath(dir));
}
