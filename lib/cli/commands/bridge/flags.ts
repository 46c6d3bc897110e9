import type { Bridge, HomeAccess } from "../../../bridge/bridge.ts";
import { readConfig, readConfigIfValid } from "../../../bridge/config.ts";
import { findBridgeHome } from "../../../bridge/home.ts";
import type { RootChanges } from "../../../bridge/request.ts";
import { Deadline } from "../../../system/deadline.ts";
import { SECOND } from "../../../system/duration.ts";
import { usageError } from "../../../system/errors.ts";
import { isFolder } from "../../../system/read.ts";
import type { Context } from "../../args/command.ts";
import {
  filled,
  type FlagValues,
  jsonFlag,
  repeatable,
  text,
  timeoutFlag,
  toggle,
} from "../../args/flags.ts";

const DEFAULT_TIMEOUT_MS = 30 * SECOND;

export const dryRunFlag = toggle("Say what would happen, and change nothing");
export const profileFlag = text("NAME", "A profile in the config (default: default)");

/** For every command that changes the Cursor home. */
export const changeFlags = { "dry-run": dryRunFlag, json: jsonFlag, timeout: timeoutFlag("30s") };

export const rootFlags = {
  "exclude-root": repeatable(text("PATH", "From now on, share nothing from projects under here")),
  "include-root": repeatable(text("PATH", "Undo an earlier --exclude-root")),
};

export const optionalDir = { usage: "[DIR]", max: 1 };

interface AccessFlags {
  timeout?: number;
  "dry-run"?: boolean;
}

export function homeAccessOf({ env, terminal }: Context, flags: AccessFlags): HomeAccess {
  return {
    home: findBridgeHome(env),
    deadline: new Deadline(flags.timeout ?? DEFAULT_TIMEOUT_MS, terminal.progress(false)),
    dryRun: flags["dry-run"],
  };
}

export function bridgeOf(context: Context, flags: AccessFlags = {}): Bridge {
  return { ...homeAccessOf(context, flags), env: context.env, config: readConfig(context.env) };
}

/** For the commands that a typing error in the config must not stop. */
export function lenientBridgeOf(context: Context, flags: AccessFlags = {}): Bridge {
  const { env } = context;
  return { ...homeAccessOf(context, flags), env, config: readConfigIfValid(env) };
}

export function rootsOf(
  flags: FlagValues<typeof rootFlags>,
): RootChanges {
  return { excludeRoots: flags["exclude-root"], includeRoots: flags["include-root"] };
}

export function existingDir(operand = "."): string {
  if (isFolder(filled(operand))) return operand;
  throw usageError(`${operand} is not a folder`, "name a project's folder, or run this inside one");
}
