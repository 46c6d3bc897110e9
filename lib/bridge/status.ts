import type { Bridge } from "./bridge.ts";
import { shownEndpoint } from "./endpoint.ts";
import { isSameValue } from "../cursor/entry.ts";
import { MASTER } from "./merge/types.ts";
import { planSync } from "./plan.ts";
import { findWatcher } from "./watcher/presence.ts";
import { withheldIn } from "./withheld.ts";

export interface ServerStatus {
  name: string;
  /** Whether there are tokens to share. Only the provider knows if it still honours them. */
  signedIn: boolean;
  signedOut: boolean;
  origin: "source" | "link" | "adopted" | null;
  /** The slug of the project that it came from. */
  source: string | null;
  url: string | null;
  /** False until a sync has put this in the master. */
  synced: boolean;
}

export interface MemberStatus {
  workspace: string | null;
  path: string;
  /** The servers for which it has another sign-in than the shared one, and where that was made. */
  others: { server: string; madeIn: string | null }[];
  withheld: { server: string; reason: string }[];
}

export interface BridgeStatus {
  servers: ServerStatus[];
  links: MemberStatus[];
  excludedRoots: string[];
  watcher: { pid: number | null; version: string | null };
  /** The watcher was stopped, so members lack the sign-ins that may rotate until the next sync. */
  parked: boolean;
}

/** What is shared, or will be at the next sync, and with which projects. It changes nothing. */
export async function readStatus(bridge: Bridge): Promise<BridgeStatus> {
  const { pid = null, version = null } = await findWatcher(bridge.home) ?? {};
  const watcher = { pid, version };
  if (!bridge.home.exists) {
    return { servers: [], links: [], excludedRoots: [], watcher, parked: false };
  }
  const plan = planSync(bridge);
  const shared = plan.gifts.get(MASTER)!;
  const withheld = Map.groupBy(withheldIn(plan), ({ project }) => project);
  return {
    servers: plan.records.filter((it) => shared.has(it.name) || (it.signedOut && !it.neverShared))
      .map(({ name, signedOut = false, registration }) => {
        const { entry, signIn } = shared.get(name) ?? {};
        return {
          name,
          signedIn: !!signIn,
          signedOut,
          origin: signedOut ? null : signIn?.origin ?? "source",
          source: (signIn?.origin ? undefined : signIn?.madeIn ?? registration?.source) ?? null,
          url: signIn?.endpoint ? shownEndpoint(signIn.endpoint) : null,
          synced: isSameValue(entry, plan.master?.entries?.get(name)?.value),
        };
      }),
    links: plan.members.filter(({ isGone }) => !isGone).map((project) => ({
      workspace: project.folders[0] ?? null,
      path: project.path,
      others: [...plan.gifts.get(project.key)!]
        .filter(([server, { signIn }]) => signIn !== shared.get(server)?.signIn)
        .map(([server, { signIn }]) => ({ server, madeIn: signIn?.madeIn ?? null })),
      withheld: withheld.get(project)?.map(({ server, reason }) => ({ server, reason })) ?? [],
    })),
    excludedRoots: plan.ledger.excludedRoots,
    watcher,
    parked: plan.stored.ledger?.isParked ?? false,
  };
}
