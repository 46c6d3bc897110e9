// Linking whole repositories: the worktrees that they have now, and those that are added later.
import { repositoryOf, slugOf, type Workspace, workspaceAt } from "../cursor/workspace.ts";
import { worktreesOf } from "../cursor/worktrees.ts";
import { type Bridge, locked } from "./bridge.ts";
import { DEFAULT_PROFILE, findProfile } from "./config.ts";
import type { BridgeEvent } from "./events.ts";
import { readFollowed, writeFollowed } from "./store/followed.ts";
import type { Expansion, Ledger } from "./store/ledger.ts";
import { type CarriedOut, carryOut } from "./sync.ts";

/** Whether `bridge disable` has turned sharing off. */
export function isSharingOff({ config }: Bridge): boolean {
  return !findProfile(config, DEFAULT_PROFILE).cursor_mcp_auth_enabled;
}

/** Links these worktrees, adopting their files, and has the watcher link the repositories' next. */
export function follow(
  bridge: Bridge,
  { repositories, worktrees }: { repositories: string[]; worktrees: string[] },
): Promise<BridgeEvent[]> {
  return locked(bridge, async () => {
    const workspaces = worktrees.map(workspaceAt);
    const request = { kind: "link", workspaces, adopt: true, allowEmpty: true } as const;
    const { events } = await carryOut(bridge, request);
    const before = readFollowed(bridge.home);
    writeFollowed(bridge.home, {
      ...before,
      repositories: [...before.repositories, ...repositories],
    });
    return events;
  });
}

/** Keeps the watcher from linking again what the user unlinks. */
export async function stopFollowing(bridge: Bridge, target: Workspace | "all"): Promise<void> {
  const { home, dryRun } = bridge;
  if (dryRun || readFollowed(home).repositories.length === 0) return;
  await locked(bridge, () => {
    const { repositories, leftOut } = readFollowed(home);
    if (target === "all") writeFollowed(home, { repositories: [], leftOut: [] });
    else writeFollowed(home, { repositories, leftOut: [...leftOut, target.path] });
  });
}

/**
 * Links the followed repositories' new worktrees, after the sync `done`. The caller holds the lock.
 * `listings` are the folders in which the next one will show.
 */
export async function linkNewWorktrees(
  bridge: Bridge,
  done: CarriedOut,
): Promise<{ done: CarriedOut; listings: string[] }> {
  const followed = readFollowed(bridge.home);
  const linked = new Set(done.ledger.members.flatMap(({ workspaces }) => workspaces));
  const listings: string[] = [];
  // A config that cannot be read may be what turns sharing off.
  const mayLink = !bridge.config.isBroken && !isSharingOff(bridge);
  for (const repository of followed.repositories) {
    const worktrees = worktreesOf(repository);
    listings.push(...worktrees.listings);
    const workspaces = worktrees.paths
      .filter((path) => slugOf(path) && !linked.has(path) && !followed.leftOut.includes(path))
      .map(workspaceAt);
    if (!mayLink || workspaces.length === 0) continue;
    // With a profile, adopting does not bring back a sign-in that has been signed out.
    const request = { kind: "link", workspaces, adopt: true, profile: DEFAULT_PROFILE } as const;
    const next = await carryOut(bridge, {
      ...request,
      urls: expansionsIn(repository, done.ledger),
    });
    done = { ...next, events: [...done.events, ...next.events] };
  }
  return { done, listings };
}

/** A login service lacks the variables in a repository's URLs, so its other worktrees supply them. */
function expansionsIn(repository: string, { launches }: Ledger): Expansion[] {
  return launches.filter(({ workspace, urls }) => urls && repositoryOf(workspace) === repository)
    .flatMap(({ urls = [] }) => urls).reverse()
    .filter(({ declared }) => !declared.includes("${workspaceFolder"))
    .sort((a, b) => Number(!!a.needs) - Number(!!b.needs));
}
