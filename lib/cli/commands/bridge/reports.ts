import { nothingToShare } from "../../../bridge/decide/linking.ts";
import { syncLines, type SyncReport } from "../../../bridge/events.ts";
import type { BridgeHome } from "../../../bridge/home.ts";
import type { Preparation } from "../../../bridge/launch.ts";
import type { LinkReport } from "../../../bridge/link.ts";
import type { UnlinkReport } from "../../../bridge/unlink.ts";
import { reasonOf } from "../../../system/errors.ts";
import type { Terminal } from "../../output/terminal.ts";

interface ReportFlags {
  json: boolean;
  "dry-run": boolean;
}

/** Prints a result as JSON or as lines. */
export function printReport(
  terminal: Terminal,
  { report, lines, flags }: { report: object; lines: string[]; flags: ReportFlags },
): void {
  const dryRun = flags["dry-run"];
  if (flags.json) terminal.json({ ...report, dryRun });
  else terminal.lines(dryRun ? [...lines, "This was a dry run: nothing was changed."] : lines);
}

export function printWarnings(terminal: Terminal, { warnings, withheld }: SyncReport): void {
  for (const warning of warnings) terminal.diagnose("warning", warning);
  for (const { workspace, reason } of withheld) {
    terminal.diagnose("warning", `withheld from ${workspace}: ${reason}`);
  }
}

export function printSync(
  terminal: Terminal,
  report: SyncReport,
  { flags, home }: { flags: ReportFlags; home: BridgeHome },
): void {
  const details = detailLines(report);
  const summary = {
    written: "updated the shared sign-ins",
    unchanged: details.length > 0 ? "took note of changes" : "the shared sign-ins are up to date",
    none: nothingToShare(home),
  }[report.master];
  printWarnings(terminal, report);
  printReport(terminal, { report, lines: [summary, ...details], flags });
}

/** A link's report for a person. A refusal is a diagnostic instead. */
export function linkLines(report: LinkReport): string[] {
  const { result, message, hint, withheld } = report;
  if (result === "refused") return [...syncLines(report), ...watcherLines(report)];
  // The hint about a withheld server follows its warning.
  const hints = hint && (result === "kept" || withheld.length === 0) ? [`  ${hint}`] : [];
  const adopted = adoptionLines(report).map((line) => `  ${line}`);
  return [message, ...adopted, ...detailLines(report), ...hints, ...watcherLines(report)];
}

export function adoptionLines({ uses = [] }: LinkReport): string[] {
  return uses.map(({ server, madeIn, isOwn }) => {
    if (isOwn) return `${server}: goes on using its own sign-in`;
    const where = madeIn ? `in ${madeIn}` : "through a link";
    return `${server}: now uses the sign-in made ${where}; unlink gives its own back`;
  });
}

export function watcherLines({ startedWatcher }: LinkReport): string[] {
  if (!startedWatcher) return [];
  return [`started a watcher (process ${startedWatcher}) that passes each refresh on`];
}

export function printLinkTrouble(
  terminal: Terminal,
  report: LinkReport,
  label: "error" | "warning",
): void {
  const { result, message, hint } = report;
  // A refusal gives its own reasons.
  const withheld = report.withheld.filter(({ reason }) => !message.includes(reason));
  printWarnings(terminal, { ...report, withheld });
  if (result === "refused") terminal.diagnose(label, message);
  if (hint && (result === "refused" || (result !== "kept" && withheld.length > 0))) {
    terminal.diagnose("hint", hint);
  }
}

export function printLaunchTrouble(terminal: Terminal, prepared: Preparation): void {
  if (prepared.action === "link") printLinkTrouble(terminal, prepared.report, "warning");
  if (prepared.action === "unlink") printWarnings(terminal, prepared.report);
  if (prepared.action === "fail") terminal.complain("warning", prepared.error);
}

/** What a person must hear even when standard output belongs to another command. */
export function printNews(terminal: Terminal, report: SyncReport): void {
  const changes = report.changes.filter(({ kind }) =>
    !["added", "refreshed", "updated"].includes(kind)
  );
  for (const line of syncLines({ ...report, changes, writtenBack: [], updated: [] })) {
    terminal.diagnose("note", line);
  }
}

export function unlinkLines(report: UnlinkReport): string[] {
  if (report.removed.length === 0) return ["no link to remove"];
  return [
    ...report.removed.map((path) => `took the shared sign-ins out of ${path}`),
    ...report.kept.map(({ server, path }) => `  ${server}: stays in ${path}, where it was made`),
    ...detailLines(report),
  ];
}

function detailLines(report: SyncReport): string[] {
  return syncLines(report).map((line) => `  ${line}`);
}

export function printPreparation(
  terminal: Terminal,
  prepared: Preparation,
  flags: ReportFlags,
): void {
  printReport(terminal, { ...describe(prepared), flags });
  printLaunchTrouble(terminal, prepared);
}

function describe(prepared: Preparation): { report: object; lines: string[] } {
  switch (prepared.action) {
    case "skip": {
      const message = `nothing to do for this profile: ${prepared.reason}`;
      return { report: { result: "ineligible", message }, lines: [message] };
    }
    case "unlink":
      return {
        report: { result: "disabled", ...prepared.report },
        lines: ["sharing is off", ...unlinkLines(prepared.report)],
      };
    case "link":
      return { report: prepared.report, lines: linkLines(prepared.report) };
    case "fail":
      return { report: { result: "failed", message: reasonOf(prepared.error) }, lines: [] };
  }
}
