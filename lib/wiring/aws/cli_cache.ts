// The AWS CLI saves the keys of a profile that is chained to a target, under a name that does not
// say whose they are, and no setting turns that off. But it runs the target's credential process
// before it reads or writes them. So that process turns the CLI's folder into a link to memory.
//
// After a restart the link would lead nowhere, and break profiles that never call us. So it lasts
// only as long as its callers: each has a file beside the link, and a shell that waits for its end.
import { socketInstance } from "../../identity/agent_socket.ts";
import { usableCacheDir } from "../../system/cache_dir.ts";
import { isRunning, outputOf, startDetached } from "../../system/child.ts";
import type { Deadline } from "../../system/deadline.ts";
import { type Env, userHome } from "../../system/env.ts";
import { attempt } from "../../system/errors.ts";
import { acquireLock } from "../../system/lock.ts";
import { makeFolder } from "../../system/owner.ts";
import { dirname } from "../../system/paths.ts";
import { entriesIn, isFolder, lstatIfExists } from "../../system/read.ts";
import { ownCommand } from "../../system/self.ts";
import { shellCommand } from "../../system/text.ts";
import type { FileChange } from "../../system/user_file.ts";
import { publish, writeAtomic } from "../../system/write.ts";
import type { TargetRequest } from "../../targets/target.ts";
import { processesThatMaySave } from "./cli_callers.ts";

const NAME = "cursor-id-aws-cli";
/** With no private folder, a chained profile fails and the others still work. */
const NOWHERE = `/dev/null/${NAME}`;
const SEVERAL_AGENTS = "several";
const CALLER_PREFIX = "cursor-id-caller-";
/** Takes a caller's id and file, then a command. It outlasts a shutdown's signal, which ends the caller. */
const AFTER_CALLER = 'trap "" HUP TERM; while test -e "$2" && kill -0 "$1"; do sleep 0.2; done; ' +
  'test -e "$2" && shift 2 && exec "$@"';

export function cliCachePath(home: string): string {
  return `${home}/.aws/cli/cache`;
}

/** For as long as a process runs that may save keys which stand on those that `caller` gets. */
export async function divertCliCache(
  { env, agent, deadline }: TargetRequest,
  caller: number,
): Promise<void> {
  const path = attempt(() => cliCachePath(userHome(env)));
  if (!path) return;
  const savers = processesThatMaySave(env, caller);
  if (savers.length === 0) return isDiverted(path) ? releaseCliCache(env, deadline) : undefined;
  const memory = memoryFolder(env);
  await exclusively(memory, deadline, () => {
    if (!isLive(path)) forgetCallers(path);
    if (memory) clearOfOtherAgents(memory, socketInstance(agent.socket) ?? crypto.randomUUID());
    try {
      makeFolder(dirname(path));
      for (const pid of savers) addCaller(path, pid);
      link(path, memory ?? NOWHERE);
    } catch (error) {
      // Where we cannot save a file, neither can the CLI.
      if (attempt(() => (Deno.removeSync(Deno.makeTempFileSync({ dir: path })), true))) throw error;
    }
  });
}

/** Puts the CLI's own folder back, unless a caller is still running. */
export async function releaseCliCache(env: Env, deadline: Deadline): Promise<void> {
  const path = cliCachePath(userHome(env));
  await exclusively(memoryFolder(env), deadline, () => {
    if (!isLive(path) || !callersOf(path).some(isRunning)) restore(path);
  });
}

/** For a caller that is about to end, and wants nothing left for later. */
export function leaveCliCache(env: Env, caller: number): void {
  const file = callerFile(cliCachePath(userHome(env)), caller);
  if (!lstatIfExists(file)) return;
  Deno.removeSync(file);
  // This must finish before it returns, and the lock can only be awaited, so a child takes it.
  outputOf(releaseCommand());
}

/** The change that clears up a link that nothing is waiting to remove, as 0.2.0 left it. */
export function planRestore(path: string): FileChange | undefined {
  const isInUse = () => isLive(path) && callersOf(path).length > 0;
  const action = lstatIfExists(asideOf(path)) ? "update" : isDiverted(path) && "remove";
  if (!action || isInUse()) return undefined;
  const check = () => void writeAtomic(path, "", { onlyIf: () => false });
  return { path, action, check, apply: () => isInUse() || restore(path) };
}

