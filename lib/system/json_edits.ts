// Edits to JSONC that leave every other byte alone. jsonc-parser's own reformat what they touch,
// and drop the comments beside it.
import { applyEdits, createScanner, type Edit, type Node, stripComments } from "jsonc-parser";
import { childrenOf, parseSyntax, property, valueOf } from "./jsonc.ts";

export function sourceOf(text: string, { offset, length }: Node): string {
  return text.slice(offset, offset + length);
}

export function listOf(words: string[]): string {
  return `[${words.map((word) => JSON.stringify(word)).join(", ")}]`;
}

export function replacing({ offset, length }: Node, content: string): Edit {
  return { offset, length, content };
}

export function renaming(property: Node, key: string): Edit {
  const [name = property] = childrenOf(property);
  return replacing(name, JSON.stringify(key));
}

/** Puts members first in an object, or in front of `before`, laid out like the one that follows. */
export function inserting(
  text: string,
  { object, before = childrenOf(object)[0], members }: {
    object: Node;
    before?: Node;
    members: string[];
  },
): Edit {
  if (!before) return { offset: object.offset + 1, length: 0, content: members.join(", ") };
  const gap = lineBreakBefore(text, before) ?? " ";
  return {
    offset: before.offset,
    length: 0,
    content: members.map((it) => `${it},${gap}`).join(""),
  };
}

/** Takes out one of `allRemoved` and one comma, and leaves every comment. It undoes `inserting`. */
export function removing(text: string, target: Node, allRemoved: Node[] = [target]): Edit[] {
  const cut = (offset: number, length: number): Edit => ({ offset, length, content: "" });
  const comma = commaAfter(text, target);
  if (comma !== undefined) {
    return [replacing(target, ""), cut(comma, 1 + text.slice(comma + 1).search(/\S/))];
  }
  // It was the last, so the last one that stays loses its comma instead.
  const kept = childrenOf(target.parent).findLast((each) => !allRemoved.includes(each));
  const keptComma = kept && commaAfter(text, kept);
  if (!keptComma) return [replacing(target, "")];
  const between = text.slice(keptComma + 1, target.offset);
  return [replacing(target, ""), cut(keptComma, 1 + (between.trim() ? 0 : between.length))];
}

/** `text` with one value set. The objects on the way to it are made if they are missing. */
export function withValue(
  text: string,
  { path, value }: { path: string[]; value: unknown },
): string {
  let node = parseSyntax(text);
  if (!node) return withValue(`${text}${/[^\n]$/.test(text) ? "\n" : ""}{}\n`, { path, value });
  for (const [depth, key] of path.entries()) {
    const next: Node | undefined = valueOf(property(node, key));
    if (!next) {
      const nested = path.slice(depth + 1).reduceRight((inner, key) => ({ [key]: inner }), value);
      return applyEdits(text, [adding(text, node, { [key]: nested })]);
    }
    node = next;
  }
  return applyEdits(text, [replacing(node, JSON.stringify(value))]);
}

function adding(text: string, object: Node, members: object): Edit {
  const [first] = childrenOf(object);
  const lines = JSON.stringify(members, null, 2).split("\n").slice(1, -1).map((it) => it.slice(2));
  if (first) {
    const gap = lineBreakBefore(text, first);
    const member = gap ? lines.join(gap) : lines.map((line) => line.trim()).join(" ");
    return inserting(text, { object, members: [member] });
  }
  const outer = lineBreakBefore(text, object.parent ?? object) ??
    (text.includes("\r\n") ? "\r\n" : "\n");
  const member = lines.map((line) => `${outer}  ${line}`).join("") +
    (object.length > 2 ? "" : outer);
  return inserting(text, { object, members: [member] });
}

/** The line ending and the indent in front of a node that begins its line. */
function lineBreakBefore(text: string, { offset }: Node): string | undefined {
  const lineStart = Math.max(0, text.lastIndexOf("\n", offset) - 1);
  return /\r?\n[ \t]*$/.exec(text.slice(lineStart, offset))?.[0];
}

export function dropsComment(text: string, { offset, length }: Edit): boolean {
  const replaced = text.slice(offset, offset + length);
  return stripComments(replaced) !== replaced;
}

function commaAfter(text: string, { offset, length }: Node): number | undefined {
  const scanner = createScanner(text, true);
  scanner.setPosition(offset + length);
  scanner.scan();
  return text[scanner.getTokenOffset()] === "," ? scanner.getTokenOffset() : undefined;
}
