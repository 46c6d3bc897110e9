import type { Bridge } from "../bridge/bridge.ts";
import { forget } from "../bridge/sync.ts";
import { readTable } from "./table.ts";

export interface LinkSignOut {
  /** How many linked projects were signed out. */
  linked: number;
  /** Whether a project that is not linked still has a sign-in of its own. */
  hasOwnLeft: boolean;
}

/** Signs the linked projects out of a server, if they share a sign-in under that name at that URL. */
export async function signOutOfLinks(
  bridge: Bridge,
  { name, url }: { name: string; url: URL },
): Promise<LinkSignOut> {
  const { rows, bridgeFailure } = readTable(bridge);
  if (bridgeFailure) throw bridgeFailure;
  const same = rows.filter((row) => row.declared?.name === name && row.url?.href === url.href);
  const linked = new Set(
    same.flatMap(({ links }) => links.filter(({ signIn }) => signIn)).map((it) => it.workspace),
  );
  if (linked.size > 0) await forget(bridge, name, url.href);
  return { linked: linked.size, hasOwnLeft: same.some(({ ownSignIns }) => ownSignIns > 0) };
}
