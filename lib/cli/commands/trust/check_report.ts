import { escapeControls, plural } from "../../../system/text.ts";
import type { WebIdentity } from "../../../targets/aws/trust_check/condition.ts";
import type { RoleList } from "../../../targets/aws/trust_check/input/policy_text.ts";
import type { StatementVerdict } from "../../../targets/aws/trust_check/strangers.ts";
import type { Admission } from "../../../targets/aws/trust_check/token.ts";
import type { Color, Terminal } from "../../output/terminal.ts";
import { wrap } from "../../output/wrap.ts";

const INDENT = "    ";

const VERDICTS: Record<
  (StatementVerdict | Admission)["verdict"],
  [mark: string, Color, words: string]
> = {
  open: ["✗", "red", "open to strangers"],
  safe: ["✓", "green", "no stranger gets in"],
  unknown: ["?", "yellow", "cannot be judged"],
  admitted: ["✓", "green", "admits the token"],
  refused: ["✗", "red", "refuses the token"],
};

export function strangersReport(
  findings: StatementVerdict[],
  { roles, gap, terminal }: { roles: number; gap: RoleList["gap"]; terminal: Terminal },
): string {
  const lines = findings.flatMap(({ role, statement, sid, verdict, reason, condition }) => [
    headline(titleOf({ role, statement, sid }), {
      verdict,
      terminal,
    }),
    ...reason ? detail(reason, terminal) : [],
    ...condition
      ? [
        ...detail("fix: name your own team or users, with this as its Condition:", terminal),
        // Not wrapped, so that it can be copied.
        `${INDENT}  ${escapeControls(JSON.stringify(condition))}`,
      ]
      : [],
  ]);
  const ending = gap
    ? [
      `Checked only ${plural(roles, "role")}: ${gap.cause}, so open ones may be missing.`,
      gap.remedy,
    ]
    : summary(findings, roles);
  return [...lines, ...lines.length > 0 ? [""] : [], ...ending, ""].join("\n");
}

function titleOf({ role, statement, sid }: Partial<StatementVerdict>): string {
  const parts = [role && `role ${role}`, statement && `statement ${statement}`];
  return parts.filter(Boolean).join(", ") + (sid ? ` (${sid})` : "");
}

function summary(findings: StatementVerdict[], roles: number): string[] {
  const checked = `Checked ${plural(roles, "role")}`;
  if (findings.length === 0) return [`${checked}: no statement trusts Cursor.`];
  const counts = (["open", "unknown"] as const).flatMap((verdict) => {
    const count = findings.filter((finding) => finding.verdict === verdict).length;
    return count > 0 ? `${plural(count, "statement")} ${VERDICTS[verdict][2]}` : [];
  });
  if (counts.length === 0) return [`${checked}: no stranger gets in.`];
  const totals = `${checked}: ${counts.join(", ")}.`;
  const needsSubject = findings.some(({ condition = {} }) =>
    JSON.stringify(condition).includes(':sub"')
  );
  if (!needsSubject) return [totals];
  return [
    totals,
    "To see your ids, run cursor-id doctor in an agent. A role that names a team",
    "needs tokens made with --sub-claim team_id.",
  ];
}

export function admissionsReport(
  admissions: Admission[],
  { identity: { provider, aud, sub }, terminal }: { identity: WebIdentity; terminal: Terminal },
): string {
  return [
    escapeControls(`The token is from ${provider}, with aud ${aud} and sub ${sub}.`),
    ...admissions.flatMap(({ role, verdict, reasons, hint }) => [
      headline(role ? `role ${role}` : "the policy", { verdict, terminal }),
      ...[...reasons, ...hint ? [`fix: ${hint}`] : []].flatMap((text) => detail(text, terminal)),
    ]),
    ...admissions.length === 0 ? ["No role trusts that issuer."] : [],
    "",
  ].join("\n");
}

function headline(
  title: string,
  { verdict, terminal }: { verdict: keyof typeof VERDICTS; terminal: Terminal },
): string {
  const [mark, color, words] = VERDICTS[verdict];
  return `${terminal.paint(color, `[${mark}]`)} ${escapeControls(title)}: ${words}`;
}

function detail(text: string, { columns }: Terminal): string[] {
  return wrap(escapeControls(text), columns - INDENT.length).map((line) => INDENT + line);
}
