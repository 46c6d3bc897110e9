// The user's kubeconfig, of which we read the contexts' names and may set the current context.
import { isMap, isScalar, parseDocument, type YAMLMap } from "yaml";
import { attempt, usageError } from "../../system/errors.ts";
import { MIB } from "../../system/text.ts";
import { checkYamlLimits } from "../../system/yaml_limits.ts";
import type { Lines } from "../setup/wiring.ts";

/** Enough for some hundreds of clusters with their certificates. */
const LIMITS = { maxLength: 4 * MIB, maxTokens: 200_000 };

const KEY = "current-context";
const COMMENT = "# cursor-id setup";
const OUR_LINE = new RegExp(`^ *${KEY}: "([^"]*)" ${COMMENT}\r?\n`, "m");

export interface UserConfig {
  contexts: unknown[];
  currentContext?: string;
  /** Undefined if the file is empty. */
  root?: YAMLMap.Parsed;
}

export function parseUserConfig(text: string): UserConfig {
  checkYamlLimits(text, LIMITS);
  const config = attempt(() => {
    const document = parseDocument(text, { logLevel: "error", uniqueKeys: false });
    const content = document.toJS();
    const root = isMap(document.contents) ? document.contents as YAMLMap.Parsed : undefined;
    if (document.errors.length > 0 || (content !== null && !root)) return undefined;
    const contexts = (content?.contexts ?? []).map((context: { name: unknown }) => context.name);
    return { contexts, currentContext: String(content?.[KEY] ?? "") || undefined, root };
  });
  // The parser's own message quotes the file, which may hold a token.
  if (!config) throw usageError("is not a kubeconfig", "see why with: kubectl config view");
  return config;
}

/** The lines are the targets' names. The first becomes current, unless the user has chosen one. */
export function withCurrentContext(text: string, { written, wanted = [] }: Lines): string {
  const { currentContext: current, root } = parseUserConfig(text);
  const isOurs = current && (written.includes(current) || OUR_LINE.test(text));
  if (current ? !isOurs || wanted.includes(current) : wanted.length === 0) return text;
  if (OUR_LINE.test(text)) {
    return withCurrentContext(text.replace(OUR_LINE, ""), { written, wanted });
  }

  const name = JSON.stringify(wanted[0] ?? "");
  const splice = (from: number, to: number, part: string) =>
    text.slice(0, from) + part + text.slice(to);
  const pair = root?.items.find(({ key }) => isScalar(key) && key.value === KEY);
  if (pair) return splice(pair.key.range[1], (pair.value ?? pair.key).range[1], `: ${name}`);
  const line = `${KEY}: ${name} ${COMMENT}\n`;
  if (!root) return splice(...startOfEmpty(text), line);
  const start = root.range[0];
  if (root.flow) {
    return splice(start + 1, start + 1, `"${KEY}": ${name}${root.items[0] ? "," : ""}`);
  }
  const lineStart = text.lastIndexOf("\n", start) + 1;
  return splice(lineStart, lineStart, text.slice(lineStart, start) + line);
}

/** In a file with no content, our line goes first, though after a `---`. */
function startOfEmpty(text: string): [number, number] {
  const at = /^[^]*?^---.*\n/m.exec(text)?.[0].length ?? 0;
  return [at, at];
}
