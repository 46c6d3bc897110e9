import { sleep } from "../../system/deadline.ts";
import { SECOND } from "../../system/duration.ts";
import { reasonOf } from "../../system/errors.ts";
import type { Bridge } from "../bridge.ts";
import { findWatcher, isOlder } from "./presence.ts";

const START_LIMIT_MS = 10 * SECOND;
const START_POLL_MS = 5;

export function isWatchingOff({ env, config }: Pick<Bridge, "env" | "config">): boolean {
  return env("CURSOR_ID_WATCH")?.trim().toLowerCase() === "off" || !config.watch;
}

/**
 * Starts a detached watcher unless one is running that is not older, and returns its process id.
 * The caller holds the bridge's lock, so that commands that run at once start only one.
 */
export async function ensureWatcher(
  bridge: Bridge,
  warn: (message: string) => void,
): Promise<number | undefined> {
  const { home, deadline } = bridge;
  if (bridge.dryRun || isWatchingOff(bridge)) return undefined;
  const running = await findWatcher(home);
  if (running && !isOlder(running)) return undefined;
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
      await sleep(START_POLL_MS);
      const started = await findWatcher(home);
      if (started && started.socket !== running?.socket) return started.pid;
    }
  } catch (error) {
    reason = reasonOf(error);
  }
  warn(`cannot start the watcher: ${reason}; to see why, run: cursor-id bridge watch`);
}
