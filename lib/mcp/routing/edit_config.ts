import { applyEdits, type Edit } from "jsonc-parser";
import { parseMcpServers, readMcpServers } from "../../cursor/mcp_config.ts";
import { usageError } from "../../system/errors.ts";
import { dropsComment } from "../../system/json_edits.ts";
import { childrenOf, keyOf, parseSyntax, property, valueOf } from "../../system/jsonc.ts";
import { reading } from "../../system/read.ts";
import { asText, changeFile } from "../../system/user_file.ts";
import type { EntrySyntax } from "./rewrite.ts";
import { type ConfigFile, type DeclaredServer, noSuchServer, serversIn } from "./servers.ts";

export interface ConfigEdit {
  /** The servers to change. With none, those that `isChosen` picks. */
  names: string[];
  isChosen?(server: DeclaredServer): boolean;
  rewrite(entry: EntrySyntax, server: DeclaredServer): Edit[];
  dryRun: boolean;
}

export interface EditedServer {
  server: DeclaredServer;
  isChanged: boolean;
}

/** Rewrites entries of one `mcp.json`: all of them, or none if any cannot be. */
export function editConfig(config: ConfigFile, edit: ConfigEdit): EditedServer[] {
  const { file } = config;
  if (!reading(file, () => readMcpServers(file))) {
    throw usageError(`${file} does not exist`, "add the server to Cursor first");
  }
  let result: EditedServer[] = [];
  const rewrite = asText((current) => {
    const servers = serversIn(reading(file, () => parseMcpServers(current)), config);
    const unknown = edit.names.find((name) => !servers.some((server) => server.name === name));
    if (unknown !== undefined) throw noSuchServer(unknown, [config], servers);
    const chosen = servers.filter((server) =>
      edit.names.length > 0 ? edit.names.includes(server.name) : edit.isChosen?.(server)
    );
    const { text, edited } = rewritten(current, { servers: chosen, rewrite: edit.rewrite });
    result = edited;
    return text;
  });
  changeFile(file, rewrite, { dryRun: edit.dryRun });
  return result;
}

export function rewritten(
  text: string,
  { servers, rewrite }: { servers: DeclaredServer[]; rewrite: ConfigEdit["rewrite"] },
): { text: string; edited: EditedServer[] } {
  const root = parseSyntax(text);
  const edits: Edit[] = [];
  const edited = servers.map((server) => {
    const entry = valueOf(property(valueOf(property(root, "mcpServers")), server.name));
    if (!entry) throw noSuchServer(server.name, [server], servers);
    if (new Set(childrenOf(entry).map(keyOf)).size < childrenOf(entry).length) {
      throw usageError(`${server.name} has a key twice`, "remove one of the two");
    }
    const own = rewrite({ text, entry }, server);
    if (own.some((edit) => dropsComment(text, edit))) {
      throw usageError(
        `a comment inside ${server.name}'s command, args or env would be lost`,
        "move it to a line above the key",
      );
    }
    edits.push(...own);
    return { server, isChanged: own.length > 0 };
  });
  return { text: applyEdits(text, edits), edited };
}
