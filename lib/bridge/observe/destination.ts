// A project's mcp-auth.json, as the place where a link goes.
import { authFilePath } from "../../cursor/home.ts";
import { attempt, CursorIdError, reasonOf } from "../../system/errors.ts";
import { basename, canonicalPath, dirname, resolveFrom } from "../../system/paths.ts";
import { lstatIfExists } from "../../system/read.ts";
import type { BridgeHome } from "../home.ts";
import type { Destination } from "../snapshot.ts";

/** `info` is what `lstat` said of `path`. */
export function destinationAt(
  home: BridgeHome,
  { path, info }: { path: string; info?: Deno.FileInfo },
): Destination {
  if (!info) return "absent";
  if (info.isSymlink) return leadsToMaster(home, path) ? "linked" : "foreign-link";
  return info.isFile ? "file" : "special";
}

export function inspectDestination(home: BridgeHome, slug: string): Destination {
  const path = authFilePath(home, slug);
  try {
    return destinationAt(home, { path, info: lstatIfExists(path) });
  } catch (error) {
    throw new CursorIdError("failed", `cannot inspect ${path}: ${reasonOf(error)}`, {
      hint: `make ${dirname(path)} a folder that this user can enter`,
    });
  }
}

/**
 * Whether a link's own target is the master's path, however it is spelled and whatever is there.
 */
function leadsToMaster(home: BridgeHome, link: string): boolean {
  const target = resolveFrom(dirname(link), Deno.readLinkSync(link));
  return target === home.master || (basename(target) === basename(home.master) &&
    attempt(() => canonicalPath(dirname(target))) === home.dir);
}
