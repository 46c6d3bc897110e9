import { CursorIdError, reasonOf } from "../system/errors.ts";
import { lstatIfExists } from "../system/read.ts";
import type { CursorHome } from "./home.ts";

export function checkProjectsRoot({ projects }: CursorHome): void {
  const info = lstatIfExists(projects);
  if (!info || info.isDirectory) return;
  const found = info.isSymlink ? "a symbolic link" : "not a folder";
  throw new CursorIdError("failed", `${projects} is ${found}, so the bridge will not scan it`, {
    code: "projects_symlink",
    hint: "make it a real folder; to keep Cursor's data elsewhere, set CURSOR_DATA_DIR",
  });
}

/** The real folders directly under `projects`. */
export function listProjects({ projects }: CursorHome): string[] {
  try {
    return [...Deno.readDirSync(projects)].filter((it) => it.isDirectory).map((it) => it.name)
      .sort();
  } catch (error) {
    if (error instanceof Deno.errors.NotFound) return [];
    throw new CursorIdError("failed", `cannot list ${projects}: ${reasonOf(error)}`, {
      hint: "make it readable by this user",
    });
  }
}
