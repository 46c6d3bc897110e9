import type { FoundCommand } from "./routes.ts";
import { twoColumns, wrap } from "../output/wrap.ts";

const WIDTH = 80;

const CHILD_USAGE = { required: "-- COMMAND...", optional: "[-- COMMAND...]" };

/** The help page of a command or a group. */
export async function helpLines({ target, path }: FoundCommand): Promise<string[]> {
  const name = ["cursor-id", ...path].join(" ");
  const page = [...wrap(`${target.brief}.`, WIDTH)];
  function section(title: string, lines: string[]): void {
    if (lines.length > 0) page.push("", `${title}:`, ...lines.map((line) => `  ${line}`));
  }

  if ("commands" in target) {
    const rows: [string, string][] = [];
    for (const [name, load] of Object.entries(target.commands)) {
      rows.push([name, target.briefs?.[name] ?? (await load()).default.brief]);
    }
    section("Usage", [
      `${name} COMMAND [--help]`,
      ...(path.length === 0 ? [`${name} --version`] : []),
    ]);
    section("Commands", twoColumns(rows, WIDTH - 2));
  } else {
    const rows = Object.entries(target.flags).map(([name, flag]): [string, string] => [
      `--${name} ${flag.placeholder ?? ""}`.trim(),
      flag.values ? `${flag.brief}: ${flag.values.join(", ")}` : flag.brief,
    ]);
    if (target.details) page.push("", ...wrap(target.details, WIDTH));
    section("Usage", [
      [
        name,
        rows.length > 0 && "[FLAGS]",
        target.operands?.usage,
        target.child && CHILD_USAGE[target.child],
      ].filter(Boolean).join(" "),
    ]);
    section("Flags", twoColumns(rows, WIDTH - 2));
  }
  section("Examples", target.examples);
  return page;
}
