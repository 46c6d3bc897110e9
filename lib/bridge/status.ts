import { isSameValue } from "../cursor/entry.ts";
import { formatTime } from "../system/clock.ts";
import type { Bridge } from "./bridge.ts";
import { shownEndpoint } from "./endpoint.ts";
import { preview } from "./sync.ts";
import { findWatcher } from "./watcher/presence.ts";

export interface ServerStatus {
  name: string;
  /** Whether there are tokens to share. Only the provider knows if it still honours them. */
  signedIn: boolean;
  signedOut: boolean;
  origin: "source" | "link" | "adopted" | null;
  /** The slug of the project that it came from. */
  source: string | null;
  /** That project's folder, if it is known. */
  folder: string | null;
  url: string | null;
  /** False until a sync has put this in the master. */
  synced: boolean;
}

export interface MemberStatus {
  workspace: string | null;
  path: string;
  /** The servers for which it has another sign-in than the shared one, and where that was made. */
  others: { server: string; madeIn: string | null; folder: string | null }[];
  withheld: { server: string; reason: string }[];
}

export interface WatcherStatus {
  pid: number | null;
  version: string | null;
  /** False for one that is running but stuck. */
  answers: boolean;
  lastSync: string | null;
  /** Why it is slower than usual to see a change. */
  problem: string | null;
  log: string;
}

export interface BridgeStatus {
  servers: ServerStatus[];
  links: MemberStatus[];
  excludedRoots: string[];
  watcher: WatcherStatus;
  /** The watcher was stopped, so members lack the sign-ins that may rotate until the next sync. */
  parked: boolean;
}

/** What is shared, or will be at the next sync, and with which projects. It changes nothing. */
export async function readStatus(bridge: Bridge): Promise<BridgeStatus> {
  const { pid = null, version = null, answer } = await findWatcher(bridge.home) ?? {};
  const watcher: WatcherStatus = {
    pid,
    version,
    answers: !!answer,
    lastSync: answer?.lastSyncMs ? formatTime(answer.lastSyncMs) : null,
    problem: answer?.problem ?? null,
    log: bridge.home.watcherLog,
  };
  if (!bridge.home.exists) {
    return { servers: [], links: [], excludedRoots: [], watcher, parked: false };
  }
  const decision = preview(bridge, { kind: "sync" });
  const { ledger } = decision.snapshot;
  const shared = decision.master.contents;
  const folders = new Map(
    [...ledger.projects, ...decision.snapshot.projects].map((it) => [it.slug, it.folders?.[0]]),
  );
  const folderOf = (slug: string | null = null) => folders.get(slug ?? "") ?? null;
  const withheld = Map.groupBy(decision.withheld, ({ member }) => member);
  return {
    servers: decision.records.filter((it) =>
      shared.has(it.name) || (it.signedOut && !it.neverShared)
    )
      .map(({ name, signedOut = false, registration }) => {
        const { entry, signIn } = shared.get(name) ?? {};
        const source = (signIn?.origin ? undefined : signIn?.madeIn ?? registration?.source) ??
          null;
        return {
          name,
          signedIn: !!signIn,
          signedOut,
          origin: signedOut ? null : signIn?.origin ?? "source",
          source,
          folder: folderOf(source),
          url: signIn?.endpoint ? shownEndpoint(signIn.endpoint) : null,
          synced: isSameValue(entry, decision.master.entries?.get(name)?.value),
        };
      }),
    links: decision.members.filter(({ gets }) => gets === "shared").map((project) => ({
      workspace: project.folders[0] ?? null,
      path: project.path,
      others: [...project.contents]
        .filter(([server, { signIn }]) => signIn !== shared.get(server)?.signIn)
        .map(([server, { signIn }]) => ({
          server,
          madeIn: signIn?.madeIn ?? null,
          folder: folderOf(signIn?.madeIn),
        })),
      withheld: withheld.get(project)?.map(({ server, reason }) => ({ server, reason })) ?? [],
    })),
    excludedRoots: ledger.excludedRoots,
    watcher,
    parked: ledger.isStopped ?? false,
  };
}
