import { shellCommand } from "../system/text.ts";
import type { Finding } from "./finding.ts";

export const BY_SYNC = { fix: "cursor-id bridge sync", repair: { kind: "sync" } } as const;

export function restricting(path: string): Pick<Finding, "fix" | "repair"> {
  return { fix: shellCommand("chmod", "600", path), repair: { kind: "restrict", path } };
}

export function editCommand(path: string): string {
  return `\${EDITOR:-vi} ${shellCommand(path)}`;
}

export function moveAwayCommand(path: string): string {
  return shellCommand("mv", path, `${path}.moved`);
}
