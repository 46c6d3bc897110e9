import type { Deadline } from "../system/deadline.ts";
import type { Env } from "../system/env.ts";
import { acquireLock } from "../system/lock.ts";
import type { Config } from "./config.ts";
import type { BridgeHome } from "./home.ts";

/** What it takes to change a Cursor home. */
export interface HomeAccess {
  home: BridgeHome;
  deadline: Deadline;
  /** Decide and report, but change nothing, not even the lock file. */
  dryRun?: boolean;
}

/** What it takes to decide what is shared. */
export interface Bridge extends HomeAccess {
  env: Env;
  config: Config;
}

/** Runs one whole operation while no other runs. The lock cannot be taken twice. */
export async function locked<T>(bridge: HomeAccess, operation: () => T | Promise<T>): Promise<T> {
  const release = bridge.dryRun ? undefined : await acquireLock(bridge.home.lock, bridge.deadline);
  try {
    return await operation();
  } finally {
    release?.();
  }
}
