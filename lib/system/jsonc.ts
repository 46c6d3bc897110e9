import {
  findNodeAtLocation,
  getNodeValue,
  type Node,
  type ParseError,
  parseTree,
  printParseErrorCode,
  visit,
} from "jsonc-parser";
import { closestMatch } from "leven";
import * as v from "valibot";
import { usageError } from "./errors.ts";
import { isObject, MAX_NESTING, nestedTooDeeply } from "./json.ts";

/**
 * Parses JSON with comments and trailing commas. A file with neither a value nor errors is `{}`.
 */
export function parseJsonc(text: string): unknown {
  const tree = parseSyntax(text);
  return tree ? getNodeValue(tree) : {};
}

/** Parses one of our own settings files strictly; each complaint names its line. */
export function parseSettings<S extends v.GenericSchema>(
  text: string,
  schema: S,
): v.InferOutput<S> {
  const tree = parseSyntax(text);
  if (tree) checkKeys(tree, text);
  const result = v.safeParse(schema, tree ? getNodeValue(tree) : {}, { abortEarly: true });
  if (result.success) return result.output;
  const [issue] = result.issues;
  const path = (issue.path ?? []).map((step) => step.key as string | number);
  const node = tree && findNodeAtLocation(tree, path);
  const name = path.length > 0 ? JSON.stringify(path.join(".")) : "the top level";
  const line = lineAt(text, (node?.parent?.type === "property" ? node.parent : node)?.offset ?? 0);
  throw usageError(`line ${line}: ${name} ${issue.message}`);
}

/** A JSON object, as opposed to a list, which valibot would also take for one. */
export function objectOf<S extends v.GenericSchema>(schema: S) {
  return v.pipe(v.custom<v.InferInput<S>>(isObject, "must be an object"), schema);
}

/** An object with these keys and no others; a stranger is told the nearest real key. */
export function settingsObject<E extends v.ObjectEntries>(entries: E) {
  return objectOf(v.strictObject(entries, (issue) => {
    const nearest = closestMatch(String(issue.input).slice(0, 64), Object.keys(entries));
    return `is not a known key; the nearest is "${nearest}"`;
  }));
}

/** The tree of a file, with each node's place in the text; undefined if it holds no value. */
export function parseSyntax(text: string): Node | undefined {
  // The parser recurses, so depth is checked on a pass that can stop early.
  let depth = 0;
  const enter = () => {
    if (++depth > MAX_NESTING) throw nestedTooDeeply(MAX_NESTING);
  };
  const leave = () => void depth--;
  visit(text, { onObjectBegin: enter, onArrayBegin: enter, onObjectEnd: leave, onArrayEnd: leave });

  const errors: ParseError[] = [];
  const tree = parseTree(text, errors, { allowTrailingComma: true, allowEmptyContent: true });
  if (!errors[0]) return tree;
  const problem = printParseErrorCode(errors[0].error).replace(/\B[A-Z]/g, " $&").toLowerCase();
  throw usageError(`line ${lineAt(text, errors[0].offset)}: not valid JSON (${problem})`);
}

/** An object's members, or a list's items. Anything else has none. */
export function childrenOf(node?: Node): Node[] {
  return node?.children ?? [];
}

/** An object's member. Of a repeated key, the last counts. */
export function property(object: Node | undefined, key: string): Node | undefined {
  if (object?.type !== "object") return undefined;
  return childrenOf(object).findLast((each) => keyOf(each) === key);
}

export function keyOf(property: Node): string {
  return childrenOf(property)[0]?.value;
}

export function valueOf(property?: Node): Node | undefined {
  return childrenOf(property)[1];
}

/** A repeated key, or one that valibot skips, would drop a setting without a word. */
function checkKeys(node: Node, text: string): void {
  const seen = new Set<string>();
  for (const child of node.children ?? []) {
    if (child.type === "property") {
      const key = keyOf(child);
      const isReserved = ["__proto__", "constructor", "prototype"].includes(key);
      if (isReserved || seen.has(key)) {
        const problem = isReserved ? "cannot be used as a key" : "appears twice";
        throw usageError(`line ${lineAt(text, child.offset)}: ${JSON.stringify(key)} ${problem}`);
      }
      seen.add(key);
    }
    checkKeys(child, text);
  }
}

function lineAt(text: string, offset: number): number {
  return text.slice(0, offset).split("\n").length;
}
