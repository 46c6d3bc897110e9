import assert from "node:assert/strict";
import { readConfig } from "../../lib/bridge/config.ts";
import { findBridgeHome } from "../../lib/bridge/home.ts";
import { findWatcher } from "../../lib/bridge/watcher/presence.ts";
import { Deadline } from "../../lib/system/deadline.ts";
import { until } from "./harness.ts";

/** Lets the sandbox's commands start a watcher, and ends whichever is left when the test does. */
export function allowWatcher(box) {
  delete box.env.CURSOR_ID_WATCH;
  box.defer(async () => {
    const watcher = await findWatcher(findBridgeHome((name) => box.env[name]));
    if (watcher) await stopWatcher(watcher.pid);
  });
}

export async function watcherOf(box) {
  return (await box.json("bridge status")).watcher.pid;
}

/**
 * A process that has ended may linger as a zombie. But a zombie that still has other threads ("l")
 * has not closed its sockets yet.
 */
export async function isRunning(pid) {
  const { stdout } = await new Deno.Command("ps", { args: ["-o", "stat=", "-p", `${pid}`] })
    .output();
  return /^\s*([^\sZ]|Z\S*l)/.test(new TextDecoder().decode(stdout));
}

export function ended(pid) {
  return until(async () => !await isRunning(pid), `process ${pid} ended`);
}

export function stopWatcher(pid, signal = "SIGTERM") {
  Deno.kill(pid, signal);
  return ended(pid);
}

/** The sandbox's bridge, for tests that need more steps than processes could take quickly. */
export function bridgeIn(box) {
  const env = (name) => box.env[name];
  return {
    env,
    home: findBridgeHome(env),
    config: readConfig(env),
    deadline: new Deadline(600_000),
  };
}

/** Makes any change to a value, or to anything in it, throw. Bytes cannot be frozen. */
export function deeplyFrozen(value) {
  if (typeof value !== "object" || !value || Object.isFrozen(value) || ArrayBuffer.isView(value)) {
    return value;
  }
  if (value instanceof Map) {
    for (const name of ["set", "delete", "clear"]) {
      Object.defineProperty(value, name, { value: () => assert.fail(`${name} on a frozen map`) });
    }
    value.forEach(deeplyFrozen);
  }
  Object.values(Object.freeze(value)).forEach(deeplyFrozen);
  return value;
}
