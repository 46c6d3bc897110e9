import { type Env, userHome } from "../system/env.ts";
import { canonicalPath } from "../system/paths.ts";
import { lstatIfExists, reading } from "../system/read.ts";

/** The folder in which Cursor keeps its data. */
export interface CursorHome {
  dir: string;
  exists: boolean;
  projects: string;
  /** The user's `mcp.json`. */
  globalServers: string;
}

export function findCursorHome(env: Env): CursorHome {
  const stated = env("CURSOR_DATA_DIR") ?? `${userHome(env)}/.cursor`;
  const dir = reading(stated, () => canonicalPath(stated));
  return {
    dir,
    exists: lstatIfExists(dir)?.isDirectory ?? false,
    projects: `${dir}/projects`,
    globalServers: userServersPath(env),
  };
}

/** Unlike the rest of Cursor's data, this file is not moved by `CURSOR_DATA_DIR`. */
export function userServersPath(env: Env): string {
  return `${userHome(env)}/.cursor/mcp.json`;
}

export function projectDir(home: CursorHome, slug: string): string {
  return `${home.projects}/${slug}`;
}

export function authFilePath(home: CursorHome, slug: string): string {
  return `${home.projects}/${slug}/mcp-auth.json`;
}
