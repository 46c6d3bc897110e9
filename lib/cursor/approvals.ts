import { attempt } from "../system/errors.ts";
import { readFoundFile } from "../system/read.ts";
import { MIB } from "../system/text.ts";
import { type CursorHome, projectDir } from "./home.ts";

/** The project's own servers that the user has approved there, with `agent mcp enable`. */
export function approvedServers(home: CursorHome, slug: string): string[] {
  const path = `${projectDir(home, slug)}/mcp-approvals.json`;
  return attempt(() => {
    const approvals: string[] = JSON.parse(readFoundFile(path, { maxBytes: MIB }));
    return approvals.map((approval) => approval.replace(/-[0-9a-f]{16}$/, ""));
  }) ?? [];
}
