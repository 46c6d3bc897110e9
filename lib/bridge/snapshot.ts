// What `observe` finds and `decide` goes by. It is plain data, and nothing changes it.
import type { AuthFile } from "../cursor/auth_file.ts";
import type { Entries } from "../cursor/entry.ts";
import type { McpConfig } from "../cursor/mcp_config.ts";
import type { Endpoint } from "./endpoint.ts";
import type { BridgeHome } from "./home.ts";
import type { Ledger, Member, ProjectRecord } from "./store/ledger.ts";

/** What is at the path of a project's auth file. */
export type Destination = "absent" | "linked" | "foreign-link" | "file" | "special";

/** Under one of the user's excluded roots, or one of Kandev's task folders. */
export type Exclusion = "user" | "task";

/** One project's folder in the Cursor home. */
export interface Project {
  slug: string;
  /** The folders that have this slug, and the repositories that they belong to. */
  folders: string[];
  repositories: string[];
  /** Identifies the first of the folders even after it has been moved. */
  folderId?: string;
  exclusion?: Exclusion;
  /** Set if it is a member. `isGone` says that its folder no longer exists. */
  member?: Member & { isGone: boolean };

  /** Its auth file's path, and what is there. */
  path: string;
  destination: Destination;
  info?: Deno.FileInfo;
  /** Absent if it is not a regular file, could not be read, or is of an excluded source. */
  file?: AuthFile;
  /** The entries that count. Without them, the project keeps what the ledger says it holds. */
  entries?: Entries;
  /** Why the file cannot be used just now. It continues a sentence. */
  problem?: string;
  /** Its size, times and inode, if the ledger may note the file as taken into account. */
  stamp?: string;
}

/** Where one workspace's servers are. */
export interface Declarations {
  /** Its own `mcp.json`. */
  own: McpConfig;
  /** The servers that have a URL there or else in the global file, with variables expanded. */
  endpoints: Map<string, Endpoint>;
}

export interface Snapshot {
  home: BridgeHome;
  /** The ledger, with the roots, the config and the launches of this request already in it. */
  ledger: Ledger;
  /** The ledger's file. It has no text if it is missing, or if there is a problem with it. */
  ledgerFile: { text?: string; problem?: string };
  master?: AuthFile;
  projects: Project[];
  /** Unchanged sources that nothing depends on, and that a quick look therefore did not read. */
  idle: ProjectRecord[];
  globalServers: McpConfig;
  /** By workspace, for the folders of every project. */
  declarations: Map<string, Declarations>;
  /** The real paths of the user's excluded roots, from the config and from flags. */
  excludedRoots: string[];
  nowMs: number;
  /** When the machine started. No agent is older. */
  bootedAtMs: number;
}

/** A file that could not be read at all may hold a refresh that has not been collected. */
export function isUnreadable({ problem, file }: Project): boolean {
  return !!problem && !file;
}
