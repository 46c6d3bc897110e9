import type { Env } from "../system/env.ts";
import { usageError } from "../system/errors.ts";
import { isObject, type JsonObject } from "../system/json.ts";
import { parseJsonc } from "../system/jsonc.ts";
import { complaintOf, readFoundFile } from "../system/read.ts";
import { MIB } from "../system/text.ts";

const MAX_MCP_CONFIG_BYTES = MIB;
const VARIABLE = /\$\{(?:env:)?(\w+)(?::-([^{}]*))?\}/g;

/** The servers that one `mcp.json` declares. */
export interface McpConfig {
  file: string;
  /** Each server's URL as it is written. One that runs as a command has none. */
  urls: Map<string, string | undefined>;
  /** Why there is no telling what it declares. */
  problem?: string;
}

/** An `mcp.json`'s servers as written; undefined if there is none. Its error continues a sentence. */
export function readMcpServers(file: string): JsonObject | undefined {
  let text: string;
  try {
    text = readFoundFile(file, { maxBytes: MAX_MCP_CONFIG_BYTES });
  } catch (error) {
    const { code } = error as { code?: string };
    if (error instanceof Deno.errors.NotFound || code === "ENOTDIR") return undefined;
    throw error;
  }
  return parseMcpServers(text);
}

export function parseMcpServers(text: string): JsonObject {
  const config = parseJsonc(text);
  const servers = isObject(config) ? config.mcpServers ?? {} : undefined;
  if (!isObject(servers)) throw usageError("has no mcpServers object");
  return servers;
}

/** Expands `${env:NAME}`, `${NAME}` and `${NAME:-default}`. An unset one stays as it is. */
export function expandVariables(text: string, env: Env): string {
  return text.replace(
    VARIABLE,
    (reference, name: string, fallback?: string) => env(name) ?? fallback ?? reference,
  );
}

export function variablesIn(text: string): string[] {
  return [...text.matchAll(VARIABLE)].map(([, name = ""]) => name);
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
