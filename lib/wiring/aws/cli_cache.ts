// The AWS CLI saves the keys of a profile that is chained to a target, under a name that does not
// say whose they are, and no setting turns that off. But it runs the target's credential process
// before it reads or writes them. So that process first turns the CLI's folder into a link to
// memory, and clears it of any other agent's keys. `exec` does the same before its command starts.
import { socketInstance } from "../../identity/agent_socket.ts";
import { readByteText } from "../../system/byte_text.ts";
import { usableCacheDir } from "../../system/cache_dir.ts";
import { type Env, userHome } from "../../system/env.ts";
import { attempt } from "../../system/errors.ts";
import { makeFolder } from "../../system/owner.ts";
import { dirname } from "../../system/paths.ts";
import { lstatIfExists } from "../../system/read.ts";
import { shellCommand } from "../../system/text.ts";
import type { FileChange } from "../../system/user_file.ts";
import { publish, writeAtomic } from "../../system/write.ts";
import type { TargetRequest } from "../../targets/target.ts";
import { awsPaths } from "./profiles.ts";

const NAME = "cursor-id-aws-cli";
/** With no private folder, a chained profile fails and the others still work. */
const NOWHERE = "/dev/null";
const SEVERAL_AGENTS = "several";

export function cliCachePath(home: string): string {
  return `${home}/.aws/cli/cache`;
}

/** Does nothing where no profile is chained, since the CLI then saves no keys of ours. */
export function divertCliCache({ env, agent }: Pick<TargetRequest, "env" | "agent">): void {
  const path = attempt(() => cliCachePath(userHome(env)));
  if (!path || !(isDiverted(path) || hasChainedProfile(env))) return;
  // Shells differ in XDG_RUNTIME_DIR, and they should agree on where the link leads.
  const memory = usableCacheDir((name) => name === "XDG_RUNTIME_DIR" ? undefined : env(name)) ??
    usableCacheDir(env);
  const folder = `${memory ? Deno.realPathSync(memory) : NOWHERE}/${NAME}`;
  if (memory) clearOfOtherAgents(folder, socketInstance(agent.socket) ?? crypto.randomUUID());
  if (destinationOf(path) === folder) return;
  try {
    publish(path, (temporary) => {
      makeFolder(dirname(path));
      Deno.symlinkSync(folder, temporary);
      // Another call may get there first. If the folder stays, the link cannot take its place.
      if (!isDiverted(path)) attempt(() => putAside(path));
    });
  } catch (error) {
    // Where we cannot save a file, neither can the CLI.
    if (attempt(() => (Deno.removeSync(Deno.makeTempFileSync({ dir: path })), true))) throw error;
  }
}

function isDiverted(path: string): boolean {
  return destinationOf(path)?.endsWith(`/${NAME}`) ?? false;
}

/** What was at `path` before the link. */
function asideOf(path: string): string {
  return `${path}.before-cursor-id`;
}

/** The change that takes the link away and puts back what was there, if there is a link. */
export function planRestore(path: string): FileChange | undefined {
  const action = lstatIfExists(asideOf(path)) ? "update" : isDiverted(path) && "remove";
  if (!action) return undefined;
  const check = () => void writeAtomic(path, "", { onlyIf: () => false });
  return { path, action, check, apply: () => restore(path) };
}

function restore(path: string): void {
  attempt(() => Deno.removeSync(path, { recursive: true }));
  if (lstatIfExists(asideOf(path))) Deno.renameSync(asideOf(path), path);
  // Of two calls at once, one may have put the other's link aside.
  if (isDiverted(path)) Deno.removeSync(path);
}

/**
 * After a restart the link leads nowhere, which would break a profile that uses no target, or to a
 * folder that another user has made since. This line drops it until a target is next used.
 */
export function staleLinkRemoval(path: string): string {
  const link = shellCommand(path);
  return `[ ! -L ${link} ] || [ -O ${link} ] || ` +
    `case $(readlink ${link}) in */${NAME}) command rm -f ${link} ;; esac`;
}

function hasChainedProfile(env: Env): boolean {
  return Object.values(awsPaths(env))
    .some((path) => /source_profile/i.test(attempt(() => readByteText(path)) ?? ""));
}

function destinationOf(path: string): string | undefined {
  return attempt(() => Deno.readLinkSync(path));
}

/** A second folder is one that the CLI made while the link was gone. */
function putAside(path: string): void {
  if (lstatIfExists(asideOf(path))) Deno.removeSync(path, { recursive: true });
  else Deno.renameSync(path, asideOf(path));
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
