import type { BridgeHome } from "../bridge/home.ts";
import { approvedServers } from "../cursor/approvals.ts";
import { slugOf } from "../cursor/workspace.ts";
import { fromAnyFolder, loginCommand } from "../mcp/routing/login_command.ts";
import { isUsersOwn } from "../mcp/routing/servers.ts";
import { plural, shellCommand } from "../system/text.ts";
import type { ServerRow } from "./table.ts";

/** The command that signs in to a server that lacks a sign-in, by whichever way it is reached. */
export function signInCommand({ declared, via, links, need }: ServerRow): string | undefined {
  if (!declared) return undefined;
  if (via === "relay") return fromAnyFolder(declared, loginCommand(declared, {}));
  if (isUsersOwn(declared) && need !== "cursor-sign-in") return "cursor-id mcp setup";
  const folder = links.find(({ signIn }) => !signIn)?.workspace ?? declared.workspace;
  return `${shellCommand("cd", folder)} && ${shellCommand("agent", "mcp", "login", declared.name)}`;
}

/** What only the user can do. */
export function nextSteps(rows: ServerRow[], home: BridgeHome): string[] {
  const steps = new Set<string>();
  for (const row of rows) {
    const { declared, state, via, links } = row;
    if (!declared) continue;
    const { name } = declared;
    const unapproved = declared.isProject && via === "link"
      ? links.filter(({ workspace }) => !approvedServers(home, slugOf(workspace)).includes(name))
      : [];
    if (unapproved.length > 0) {
      const [only] = unapproved;
      const where = only && unapproved.length === 1
        ? only.workspace
        : `each of ${plural(unapproved.length, "worktree")}`;
      steps.add(
        `If you trust its entry, approve ${name} in ${where}: ${
          shellCommand("agent", "mcp", "enable", name)
        }`,
      );
    }
    const isUnsigned = via === "link" && links.every(({ signIn }) => !signIn);
    if (state === "signed-out" || state === "ended" || isUnsigned) {
      const condition = state === "unknown" ? ", if it asks for that" : "";
      steps.add(`Sign in to ${name} once${condition}: ${signInCommand(row)}`);
    }
  }
  return [...steps];
}
