// Which running processes may save a chained profile's keys in the AWS CLI's cache.
import { fromByteText, readByteText } from "../../system/byte_text.ts";
import { type Env, userHome } from "../../system/env.ts";
import { attempt } from "../../system/errors.ts";
import { basename } from "../../system/paths.ts";
import { lineage, type RunningProcess } from "../../system/processes.ts";
import { isFile } from "../../system/read.ts";
import { awsPaths, parseProfiles } from "./profiles.ts";

/**
 * The ids of the processes that need the cache to be in memory, now that `caller` has a target's
 * keys. A profile's own credential_process may have started the caller, and then the `aws` above
 * that saves its keys after the caller has ended.
 */
export function processesThatMaySave(env: Env, caller: number): number[] {
  const chained = chainedProfiles(env);
  if (chained.length === 0) return [];
  const [direct, ...above] = lineage(caller);
  const outer = above.filter(isAwsCli).map(({ pid }) => pid);
  const isPlainCall = direct && isAwsCli(direct) && !mayUse(chained, direct, env);
  return isPlainCall && outer.length === 0 ? [] : [caller, ...outer];
}

function chainedProfiles(env: Env): string[] {
  const read = (path: string) => attempt(() => readByteText(path)) ?? "";
  const { config, credentials } = awsPaths(env);
  return [...parseProfiles(read(config), read(credentials))]
    .filter(([, profile]) => profile.has("source_profile")).map(([name]) => fromByteText(name));
}

/** It is a binary, or a script or module that Python runs. */
function isAwsCli({ program, args }: RunningProcess): boolean {
  const names = /^python/i.test(basename(program)) ? args.slice(0, 3) : [program];
  return names.some((name) => /^aws(cli)?$/.test(basename(name)));
}

/** A flag can be shortened and an alias can add one, so any mention of a profile counts. */
function mayUse(profiles: string[], { args }: RunningProcess, env: Env): boolean {
  const mentions = [...args, env("AWS_PROFILE"), env("AWS_DEFAULT_PROFILE"), "default"].join(" ");
  return profiles.some((name) => mentions.includes(name) || /["'\\]/.test(name)) ||
    isFile(`${userHome(env)}/.aws/cli/alias`);
}
