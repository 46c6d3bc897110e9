import { MAX_SOURCE_BYTES, parseAuthFile, readAuthFile } from "../cursor/auth_file.ts";
import { formatJson } from "../cursor/exact_json.ts";
import { authFilePath, projectDir } from "../cursor/home.ts";
import { isStill, unlessSavedMeanwhile } from "../system/file_version.ts";
import { removeLeftovers } from "../system/leftovers.ts";
import { reading } from "../system/read.ts";
import { writeAtomic } from "../system/write.ts";
import type { BridgeHome } from "./home.ts";
import type { Merged } from "./merge/merge.ts";

/** Gives a source the refresh of a spent token. Returns false if the file has moved on. */
export function writeBack(
  home: BridgeHome,
  { slug, server, spent, signIn }: Merged["writeBacks"][number],
): boolean {
  const path = authFilePath(home, slug);
  const file = reading(
    path,
    () => readAuthFile(path, { info: Deno.lstatSync(path), maxBytes: MAX_SOURCE_BYTES }),
  );
  if (file.entries?.get(server)?.tokens !== spent) return false;
  removeLeftovers(projectDir(home, slug));
  // Parsed again, so that the other entries stay in the form that they have.
  const servers = new Map(parseAuthFile(file.bytes!)).set(server, signIn.entry!);
  const replace = () =>
    writeAtomic(path, formatJson(Object.fromEntries(servers)), {
      // A new time would move the file up the order in which first entries are picked.
      modifiedAt: file.info.mtime!,
      durable: true,
      onlyIf: () => isStill(path, file),
    });
  return unlessSavedMeanwhile(path, file, replace);
}