/**
 * If the power fails or the disk is captured while a caller runs, the link is left. It then leads
 * nowhere, or to a folder that another user has made since. This line for new shells drops it.
 */
export function staleLinkRemoval(path: string): string {
  const link = shellCommand(path);
  return `[ ! -L ${link} ] || [ -O ${link} ] || ` +
    `case $(readlink ${link}) in ${NOWHERE}) ;; */${NAME}) command rm -f ${link} ;; esac`;
}

function memoryFolder(env: Env): string | undefined {
  // Shells differ in XDG_RUNTIME_DIR, and they should agree on where the link leads.
  const cache = usableCacheDir((name) => name === "XDG_RUNTIME_DIR" ? undefined : env(name)) ??
    usableCacheDir(env);
  return cache && `${Deno.realPathSync(cache)}/${NAME}`;
}

/** The last caller's end must not take the link from one that is just starting. */
async function exclusively(
  memory: string | undefined,
  deadline: Deadline,
  work: () => void,
): Promise<void> {
  const release = memory ? await acquireLock(`${memory}.lock`, deadline) : undefined;
  try {
    work();
  } finally {
    release?.();
  }
}

function addCaller(path: string, pid: number): void {
  if (callersOf(path).includes(pid)) return;
  const file = callerFile(path, pid);
  writeAtomic(file, "");
  const waiter = ["/bin/sh", "-c", AFTER_CALLER, "sh", String(pid), file, ...releaseCommand()];
  startDetached(waiter, { cwd: "/" });
}

function releaseCommand(): string[] {
  return [...ownCommand(), "helper", "aws-cache"];
}

function callerFile(path: string, pid: number): string {
  return `${dirname(path)}/${CALLER_PREFIX}${pid}`;
}

function callersOf(path: string): number[] {
  return entriesIn(dirname(path))
    .filter(({ name }) => name.startsWith(CALLER_PREFIX))
    .map(({ name }) => Number(name.slice(CALLER_PREFIX.length)));
}

function forgetCallers(path: string): void {
  for (const pid of callersOf(path)) {
    attempt(() => Deno.removeSync(callerFile(path, pid)));
  }
}

function link(path: string, destination: string): void {
  if (destinationOf(path) === destination) return;
  publish(path, (temporary) => {
    Deno.symlinkSync(destination, temporary);
    if (isDiverted(path) || !lstatIfExists(path)) return;
    // A second folder is one that the CLI made after the link was deleted.
    if (lstatIfExists(asideOf(path))) Deno.removeSync(path, { recursive: true });
    else Deno.renameSync(path, asideOf(path));
  });
}

function restore(path: string): void {
  const hasAside = lstatIfExists(asideOf(path)) !== undefined;
  if (hasAside || isDiverted(path)) attempt(() => Deno.removeSync(path, { recursive: true }));
  if (hasAside) Deno.renameSync(asideOf(path), path);
  // Of two calls at once without a lock, one may have put the other's link aside.
  if (isDiverted(path)) Deno.removeSync(path);
  forgetCallers(path);
}

function isDiverted(path: string): boolean {
  return destinationOf(path)?.endsWith(`/${NAME}`) ?? false;
}

/** Whether the link was made since the last restart, so that its callers' ids mean something. */
function isLive(path: string): boolean {
  return isDiverted(path) && (isFolder(path) || destinationOf(path) === NOWHERE);
}

function destinationOf(path: string): string | undefined {
  return attempt(() => Deno.readLinkSync(path));
}

/** What was at `path` before the link. */
function asideOf(path: string): string {
  return `${path}.before-cursor-id`;
}

/** Agents that share a user can run at once, so from the second one on nothing is reused. */
function clearOfOtherAgents(folder: string, agent: string): void {
  Deno.mkdirSync(folder, { recursive: true, mode: 0o700 });
  const user = attempt(() => Deno.readTextFileSync(`${folder}.agent`));
  if (user === agent) return;
  if (user !== SEVERAL_AGENTS) writeAtomic(`${folder}.agent`, user ? SEVERAL_AGENTS : agent);
  for (const { name } of Deno.readDirSync(folder)) {
    if (name.endsWith(".json")) attempt(() => Deno.removeSync(`${folder}/${name}`));
  }
}
