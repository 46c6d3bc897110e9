// The three steps that every request takes: observe, decide, apply.
import { authFilePath } from "../cursor/home.ts";
import { sleep } from "../system/deadline.ts";
import { CursorIdError } from "../system/errors.ts";
import { recoverLeftoversOf } from "../system/file_version.ts";
import { leftoversOf } from "../system/leftovers.ts";
import { retry } from "../system/retry.ts";
import { type Applied, apply, pretend } from "./apply.ts";
import { type Bridge, locked } from "./bridge.ts";
import { decide, type SyncDecision, unknownServer } from "./decide/decide.ts";
import { needsFullLook } from "./decide/quick_look.ts";
import { type BridgeEvent, reportOf, type SyncReport } from "./events.ts";
import { observe } from "./observe/observe.ts";
import type { Look } from "./observe/projects.ts";
import type { BridgeRequest, SyncRequest } from "./request.ts";
import { MASTER } from "./store/ledger.ts";

/** Cursor 1.2.0 empties a file before it writes. Replacing it in between would lose that write. */
const TORN_WAITS_MS = [20, 40, 80, 160];

export interface CarriedOut extends Pick<Applied, "ledger" | "events"> {
  decision: SyncDecision;
}

/** Observes and decides. It changes nothing, and needs no lock. */
export function preview(
  bridge: Bridge,
  request: BridgeRequest,
  look: Look = "quick",
): SyncDecision {
  const decision = decide(observe(bridge, request, look), request);
  return needsFullLook(decision) ? decide(observe(bridge, request, "full"), request) : decision;
}

/**
 * Takes all three steps, and again if Cursor saves a file in between. The caller holds the lock.
 * `check` may throw to keep a decision from being applied.
 */
export function carryOut(
  bridge: Bridge,
  request: BridgeRequest,
  check?: (decision: SyncDecision) => void,
): Promise<CarriedOut> {
  const earlier: BridgeEvent[] = [];
  return retry(async () => {
    let decision = preview(bridge, request);
    if (!bridge.dryRun && recoverFromKill(decision)) decision = preview(bridge, request);
    for (const waitMs of TORN_WAITS_MS) {
      if (!hasTornFile(decision)) break;
      await sleep(waitMs);
      decision = preview(bridge, request);
    }
    check?.(decision);
    const { ledger, events, changed } = bridge.dryRun ? pretend(decision) : apply(decision);
    if (!changed) return { decision, ledger, events: [...earlier, ...decision.events, ...events] };
    // The ledger has these now, so the next decision will not find them again.
    earlier.push(...decision.events.filter(({ type }) => type === "change"), ...events);
    throw new CursorIdError("busy", `${changed} keeps changing`, {
      hint: "try again when Cursor is quieter",
      retry: {},
    });
  }, bridge.deadline);
}

export async function sync(
  bridge: Bridge,
  options: Omit<SyncRequest, "kind"> = {},
): Promise<SyncReport> {
  if (!bridge.home.exists) return reportOf([]);
  const { events } = await locked(bridge, () => carryOut(bridge, { kind: "sync", ...options }));
  return reportOf(events);
}

/** Signs every member out of a server. */
export async function forget(bridge: Bridge, server: string, url?: string): Promise<SyncReport> {
  if (!bridge.home.exists) throw unknownServer(server, []);
  const { events } = await locked(bridge, () => carryOut(bridge, { kind: "forget", server, url }));
  return reportOf(events);
}

/** Clears what a killed run left beside the files, and says whether there was anything. */
function recoverFromKill({ snapshot: { home, projects, ledger } }: SyncDecision): boolean {
  // A source whose file was moved aside is not among the projects.
  const holders = ledger.servers.flatMap(({ holdings }) => holdings.map(({ place }) => place));
  const present = new Set([MASTER, ...projects.map(({ slug }) => slug)]);
  const absent = [...new Set(holders)].filter((slug) => !present.has(slug));
  const paths = [home.master, home.ledger, ...projects.map(({ path }) => path)]
    .concat(absent.map((slug) => authFilePath(home, slug)))
    .filter((path) => leftoversOf(path).length > 0);
  paths.forEach(recoverLeftoversOf);
  return paths.length > 0;
}

function hasTornFile({ master, members }: SyncDecision): boolean {
  return [master, ...members].some(({ role, file }) => role !== "source" && file && !file.entries);
}
