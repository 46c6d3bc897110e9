// Our lines in a file that is the user's: one block between two comments, first put at the end.
// `aws configure set` and `git config` add keys to whichever section matches, ours included, so a
// line in the block that we did not write is the user's, and it keeps its section.
import { usageError } from "../../system/errors.ts";

const BEGIN = "# >>> cursor-id setup >>>";
const END = "# <<< cursor-id setup <<<";

interface Parts {
  before: string;
  inside?: string[];
  after: string;
  /** Follows the block, which an editor may have converted along with the rest. */
  eol: string;
}

/** A section's lines by its header. Lines before any header are under "". */
type Sections = Map<string, string[]>;

export function withoutBlock(text: string): string {
  return joined(split(text), []);
}

/** The file as it would be had we never written `written` in it. */
export function withoutOwnLines(text: string, written: string[]): string {
  return withBlock(text, { written, wanted: [] });
}

export function textAfterBlock(text: string): string {
  return split(text).after;
}

/** The file with `wanted` in place of `written`. With nothing wanted, the block goes. */
export function withBlock(
  text: string,
  { written, wanted }: { written: string[]; wanted: string[] },
): string {
  const parts = split(text);
  const [old, ours] = [sectionsOf(written), sectionsOf(wanted)];
  const orphans: string[] = [];
  for (const [header, lines] of sectionsOf(parts.inside ?? [])) {
    const keys = ours.get(header)?.map(keyOf) ?? [];
    const theirs = lines.filter((line) =>
      !old.get(header)?.includes(line) && !keys.includes(keyOf(line)) && !isHook(line)
    );
    const isTheirHeader = header && lines.length === 0 && !old.has(header);
    if (theirs.length === 0 && !isTheirHeader) continue;
    if (ours.has(header)) ours.set(header, ours.get(header)!.concat(theirs));
    else for (const line of linesOf(header, theirs)) orphans.push(line);
  }
  const block = [...ours].flatMap(([header, lines]) => linesOf(header, lines));
  return joined(parts, (block.length > 0 ? [BEGIN, ...block, END] : []).concat(orphans));
}

/** Ours even if the record of the last setup is lost. */
function isHook(line: string): boolean {
  return line.includes("/cursor-id/setup/");
}

/** The line break before the block is ours, so that a file without a last one gets it back. */
function joined({ before, after, eol }: Parts, lines: string[]): string {
  if (lines.length > 0) return `${before}${before && eol}${lines.join(eol)}${eol}${after}`;
  return before && after && !before.endsWith("\n") ? before + eol + after : before + after;
}

function split(text: string): Parts {
  const lines = text.split("\n");
  const [begins, ends] = [BEGIN, END].map((marker) =>
    lines.flatMap((line, index) => line.trim() === marker ? index : [])
  ) as [number[], number[]];
  if (begins.length + ends.length === 0) return { before: text, after: "", eol: "\n" };
  if (begins.length !== 1 || ends.length !== 1 || begins[0]! > ends[0]!) {
    const hint = `leave one "${BEGIN}" and one "${END}" around setup's lines, or remove them all`;
    throw usageError("has markers of cursor-id setup that do not pair up", hint);
  }
  const isCrlf = lines[begins[0]!]!.endsWith("\r");
  const before = lines.slice(0, begins[0]).join("\n");
  return {
    before: isCrlf ? before.replace(/\r$/, "") : before,
    eol: isCrlf ? "\r\n" : "\n",
    inside: lines.slice(begins[0]! + 1, ends[0]).map((line) => line.replace(/\r$/, "")),
    after: lines.slice(ends[0]! + 1).join("\n"),
  };
}

function sectionsOf(lines: string[]): Sections {
  const sections: Sections = new Map();
  let header = "";
  for (const line of lines) {
    const isHeader = /^\[[^ ].*\]$/.test(line);
    if (isHeader) header = line;
    if (!sections.has(header)) sections.set(header, []);
    if (!isHeader && line.trim()) sections.get(header)!.push(line);
  }
  return sections;
}

function linesOf(header: string, lines: string[]): string[] {
  return header ? [header].concat(lines) : lines;
}

/** With its indent, which tells a nested key from one of the same name above it. */
function keyOf(line: string): string {
  return line.split("=", 1)[0]!.trimEnd();
}
