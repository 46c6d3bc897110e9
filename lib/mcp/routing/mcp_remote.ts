// An entry that reaches a remote server through the mcp-remote package.
import type { JsonObject } from "../../system/json.ts";
import { basename } from "../../system/paths.ts";
import { textsOf } from "./route.ts";

const PACKAGE = /^mcp-remote(@[\w.^~-]+)?$/;
/** What may stand before the package's name. Anything else is a wrapper of the user's. */
const RUNNER = /^(npx|bunx|pnpx|pnpm dlx|yarn dlx)?( (-y|--yes|-q|--quiet))*$/;
/** The flags that make no difference to what the relay does. */
const HARMLESS_TOGGLES = ["--debug", "--silent", "--allow-http", "--enable-proxy"];
const HARMLESS_FLAGS = ["--transport", "--auth-timeout", "--host"];

export interface McpRemote {
  url: string;
  headers: Record<string, string>;
  /** The names of its settings that the relay would lose, and that so keep it from being routed. */
  obstacles: string[];
}

export function readMcpRemote({ command, args, env, envFile }: JsonObject): McpRemote | undefined {
  if (typeof command !== "string" || !Array.isArray(args)) return undefined;
  const words = [basename(command), ...args.map(String)];
  const start = words.findIndex((word) => PACKAGE.test(word));
  if (start < 0 || !RUNNER.test(words.slice(0, start).join(" "))) return undefined;

  const obstacles = new Set([...Object.keys(textsOf(env)), ...envFile ? ["envFile"] : []]);
  const headers: [string, string][] = [];
  let url: string | undefined;
  for (let i = start + 1; i < words.length; i++) {
    const word = words[i] ?? "";
    if (HARMLESS_FLAGS.includes(word)) i++;
    else if (word === "--header") {
      const [name = "", ...value] = (words[++i] ?? "").split(":");
      headers.push([name, value.join(":")]);
      obstacles.add(word);
    } else if (word.startsWith("-")) {
      if (!HARMLESS_TOGGLES.includes(word)) obstacles.add(word.replace(/=.*/s, ""));
    } else url ??= word;
  }
  if (!url) return undefined;
  return { url, headers: Object.fromEntries(headers), obstacles: [...obstacles] };
}
