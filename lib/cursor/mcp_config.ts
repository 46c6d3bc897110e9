import type { Env } from "../system/env.ts";
import { usageError } from "../system/errors.ts";
import { isObject, type JsonObject } from "../system/json.ts";
import { parseJsonc } from "../system/jsonc.ts";
import { callerChanges } from "../system/launch_env.ts";
import { basename } from "../system/paths.ts";
import { complaintOf, readFoundFile } from "../system/read.ts";
import { MIB } from "../system/text.ts";

const MAX_MCP_CONFIG_BYTES = MIB;
const VARIABLE = /\$\{(?:env:([\w.-]+)|(\w+|\/))(?::-([^{}]*))?\}/g;

/** The servers that one `mcp.json` declares. */
export interface McpConfig {
  file: string;
  /** Each server's URL as it is written. One that runs as a command has none. */
  urls: Map<string, string | undefined>;
  /** Why there is no telling what it declares. */
  problem?: string;
}

/** An `mcp.json`'s servers as written; undefined if there is none. Its error continues a sentence. */
export function readMcpServers(file: string, { isPlugin = false } = {}): JsonObject | undefined {
  let text: string;
  try {
    text = readFoundFile(file, { maxBytes: MAX_MCP_CONFIG_BYTES });
  } catch (error) {
    const { code } = error as { code?: string };
    if (error instanceof Deno.errors.NotFound || code === "ENOTDIR") return undefined;
    throw error;
  }
  return parseMcpServers(text, { isPlugin });
}

/** A plugin may also list its servers at the top of its file. */
export function parseMcpServers(text: string, { isPlugin = false } = {}): JsonObject {
  const config = parseJsonc(text);
  const servers = isObject(config) ? config.mcpServers ?? (isPlugin ? config : {}) : undefined;
  if (!isObject(servers)) throw usageError("has no mcpServers object");
  return servers;
}

/**
 * Expands `${env:NAME}`, `${NAME}`, `${NAME:-default}` and Cursor's own, such as `${userHome}`. One
 * that has no value stays as it is. `workspace` is the project's folder, where that is known.
 */
export function expandVariables(text: string, env: Env, workspace?: string): string {
  const own = cursorVariables(env, workspace);
  return text.replace(VARIABLE, (reference, named = "", bare = "", fallback?: string) => {
    const value = own.has(bare) ? own.get(bare) : variable(named || bare, env);
    return value ?? fallback ?? reference;
  });
}

/** The environment variables that a text refers to. */
export function variablesIn(text: string): string[] {
  const own = cursorVariables(() => undefined);
  return [...text.matchAll(VARIABLE)].flatMap(([, named, bare = ""]) =>
    named ?? (own.has(bare) ? [] : bare)
  );
}

/** The name of the first variable that is left in an expanded text. */
export function unsetVariableIn(expanded: string): string | undefined {
  const [[, named, bare] = []] = expanded.matchAll(VARIABLE);
  return named ?? bare;
}

function cursorVariables(env: Env, workspace?: string): Map<string, string | undefined> {
  return new Map([
    ["userHome", env("HOME")],
    ["workspaceFolder", workspace],
    ["workspaceFolderBasename", workspace && basename(workspace)],
    ["pathSeparator", "/"],
    ["/", "/"],
  ]);
}

/** The launcher's shell may drop a name such as `api-key`, so the launcher passes it on apart. */
function variable(name: string, env: Env): string | undefined {
  return env(name) ?? (/\W/.test(name) && callerChanges()[name] || undefined);
}

export function readMcpConfig(file: string): McpConfig {
  const urls: McpConfig["urls"] = new Map();
  try {
    for (const [name, server] of Object.entries(readMcpServers(file) ?? {})) {
      const { url, command } = isObject(server) ? server : {} as JsonObject;
      urls.set(name, typeof url === "string" ? url : command && !url ? undefined : "");
    }
    return { file, urls };
  } catch (error) {
    return { file, urls, problem: complaintOf(error) };
  }
}
