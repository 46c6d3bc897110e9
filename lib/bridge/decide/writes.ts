import { isPrivate } from "../system/read.ts";
import type { AuthFile } from "../cursor/auth_file.ts";
import { isSameValue } from "../cursor/entry.ts";
import type { McpConfig } from "../cursor/mcp_config.ts";
import type { Endpoints } from "./endpoints.ts";
import type { Merged } from "./merge/merge.ts";
import { type Gift, MASTER, type World } from "./merge/types.ts";
import type { Project } from "./observe.ts";
import { isWritable } from "./store/master.ts";

/** A change to a member's auth file. */
export interface Write {
  project: Project;
  to: "link" | "copy" | "nothing";
}

/** What must be done to the members' auth files. */
export function writesFor(
  members: Project[],
  { merged, endpoints, world }: { merged: Merged; endpoints: Endpoints; world: World },
): Write[] {
  const staying = members.filter(({ gets }) => gets === "shared");
  const dissenters = endpoints.dissenters(staying.flatMap(({ folders }) => folders));
  const hasPrivateServer = ({ urls }: McpConfig) =>
    [...urls].some(([server, url]) => url && world.isNeverShared(server));
  const isPrivateEverywhere = hasPrivateServer(endpoints.global);
  // What Cursor 1.2.0 saves through a link reaches every other link at once, and nothing says where
  // it was saved. So a member whose next sign-in might not be for all gets a file of its own.
  const keepsApart = ({ exclusion, folders }: Project) =>
    exclusion === "user" || isPrivateEverywhere ||
    folders.some((it) => dissenters.has(it) || hasPrivateServer(endpoints.ownConfig(it)));
  return members.flatMap((project) => writeFor(project, merged, keepsApart(project)) ?? []);
}

function writeFor(project: Project, { gifts }: Merged, keepsApart: boolean): Write | undefined {
  const { destination, file, gets } = project;
  const [own, shared] = [gifts.get(project.key)!, gifts.get(MASTER)!];
  // Only `link` replaces another's link, and a file that cannot be read may hold a refresh.
  const isForeign = destination === "foreign-link" && !project.isJoining;
  if (isForeign || destination === "special" || project.isUnreadable) return undefined;
  if (gets !== "shared" && own.size === 0) {
    return destination === "absent" ? undefined : { project, to: "nothing" };
  }
  const mayLink = gets === "shared" && !keepsApart && own.size === shared.size &&
    [...own].every(([name, { entry }]) => entry === shared.get(name)?.entry);
  if (mayLink) return destination === "linked" ? undefined : { project, to: "link" };
  return holds(file, own) ? undefined : { project, to: "copy" };
}

/** Whether Cursor would find just these entries in the file, and nobody else could. */
export function holds(file: AuthFile | undefined, gifts: Map<string, Gift>): boolean {
  return !!file && !file.problem && isPrivate(file.info) && isWritable(file.info) &&
    file.entries!.size === gifts.size &&
    [...gifts].every(([name, { entry }]) => isSameValue(entry, file.entries!.get(name)?.value));
}
