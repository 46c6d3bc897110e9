// Starting and stopping the watcher from another process.
import { sleep } from "../../system/deadline.ts";
import { SECOND } from "../../system/duration.ts";
import { attempt, CursorIdError, reasonOf } from "../../system/errors.ts";
import type { Bridge } from "../bridge.ts";
import { findWatcher, isOlder, type Watcher } from "./presence.ts";

const START_LIMIT_MS = 10 * SECOND;
const POLL_MS = 5;

export function isWatchingOff({ env, config }: Pick<Bridge, "env" | "config">): boolean {
  return env("CURSOR_ID_WATCH")?.trim().toLowerCase() === "off" || !config.watch;
}

/**
 * Starts a detached watcher unless one answers that is not older, and returns its process id.
 * The caller holds the bridge's lock, so that commands that run at once start only one.
 */
export async function ensureWatcher(
  bridge: Bridge,
  warn: (message: string) => void,
): Promise<number | undefined> {
  const { home, deadline } = bridge;
  if (bridge.dryRun || isWatchingOff(bridge)) return undefined;
  const running = await findWatcher(home);
  if (running?.answer && !isOlder(running)) {
    if (running.answer.problem) warn(running.answer.problem);
    return undefined;
  }
  if (running && !running.answer) attempt(() => Deno.kill(running.pid, "SIGKILL"));
  const { startDetached } = await import("../../system/child.ts");
  const { ownCommand } = await import("../../system/self.ts");
  let reason = "it did not answer";
  try {
    // It must not keep the caller's folder in use.
    const options = { cwd: "/", env: { CURSOR_DATA_DIR: home.dir } };
    const child = startDetached([...ownCommand(), "bridge", "watch"], options);
    let hasFailed = false;
    child.status.then(({ success }) => hasFailed = !success);
    deadline.report("starting the watcher");
    for (const end = performance.now() + START_LIMIT_MS; !hasFailed && performance.now() < end;) {
      await sleep(POLL_MS);
      const started = await findWatcher(home);
      if (!started?.answer || started.socket === running?.socket) continue;
      if (started.answer.problem) warn(started.answer.problem);
      return started.pid;
    }
  } catch (error) {
    reason = reasonOf(error);
  }
  warn(`cannot start the watcher: ${reason}; to see why, run: cursor-id bridge watch`);
}

/** Stops the watcher as a shutdown would, and returns its process id if there was one. */
export async function stopWatcher(bridge: Bridge): Promise<number | undefined> {
  const watcher = await findWatcher(bridge.home);
  if (watcher) await endProcess(bridge, watcher);
  const { tidyAfterKill } = await import("./round.ts");
  await tidyAfterKill(bridge.home, bridge.env);
  return watcher?.pid;
}

async function endProcess({ home, deadline }: Bridge, watcher: Watcher): Promise<void> {
  const { pid, answer } = watcher;
  Deno.kill(pid, answer ? "SIGTERM" : "SIGKILL");
  deadline.report("stopping the watcher");
  while ((await findWatcher(home))?.pid === pid) {
    if (deadline.remainingMs === 0) {
      throw new CursorIdError("busy", `the watcher (process ${pid}) has not stopped yet`, {
        hint: `its log may say why: ${home.watcherLog}`,
      });
    }
    await sleep(POLL_MS);
  }
}
