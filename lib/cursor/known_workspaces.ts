import { isFolder } from "../system/read.ts";
import { FolderSearch } from "./folder_search.ts";
import type { CursorHome } from "./home.ts";
import { listProjects } from "./projects.ts";
import { trustedPath } from "./workspace.ts";

/** The folders that Cursor has been run in, and that still exist. */
export function knownWorkspaces(home: CursorHome, userHome: string): string[] {
  const search = new FolderSearch(userHome);
  return listProjects(home).flatMap((slug) => {
    const noted = trustedPath(home, slug);
    if (noted) return isFolder(noted) ? [noted] : [];
    // Of several folders with one slug, Cursor may have been run in only one.
    const found = search.find(slug);
    return found.length === 1 ? found : [];
  });
}
