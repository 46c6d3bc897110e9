import { type CursorHome, findCursorHome } from "../cursor/home.ts";
import type { Env } from "../system/env.ts";

/** Cursor's folder, and the files that the bridge keeps in it. */
export interface BridgeHome extends CursorHome {
  master: string;
  ledger: string;
  lock: string;
  /** Lists the repositories whose new worktrees the watcher links. */
  followed: string;
  /** Says which process is the watcher. */
  watcher: string;
  watcherLog: string;
}

export function findBridgeHome(env: Env): BridgeHome {
  const home = findCursorHome(env);
  return {
    ...home,
    master: `${home.dir}/kandev-mcp-auth-unified.json`,
    ledger: `${home.dir}/kandev-mcp-auth-ledger.json`,
    lock: `${home.dir}/kandev-mcp-auth.lock`,
    followed: `${home.dir}/kandev-mcp-auth-repositories.json`,
    watcher: `${home.dir}/kandev-mcp-auth-watcher.json`,
    watcherLog: `${home.dir}/kandev-mcp-auth-watcher.log`,
  };
}
