import { type AuthFile, MAX_MASTER_BYTES, readAuthFile } from "../../cursor/auth_file.ts";
import { CursorIdError, reasonOf } from "../../system/errors.ts";
import { lstatIfExists } from "../../system/read.ts";
import { shellCommand } from "../../system/text.ts";
import type { BridgeHome } from "../home.ts";

/** Undefined if there is none. */
export function readMaster({ master: path }: BridgeHome): AuthFile | undefined {
  const info = lstatIfExists(path);
  if (!info) return undefined;
  if (!info.isFile) {
    throw new CursorIdError("failed", `${path} is not a regular file, so it will not be replaced`, {
      code: "master_not_regular",
      hint: `move it away: ${shellCommand("mv", path, `${path}.moved`)}`,
    });
  }
  try {
    return readAuthFile(path, { info, maxBytes: MAX_MASTER_BYTES });
  } catch (error) {
    // Unlike a torn master, an unreadable one may hold the only copy of a refresh.
    throw new CursorIdError("failed", `cannot read ${path}: ${reasonOf(error)}`, {
      code: "master_unreadable",
      hint: "cursor-id doctor shows how to get it back",
    });
  }
}
