import type { Workspace } from "../cursor/workspace.ts";
import type { Expansion } from "./store/ledger.ts";

/** Roots to exclude from now on, and roots to stop excluding. */
export interface RootChanges {
  excludeRoots?: string[];
  includeRoots?: string[];
}

export interface SyncRequest extends RootChanges {
  kind: "sync";
  /** The workspace that Cursor has just left, and the profile that launched it there. */
  launch?: { workspace: string; profile?: string };
  /** If the watcher was stopped, leave the members without the tokens that it took away. */
  staysStopped?: boolean;
}

export interface LinkOptions extends RootChanges {
  /** Set when a profile is launching Cursor. */
  profile?: string;
  /** Merge a project's own file, back it up and link in its place. */
  adopt?: boolean;
  allowEmpty?: boolean;
  trustEndpoints?: boolean;
  /** The user's word that no agent there still has an earlier account. */
  restarted?: boolean;
}

/** Each workspace is linked or turned down by itself, and gets one `link` event. */
export interface LinkRequest extends LinkOptions {
  kind: "link";
  workspaces: Workspace[];
  /** What URLs with variables come to there, if this process lacks the user's variables. */
  urls?: Expansion[];
}

/** What is asked of the bridge. Each kind also does all that a sync does. */
export type BridgeRequest =
  | SyncRequest
  | LinkRequest
  | { kind: "unlink"; slugs: string[] | "all" }
  /** Sign every member out of a server. With `url`, a sign-in made at another URL stays. */
  | { kind: "forget"; server: string; url?: string }
  /** Nothing will be watching, so leave each refresh token that may rotate with one holder. */
  | { kind: "stop" };

export function isLeaving(request: BridgeRequest, slug: string): boolean {
  return request.kind === "unlink" && (request.slugs === "all" || request.slugs.includes(slug));
}
