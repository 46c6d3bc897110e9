// Two places where setup would succeed and do the wrong thing. --yes skips both checks.
import { findSocket, socketInstance } from "../../../identity/agent_socket.ts";
import { type Env, userHome } from "../../../system/env.ts";
import { attempt, usageError } from "../../../system/errors.ts";
import { isFile } from "../../../system/read.ts";
import { ownCommand } from "../../../system/self.ts";
import { shellCommand } from "../../../system/text.ts";
import { savedTargetsPath } from "../../../wiring/targets_file/saved.ts";
import type { Context } from "../../args/command.ts";

/** Under `| sudo bash`, HOME is root's, and the agent runs as the user who called sudo. */
export function refuseRootsHome(env: Env, sources: string[]): void {
  const user = env("SUDO_USER");
  if (Deno.uid() !== 0 || !user || user === "root") return;
  const home = userHome(env);
  if (attempt(() => Deno.statSync(home).uid)) return;
  const files = sources.flatMap((path) => ["--file", path]);
  const asUser = shellCommand("sudo", "-H", "-u", user, ...ownCommand(), "setup", ...files);
  throw usageError(
    `under sudo, setup would change root's home, ${home}, and not that of ${user}`,
    `if the agent runs as root, add --yes; otherwise run: ${asUser}`,
  );
}

export function hasSocket(env: Env): boolean {
  return socketInstance(findSocket(env)) !== undefined;
}

/** Asks before the first setup of what looks like someone's own machine. A script is not asked. */
export function isAgreed({ env, terminal }: Context): boolean {
  if (!terminal.canAsk || hasSocket(env) || isFile(savedTargetsPath(env))) return true;
  terminal.aside([
    "This machine has no agent socket, so it does not look like a cloud agent.",
    "After setup, your tools will fail for these targets until: cursor-id setup --undo",
  ]);
  return confirm("Set it up anyway?");
}
