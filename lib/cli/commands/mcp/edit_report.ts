import type { EditedServer } from "../../../mcp/routing/edit_config.ts";
import { shellCommand } from "../../../system/text.ts";
import type { Terminal } from "../../output/terminal.ts";

const WORDS = {
  route: { done: "Routed", same: "is already routed", none: "has a sign-in here" },
  unroute: { done: "Unrouted", same: "is not routed", none: "is routed" },
};

interface EditReport {
  action: keyof typeof WORDS;
  file: string;
  edited: EditedServer[];
  dryRun: boolean;
  json: boolean;
}

export function reportEdit(terminal: Terminal, report: EditReport): void {
  const { action, file, edited, dryRun } = report;
  const [changed, unchanged] = [true, false].map((wanted) =>
    edited.filter(({ isChanged }) => isChanged === wanted).map(({ server }) => server.name)
  ) as [string[], string[]];
  if (report.json) return terminal.json({ file, changed, unchanged, dryRun });

  const { done, same, none } = WORDS[action];
  const lines = unchanged.map((name) => `${name} ${same}.`);
  if (edited.length === 0) lines.push(`No server in ${file} ${none}.`);
  if (changed.length > 0) {
    lines.push(`${dryRun ? `Would ${action}` : done} ${changed.join(", ")} in ${file}.`);
    if (!dryRun) lines.push("Restart Cursor and any running agents to use the change.");
    if (action === "route") {
      lines.push(
        "If your company has an MCP allowlist, it must now allow the command as well as the URL.",
      );
    }
    for (const { server, isChanged } of edited) {
      if (!isChanged || !server.isProject) continue;
      const enable = shellCommand("agent", "mcp", "enable", server.name);
      lines.push(`Cursor will want the changed entry approved. In each worktree, run: ${enable}`);
    }
  }
  terminal.lines(lines);
}
