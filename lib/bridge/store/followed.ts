// The repositories whose every worktree is to be linked, even one that is added later.
import * as v from "valibot";
import { attempt } from "../../system/errors.ts";
import { parseJsonObject } from "../../system/json.ts";
import { isFolder, readFoundFile } from "../../system/read.ts";
import { MIB } from "../../system/text.ts";
import { writeAtomic } from "../../system/write.ts";
import type { BridgeHome } from "../home.ts";

const format1 = v.object({
  version: v.literal(1),
  repositories: v.array(v.string()),
  leftOut: v.array(v.string()),
});

export interface Followed {
  repositories: string[];
  /** The worktrees that the user has unlinked. */
  leftOut: string[];
}

/** A damaged file follows nothing, which shares less rather than more. */
export function readFollowed(home: BridgeHome): Followed {
  const read = () => parseJsonObject(readFoundFile(home.followed, { maxBytes: 16 * MIB }));
  const { repositories = [], leftOut = [] } = attempt(() => v.parse(format1, read())) ?? {};
  return { repositories, leftOut };
}

/** The caller holds the bridge's lock. */
export function writeFollowed(home: BridgeHome, { repositories, leftOut }: Followed): void {
  const stored = {
    version: 1,
    repositories: [...new Set(repositories)],
    leftOut: [...new Set(leftOut)].filter(isFolder),
  };
  writeAtomic(home.followed, `${JSON.stringify(stored, null, 2)}\n`, { durable: true });
}
