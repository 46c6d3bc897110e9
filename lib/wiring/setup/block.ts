// Our lines in a file that is the user's: one block between two comments, first put at the end.
// The comments are for people. `aws configure set` and `git config` pay them no heed, and add a key
// to its section on either side of them, so a line that we did not write always keeps its section.
import { addedLines, type IniSection, isLoneHook } from "./own_lines.ts";

const BEGIN = "# >>> cursor-id setup >>>";
const END = "# <<< cursor-id setup <<<";

interface BlockLines {
  written: string[];
  wanted: string[];
}

/** A file with our lines taken out. Each line has its line break. */
interface Remainder {
  lines: string[];
  /** Where our first line was. */
  blockAt?: number;
  /** What the user added to the sections that are still wanted, by header. */
  added: Map<string, string[]>;
  /** Follows the block, which an editor may have converted along with the rest. */
  eol: string;
  /** The line break before the block is ours. This line had none until we added it. */
  unendedAt?: number;
}

/** The file as it would be had we never written in it. */
export function withoutOwnLines(text: string, written: string[] = []): string {
  return withBlock(text, { written, wanted: [] });
}

/** The file without our sections, nor anything that the user has added to them. */
export function withoutOwnSections(text: string): string {
  return sectionsOf(text.split(/(?<=\n)/))
    .flatMap((section) => addedLines(section, {}) ? [] : [section.headerLine, ...section.lines])
    .join("");
}

/** The file, if there is one, with `wanted` in place of our lines. With none, the block goes. */
export function withBlock(text: string | undefined, { written, wanted }: BlockLines): string {
  const { lines, blockAt = lines.length, added, eol, unendedAt } = takeOut(text ?? "", {
    written,
    wanted,
  });
  const [before, after] = [lines.slice(0, blockAt).join(""), lines.slice(blockAt).join("")];
  if (wanted.length === 0) {
    return unendedAt === lines.length - 1 ? (before + after).slice(0, -eol.length) : before + after;
  }
  const body = sectionsOf(wanted).flatMap(({ header, lines }) => [
    ...header ? [header] : [],
    ...lines,
    ...added.get(header)?.map((line) => line.replace(/\r?\n$/, "")) ?? [],
  ]);
  // In a file that was empty, the blank line shows that we did not create it.
  const wasThere = before || text === "" || text?.startsWith(eol);
  const gap = wasThere && unendedAt !== blockAt - 1 ? eol : "";
  return before + gap + [BEGIN, ...body, END].join(eol) + eol + after;
}

function takeOut(text: string, { written, wanted }: BlockLines): Remainder {
  const rest: Remainder = { lines: [], added: new Map(), eol: "\n" };
  let hasStarted = false;
  function startAt(line: string): void {
    if (hasStarted) return;
    hasStarted = true;
    rest.eol = line.endsWith("\r\n") ? "\r\n" : "\n";
    if (rest.lines.at(-1) === rest.eol) rest.lines.pop();
    else if (line.trim() === BEGIN && rest.lines.length > 0) rest.unendedAt = rest.lines.length - 1;
  }
  function takeHook(line: string): void {
    startAt(line);
    rest.blockAt ??= rest.lines.length;
  }
  function keepTheirs(lines: string[]): void {
    for (const line of lines) {
      if (isLoneHook(line)) takeHook(line);
      else if (line.trim() === BEGIN) startAt(line);
      else if (line && line.trim() !== END) rest.lines.push(line);
    }
  }

  const [lastTime, thisTime] = [byHeader(written), byHeader(wanted)];
  for (const section of sectionsOf(text.split(/(?<=\n)/))) {
    const { header, headerLine, lines } = section;
    const known = { written: lastTime.get(header), wanted: thisTime.get(header) };
    const theirs = addedLines(section, known);
    if (!theirs) {
      keepTheirs([headerLine, ...lines]);
      continue;
    }
    takeHook(headerLine);
    // Comments and blank lines after the last key lead up to whatever follows.
    const keys = theirs.splice(0, theirs.findLastIndex((line) => /^\s*[^\s#;]/.test(line)) + 1)
      .filter((line) => ![BEGIN, END].includes(line.trim()));
    if (known.wanted) rest.added.set(header, [...rest.added.get(header) ?? [], ...keys]);
    else if (keys.length > 0) keepTheirs([headerLine, ...keys]);
    keepTheirs(theirs);
  }
  return rest;
}

function sectionsOf(lines: string[]): (IniSection & { headerLine: string })[] {
  let section = { header: "", headerLine: "", lines: [] as string[] };
  const sections = [section];
  for (const line of lines) {
    if (/^(\xef\xbb\xbf)?[ \t]*\[/.test(line)) {
      sections.push(section = { header: line.trim(), headerLine: line, lines: [] });
    } else section.lines.push(line);
  }
  return sections;
}

function byHeader(lines: string[]): Map<string, string[]> {
  return new Map(sectionsOf(lines).map(({ header, lines }) => [header, lines]));
}
