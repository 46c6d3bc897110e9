import { flagNamed, splitWords } from "../../args/parse.ts";
import type { FoundCommand } from "../../args/routes.ts";

/** What could replace `partial`, the word under the cursor, after the words of the route. */
export function propose(route: FoundCommand, partial: string): string[] {
  return candidates(route, partial).filter((word) => word.startsWith(partial));
}

function candidates({ target, path, rest }: FoundCommand, partial: string): readonly string[] {
  if ("commands" in target) {
    if (rest.length > 0) return [];
    if (!partial.startsWith("-")) return Object.keys(target.commands);
    return path.length === 0 ? ["--help", "--version"] : ["--help"];
  }
  if (rest.includes("--")) return [];
  const waiting = flagNamed(target.flags, rest.at(-1) ?? "");
  if (waiting?.parse) return waiting.values ?? [];
  if (!partial.startsWith("-")) return target.operands?.choices ?? [];
  const used = splitWords(rest, target.flags).flags;
  return Object.entries(target.flags)
    .filter(([name, flag]) => flag.isRepeatable || !used.has(`--${name}`))
    .map(([name]) => `--${name}`).concat("--help");
}
