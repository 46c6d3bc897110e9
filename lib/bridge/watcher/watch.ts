import { backoffMs } from "../../system/backoff.ts";
import { outputOf } from "../../system/child.ts";
import { sleep, within } from "../../system/deadline.ts";
import { SECOND } from "../../system/duration.ts";
import type { Env } from "../../system/env.ts";
import { attempt, CursorIdError, reasonOf } from "../../system/errors.ts";
import { isFolder } from "../../system/read.ts";
import { ownCommand } from "../../system/self.ts";
import { configPath } from "../config.ts";
import type { BridgeHome } from "../home.ts";
import { Changes, watchListFor } from "./changes.ts";
import { claim, findWatcher, isOlder } from "./presence.ts";
import { ownFiles, playRound, type Round } from "./round.ts";

/** One save is several events. */
const SETTLE_MS = 10;
/** A removal may be part of deleting the whole home, which restoring the file would get in the way of. */
const SETTLE_AFTER_REMOVAL_MS = 100;
const LAST_RETRY_MS = 60 * SECOND;

export interface WatchOptions {
  env: Env;
  /** Resolves when the process is told to stop. */
  stop: Promise<unknown>;
  log(message: string): void;
}

/** Syncs at each change for as long as there is reason to, and then says why it has ended. */
export async function watch(home: BridgeHome, options: WatchOptions): Promise<string> {
  if (!home.exists) return `there is no Cursor home at ${home.dir}`;
  const running = await findWatcher(home);
  if (running && !isOlder(running)) return `process ${running.pid} is already watching ${home.dir}`;

  const { env, stop, log } = options;
  let [isDue, isStopping, settleMs] = [true, false, SETTLE_MS];
  let wake = () => {};
  const changes = new Changes((isRemoval) => {
    if (isRemoval && !isDue) settleMs = SETTLE_AFTER_REMOVAL_MS;
    isDue = true;
    wake();
  });
  stop.then(() => {
    isStopping = true;
    wake();
  });
  const presence = claim(home);
  let watchList = watchListFor(ownFiles(home, configPath(env)));
  let failures = 0;
  async function park(): Promise<void> {
    const { lines, failure } = await playRound(home, { env, parks: true });
    lines.forEach(log);
    if (failure) throw new CursorIdError("failed", failure);
  }

  log(`watching ${home.dir}`);
  try {
    while (true) {
      if (!isFolder(home.dir)) return `${home.dir} is gone`;
      if (!presence.isCurrent()) return "another watcher has taken over";
      if (isStopping) {
        await park();
        return "stopped; the next link, prepare, run or sync restores the linked projects";
      }
      [isDue, settleMs] = [false, SETTLE_MS];
      const round = roundInChild() ?? await playRound(home, { env });
      const { lines, failure, end } = round;
      lines.forEach(log);
      if (end) return end;
      if (failure) log(failure);
      watchList = round.watchList ?? watchList;
      // A full disk or a held lock comes right without any change to a watched file.
      failures = failure ? failures + 1 : 0;
      const mayHaveMissed = await changes.follow(watchList)
        .catch(async (error) => {
          await park();
          throw new CursorIdError("failed", `cannot watch ${home.dir}: ${reasonOf(error)}`, {
            hint: "on Linux, raise fs.inotify.max_user_watches or fs.inotify.max_user_instances",
          });
        });
      if (!isDue && !isStopping && (failure || !mayHaveMissed)) {
        const woken = new Promise<void>((resolve) => wake = resolve);
        await (failure ? within(backoffMs(failures, { longestMs: LAST_RETRY_MS }), woken) : woken);
      }
      // This is also when the events and signals that came during the sync are heard.
      await sleep(settleMs);
    }
  } finally {
    presence.release();
    await changes.close();
  }
}

/**
 * V8 never gives back the memory that a sync has needed, so a process of its own does the work.
 * Undefined if that gave no answer, as when cursor-id has been uninstalled.
 */
function roundInChild(): Round | undefined {
  return attempt(() => JSON.parse(outputOf([...ownCommand(), "bridge", "watch", "--once"])!));
}
