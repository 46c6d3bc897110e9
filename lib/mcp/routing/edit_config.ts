import { applyEdits, type Edit } from "jsonc-parser";
import { readMcpServers } from "../../cursor/mcp_config.ts";
import { attempt, CursorIdError, usageError } from "../../system/errors.ts";
import { keyOf, parseSyntax, property, valueOf } from "../../system/jsonc.ts";
import { reading } from "../../system/read.ts";
import { writeAtomic } from "../../system/write.ts";
import { dropsComment } from "./json_edits.ts";
import type { EntrySyntax } from "./rewrite.ts";
import { type ConfigFile, type DeclaredServer, noSuchServer, serversIn } from "./servers.ts";

const BOM = "\uFEFF";

export interface ConfigEdit {
  /** The servers to change. With none, those that `isChosen` picks. */
  names: string[];
  isChosen(server: DeclaredServer): boolean;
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
  const original = reading(file, () => readMcpServers(file));
  if (!original) throw usageError(`${file} does not exist`, "add the server to Cursor first");
  const servers = serversIn(original.servers, config);
  const unknown = edit.names.find((name) => !servers.some((server) => server.name === name));
  if (unknown !== undefined) throw noSuchServer(unknown, [config], servers);

  const chosen = servers.filter((server) =>
    edit.names.length > 0 ? edit.names.includes(server.name) : edit.isChosen(server)
  );
  const { text, edited } = rewritten(original.text, { servers: chosen, rewrite: edit.rewrite });
  if (text !== original.text && !edit.dryRun) replace(file, { from: original.text, to: text });
  return edited;
}

export function rewritten(
  text: string,
  { servers, rewrite }: { servers: DeclaredServer[]; rewrite: ConfigEdit["rewrite"] },
): { text: string; edited: EditedServer[] } {
  const root = parseSyntax(text);
  const edits: Edit[] = [];
  const edited = servers.map((server) => {
    const entry = valueOf(property(valueOf(property(root!, "mcpServers"))!, server.name))!;
    if (new Set(entry.children!.map(keyOf)).size < entry.children!.length) {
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

function replace(file: string, { from, to }: { from: string; to: string }): void {
  // The file is often a link into a repository of dotfiles, and must stay one.
  const path = Deno.realPathSync(file);
  const bom = Deno.readTextFileSync(path).startsWith(BOM) ? BOM : "";
  const { mode, uid, gid } = Deno.statSync(path);
  const isWritten = writeAtomic(path, bom + to, {
    durable: true,
    onlyIf: () => Deno.readTextFileSync(path) === bom + from,
  });
  if (!isWritten) {
    throw new CursorIdError("busy", `another program changed ${file}`, { hint: "try again" });
  }
  // Only root can give a file away, and some file systems have neither owners nor modes.
  attempt(() => Deno.chownSync(path, uid, gid));
  attempt(() => Deno.chmodSync(path, mode! & 0o777));
}
