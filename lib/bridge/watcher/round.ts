// One of the watcher's syncs.
import { authFilePath } from "../../cursor/home.ts";
import { listProjects } from "../../cursor/projects.ts";
import { slugOf } from "../../cursor/workspace.ts";
import { checkoutOf } from "../../cursor/worktrees.ts";
import { Deadline } from "../../system/deadline.ts";
import { SECOND } from "../../system/duration.ts";
import { type Env, withOverrides } from "../../system/env.ts";
import { CursorIdError, reasonOf } from "../../system/errors.ts";
import { isFile, isFolder } from "../../system/read.ts";
import { type Bridge, locked } from "../bridge.ts";
import { readConfigIfValid } from "../config.ts";
import type { SyncDecision } from "../decide/decide.ts";
import { sourcesInUse } from "../decide/ledger_after.ts";
import { eventsOf, reportOf, syncLines } from "../events.ts";
import { linkNewWorktrees } from "../follow.ts";
import type { BridgeHome } from "../home.ts";
import type { BridgeRequest } from "../request.ts";
import { readFollowed } from "../store/followed.ts";
import { readLedger } from "../store/ledger_file.ts";
import { type CarriedOut, carryOut } from "../sync.ts";
import { appendToLog } from "./log.ts";
import { clearRecord, findWatcher, recordedWatcher } from "./presence.ts";

const LOCK_LIMIT_MS = 30 * SECOND;
export const HOW_TO_RESTORE = "the next link, prepare, run or sync restores the linked projects";
const NO_MEMBERS = "no project is linked";

export interface Round {
  /** What it did. */
  lines: string[];
  /** The files to follow from now on. */
  files?: string[];
  /** The folders in which a new worktree would show. */
  listings?: string[];
  /** Why it failed, if another try may do better. */
  failure?: string;
  /** Why there is no use in watching any longer. */
  end?: string;
  /** Whether that is because the ledger is missing or damaged. */
  isLedgerLost?: boolean;
}

/** Does for a watcher that was killed what it would have done on being stopped. */
export async function tidyAfterKill(home: BridgeHome, env: Env): Promise<void> {
  // A watcher that ends in good order removes its record.
  if (!isFile(home.watcher)) return;
  const { lines, failure } = await playRound(home, env, "tidy");
  appendToLog(home.watcherLog, failure ? [failure] : lines);
  if (failure) throw new CursorIdError("failed", failure);
}

export async function playRound(
  home: BridgeHome,
  env: Env,
  task: "sync" | "stop" | "tidy",
): Promise<Round> {
  const deadline = new Deadline(LOCK_LIMIT_MS);
  try {
    return await locked({ home, deadline }, async () => {
      const [hasRecord, record] = [isFile(home.watcher), recordedWatcher(home)];
      if (task === "tidy" && (!hasRecord || (await findWatcher(home))?.answer)) {
        return { lines: [] };
      }
      // A login service may lack the variable that leads the user's own commands to their config.
      const path = readLedger(home).ledger?.lastConfig.path;
      const config = readConfigIfValid(path ? withOverrides(env, { CURSOR_ID_CONFIG: path }) : env);
      const bridge: Bridge = { home, env, deadline, config };
      // The sync of a watcher that has been killed may get the lock only after the tidy.
      const request: BridgeRequest = task === "sync"
        ? { kind: "sync", staysStopped: !hasRecord }
        : { kind: "stop" };
      const synced = await carryOut(bridge, request, requireLedger);
      const { done, listings } = synced.decision.isStopped
        ? { done: synced, listings: [] }
        : await linkNewWorktrees(bridge, synced);
      const report = reportOf(done.events);
      const lines = syncLines(report)
        .concat(report.withheld.map((it) => `withheld from ${it.workspace}: ${it.reason}`))
        .concat(eventsOf(done.events, "link").map((it) => `${it.workspace}: ${it.message}`));
      if (task === "tidy") lines.push(`was killed; ${HOW_TO_RESTORE}`);
      // A bare repository may have no worktree for a while.
      const hasMembers = done.ledger.members.length > 0 ||
        readFollowed(home).repositories.some(isFolder);
      // A service manager may have started the next watcher, which takes no lock to write its record.
      const isReplaced = recordedWatcher(home)?.socket !== record?.socket;
      // Under the lock, so that the next link does not count on a watcher that is ending.
      if ((task !== "sync" || !hasMembers) && !isReplaced) clearRecord(home);
      return hasMembers
        ? { lines, files: filesToFollow(bridge, done), listings }
        : { lines, end: NO_MEMBERS };
    });
  } catch (error) {
    const code = error instanceof CursorIdError ? error.code : undefined;
    if (code === "ledger_lost") return { lines: [], end: reasonOf(error), isLedgerLost: true };
    return { lines: [], [code === "ledger_too_new" ? "end" : "failure"]: reasonOf(error) };
  }
}

/** What is followed whichever projects are linked. */
export function ownFiles(home: BridgeHome, config: string): string[] {
  return [home.master, home.ledger, home.followed, home.watcher, home.globalServers, config];
}

/** Starting a new ledger forgets what is excluded, so a person has to ask for that. */
function requireLedger({ snapshot: { home, ledgerFile }, members }: SyncDecision): void {
  if (ledgerFile.text) return;
  const message = ledgerFile.problem || members.length > 0
    ? `${home.ledger} is missing or damaged; see: cursor-id doctor`
    : NO_MEMBERS;
  throw new CursorIdError("failed", message, { code: "ledger_lost" });
}

function filesToFollow({ home, config }: Bridge, { decision, ledger }: CarriedOut): string[] {
  const workspaces = ledger.members.flatMap(({ workspaces }) => workspaces);
  const checkouts = ledger.members.flatMap(({ repositories = [] }) => repositories)
    .map(checkoutOf);
  // The first sign-in of all may be made in any project, even in one that Cursor has yet to open.
  const awaitsFirstSignIn = ledger.servers.every((it) => it.shared === undefined || it.signedOut);
  const slugs = new Set([
    ...ledger.members.map(({ slug }) => slug),
    ...checkouts.map(slugOf),
    ...sourcesInUse(decision, ledger.servers),
    ...awaitsFirstSignIn ? listProjects(home) : [],
  ]);
  return [
    ...ownFiles(home, ledger.lastConfig.path ?? config.path),
    ...awaitsFirstSignIn ? [home.projects] : [],
    ...[...slugs].map((slug) => authFilePath(home, slug)),
    ...workspaces.flatMap((workspace) => [workspace, `${workspace}/.cursor/mcp.json`]),
  ];
}
