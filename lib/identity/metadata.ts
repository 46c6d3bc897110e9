import type { Deadline } from "../system/deadline.ts";
import { usageError } from "../system/errors.ts";
import { retry } from "../system/retry.ts";
import { type AgentSocket, waitForSocket } from "./agent_socket.ts";
import { refusalOf } from "./refusal.ts";
import { badReply, socketRequest } from "./socket_request.ts";

/** A whole walk of Cursor's tree takes 23 requests. */
const MAX_WALK_REQUESTS = 200;

const PREFIXES = ["", "agent", "owner", "turn", "workspace"];
const LIST_KEYS = ["workspace/repo-urls"];

export type MetadataTree = string | string[] | { [name: string]: MetadataTree };

export interface MetadataOptions {
  socket: AgentSocket;
  deadline: Deadline;
}

/** One value or a prefix's listing, as lines; undefined if the key is absent. Never cached. */
export async function readMetadata(
  key: string,
  { socket, deadline }: MetadataOptions,
): Promise<string[] | undefined> {
  const names = namesIn(key);
  if (names.some((name) => name === "." || name === "..")) {
    throw usageError("a metadata key has no . or .. in it", "list the keys with: cursor-id meta");
  }
  const slash = names.length > 0 && isPrefix(key) ? "/" : "";
  const path = `/v1/meta-data/${names.map(encodeURIComponent).join("/")}${slash}`;
  await waitForSocket(socket, deadline);
  return await retry(async (limitMs) => {
    deadline.report(`asking ${socket.path} for ${path}`);
    const reply = await socketRequest(socket, { path, limitMs });
    if (reply.status === 404) return undefined;
    if (reply.status !== 200) throw refusalOf(reply);
    return reply.text.split(/\r?\n/).filter((line) => line !== "");
  }, deadline);
}

/** Everything at and under a key. Keys that vanish meanwhile, as `turn/` can, are left out. */
export function readMetadataTree(
  root: string,
  options: MetadataOptions,
): Promise<MetadataTree | undefined> {
  let requests = 0;
  async function walk(key: string): Promise<MetadataTree | undefined> {
    if (++requests > MAX_WALK_REQUESTS) throw badReply(`lists over ${MAX_WALK_REQUESTS} keys`);
    const lines = await readMetadata(key, options);
    const path = namesIn(key).join("/");
    if (!lines || LIST_KEYS.includes(path)) return lines;
    if (!isPrefix(key)) return lines.length > 1 ? lines : lines[0] ?? "";
    const children: [string, MetadataTree][] = [];
    for (const name of lines) {
      const child = await walk(`${path}/${name}`);
      if (child !== undefined) children.push([name.replace(/\/$/, ""), child]);
    }
    return Object.fromEntries(children);
  }
  return walk(root);
}

function namesIn(key: string): string[] {
  return key.trim().split("/").filter((name) => name !== "");
}

/** A listing looks like a value, so only the key can tell. People leave the slash off. */
function isPrefix(key: string): boolean {
  return key.endsWith("/") || PREFIXES.includes(namesIn(key).join("/"));
}
