// The login service that runs the watcher, under whichever service manager answers.
import type { Bridge } from "../bridge/bridge.ts";
import { outputWithin } from "../system/child.ts";
import { SECOND } from "../system/duration.ts";
import { type Env, userHome } from "../system/env.ts";
import { attempt, CursorIdError } from "../system/errors.ts";
import { makeFolder } from "../system/owner.ts";
import { dirname } from "../system/paths.ts";
import { isFile, readFoundFile } from "../system/read.ts";
import { ownCommand } from "../system/self.ts";
import { MIB, shellCommand } from "../system/text.ts";
import { writeAtomic } from "../system/write.ts";
import {
  LABEL,
  launchdPlist,
  programInPlist,
  programInUnit,
  type ServiceJob,
  systemdUnit,
  UNIT,
} from "./service_files.ts";

const COMMAND_LIMIT_MS = 30 * SECOND;

export interface ServiceManager {
  name: "systemd" | "launchd";
  file: string;
  textOf(job: ServiceJob): string;
  programIn(text: string): string | undefined;
  /** Succeeds if the manager is running for this user. */
  ping: string[];
  /** Succeeds if the service will start at the next login. */
  isEnabled: string[];
  /** These start the service afresh, now and at each login. */
  start: string[][];
  /** This stops it for good, and fails if it was never started. */
  stop: string[];
  /** Has the manager forget a file that was removed. */
  reload?: string[];
}

function managers(env: Env): ServiceManager[] {
  const unit = `${userHome(env)}/.config/systemd/user/${UNIT}`;
  const systemctl = (...words: string[]) => ["systemctl", "--user", ...words];
  const plist = `${userHome(env)}/Library/LaunchAgents/${LABEL}.plist`;
  const domain = `gui/${Deno.uid()}`;
  return [{
    name: "systemd",
    file: unit,
    textOf: systemdUnit,
    programIn: programInUnit,
    ping: systemctl("show", "--property=Version"),
    isEnabled: systemctl("is-enabled", UNIT),
    // By its path, in case XDG_CONFIG_HOME has systemd look elsewhere.
    start: [systemctl("enable", unit), systemctl("daemon-reload"), systemctl("restart", UNIT)],
    stop: systemctl("disable", "--now", UNIT),
    reload: systemctl("daemon-reload"),
  }, {
    name: "launchd",
    file: plist,
    textOf: launchdPlist,
    programIn: programInPlist,
    ping: ["launchctl", "print", domain],
    isEnabled: ["launchctl", "print", `${domain}/${LABEL}`],
    start: [["launchctl", "enable", `${domain}/${LABEL}`], [
      "launchctl",
      "bootstrap",
      domain,
      plist,
    ]],
    stop: ["launchctl", "bootout", `${domain}/${LABEL}`],
  }];
}

export async function findServiceManager(env: Env): Promise<ServiceManager | undefined> {
  for (const manager of managers(env)) if (await succeeds(manager.ping)) return manager;
}

/** The managers for which there is a service file. It asks none of them. */
export function installedServices(env: Env): ServiceManager[] {
  return managers(env).filter(({ file }) => isFile(file));
}

function serviceText(manager: ServiceManager, { env, home }: Bridge): string {
  const dataDir = env("CURSOR_DATA_DIR") && home.dir;
  return manager.textOf({ command: [...ownCommand(), "bridge", "watch"], dataDir });
}

/** Whether it will start this cursor-id, at its present path, at the next login. */
export async function isServiceReady(manager: ServiceManager, bridge: Bridge): Promise<boolean> {
  const text = attempt(() => readFoundFile(manager.file, { maxBytes: MIB }));
  return text === serviceText(manager, bridge) && await succeeds(manager.isEnabled);
}

export async function startService(manager: ServiceManager, bridge: Bridge): Promise<void> {
  if (isFile(manager.file)) await succeeds(manager.stop);
  makeFolder(dirname(manager.file), 0o755);
  writeAtomic(manager.file, serviceText(manager, bridge), { mode: 0o644, durable: true });
  for (const command of manager.start) {
    if (await succeeds(command)) continue;
    throw new CursorIdError("failed", `${manager.name} did not start the watcher`, {
      hint: `to see why, run: ${shellCommand(...command)}`,
    });
  }
}

export async function removeService({ file, stop, reload }: ServiceManager): Promise<void> {
  await succeeds(stop);
  // systemd's link is still there if it could not be reached, as from an SSH session.
  const wants = `${dirname(file)}/default.target.wants`;
  attempt(() => Deno.removeSync(`${wants}/${UNIT}`));
  Deno.removeSync(file);
  if (reload) await succeeds(reload);
}

async function succeeds(command: string[]): Promise<boolean> {
  return await outputWithin(command, COMMAND_LIMIT_MS).catch(() => undefined) !== undefined;
}
