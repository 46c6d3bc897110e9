import { isAlias, isMap, isScalar, isSeq, type Node, parseDocument } from "yaml";
import { usageError } from "../../../../system/errors.ts";
import { isObject, MAX_NESTING, nestedTooDeeply } from "../../../../system/json.ts";
import { MIB } from "../../../../system/text.ts";
import { checkYamlLimits } from "../../../../system/yaml_limits.ts";

/** The length is CloudFormation's own limit, and a template of that length has fewer tokens. */
const LIMITS = { maxLength: MIB, maxTokens: 500_000 };
/** Counting each alias as what it stands for. */
const MAX_EXPANDED_LENGTH = 4 * MIB;

/** Parses YAML, with CloudFormation's short forms such as `!Ref` turned into their JSON. */
export function parseYaml(text: string): unknown {
  checkYamlLimits(text, LIMITS);
  // The library's own check of keys takes time in the square of their number.
  const { contents, errors: [error] } = parseDocument(text, {
    uniqueKeys: false,
    prettyErrors: false,
  });
  if (!error) return plainValueOf(contents);
  // The library's message can quote the file, which may hold a secret.
  const line = text.slice(0, error.pos[0]).split("\n").length;
  throw usageError(`line ${line}: not valid JSON or YAML`);
}

/** The library's `toJS` would drop the tags, and make `!Ref Team` look like the text "Team". */
function plainValueOf(root: unknown): unknown {
  const anchors = new Map<string, Node>();
  let length = 0;

  function convert(node: unknown, depth: number): unknown {
    if (depth > MAX_NESTING) throw nestedTooDeeply(MAX_NESTING);
    length += 1 + (isScalar(node) ? String(node.source).length : 0);
    if (length > MAX_EXPANDED_LENGTH) throw usageError("has aliases that stand for too much");
    if (isAlias(node)) {
      if (!anchors.has(node.source)) throw usageError("has an alias without an anchor");
      return convert(anchors.get(node.source), depth + 1);
    }
    if (!isScalar(node) && !isSeq(node) && !isMap(node)) return null;
    // An alias is read anew each time, which could otherwise bring back an older anchor.
    if (node.anchor && (anchors.get(node.anchor) ?? node) !== node) {
      throw usageError("has an anchor twice");
    }
    if (node.anchor) anchors.set(node.anchor, node);
    let value: unknown;
    if (isScalar(node)) {
      // An account's id may begin with a zero.
      value = typeof node.value === "number" ? node.source : node.value;
    } else if (isSeq(node)) {
      value = node.items.map((item) => convert(item, depth + 1));
    } else {
      value = objectOf(node.items.map(({ key, value }) => [
        String(convert(key, depth + 1)),
        convert(value, depth + 1),
      ]));
    }
    const name = /^!([\w:]+)$/.exec(node.tag ?? "")?.[1];
    return name ? { [name === "Ref" ? name : `Fn::${name}`]: value } : value;
  }
  return convert(root, 0);
}

function objectOf(entries: [string, unknown][]): object {
  const { "<<": merged, ...own } = Object.fromEntries(entries);
  if (new Set(entries.map(([key]) => key)).size < entries.length) {
    throw usageError("has a key twice in one object");
  }
  // Of several merged objects, the first counts.
  const inherited = [merged].flat().filter(isObject).reverse().flatMap(Object.entries);
  return { ...Object.fromEntries(inherited), ...own };
}
