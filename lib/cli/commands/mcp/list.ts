import { isWatchingOff } from "../../../bridge/watcher/control.ts";
import { findWatcher } from "../../../bridge/watcher/presence.ts";
import { askAll } from "../../../sharing/ask.ts";
import { readTable } from "../../../sharing/table.ts";
import { SECOND } from "../../../system/duration.ts";
import { command } from "../../args/command.ts";
import { jsonFlag, timeoutFlag, toggle } from "../../args/flags.ts";
import { lenientBridgeOf } from "../bridge/flags.ts";
import { rowJson, tableLines } from "./table_report.ts";

export default command({
  brief: "Show each remote server, where it is declared, how it is reached, and its state",
  details: "Without --check it asks no server, so it cannot tell whether a provider still " +
    "honours a sign-in.",
  flags: {
    check: toggle("Ask each server whether it takes the credential; exit 1 if one does not"),
    timeout: timeoutFlag("10s for each server"),
    json: jsonFlag,
  },
  examples: ["cursor-id mcp list", "cursor-id mcp list --check"],
  async run(context, { check, json, timeout: limitMs = 10 * SECOND }) {
    const { env, terminal } = context;
    const bridge = lenientBridgeOf(context);
    const { rows, problems, bridgeFailure, linked } = readTable(bridge);
    for (const { error } of problems) terminal.complain("warning", error);
    if (bridgeFailure) terminal.complain("warning", bridgeFailure);
    if (linked.length > 0 && !isWatchingOff(bridge) && !(await findWatcher(bridge.home))?.answer) {
      terminal.diagnose(
        "warning",
        "the watcher is not running, so linked projects may be signed out",
      );
      terminal.diagnose("hint", "run: cursor-id mcp setup");
    }

    if (check) terminal.progress(false)?.("asking the servers");
    const answers = check ? await askAll(rows, { env, limitMs, withSignIn: true }) : undefined;
    if (json) terminal.json({ servers: rows.map((row) => rowJson(row, answers?.get(row))) });
    else terminal.lines(tableLines(rows, env, answers));
    const results = [...answers?.values() ?? []].map(({ result }) => result);
    return results.includes("refused") || results.includes("failed") ? "no" : undefined;
  },
});
