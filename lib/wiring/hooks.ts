import { ownCommand } from "../system/self.ts";
import { shellCommand } from "../system/text.ts";
import type { Target } from "../targets/target.ts";

/** The command that a tool runs for the agent's own token. */
export function issueCommand({ aud, sub_claim }: Target, format: "gcp" | "kubectl"): string[] {
  const subClaim = sub_claim ? [`--sub-claim=${sub_claim}`] : [];
  return [...ownCommand(), "issue", "--format", format, `--aud=${aud}`, ...subClaim];
}

/** The command that a tool runs for a credential. It names its targets, whatever HOME is then. */
export function helperCommand(tool: string, targetsPath: string): string[] {
  return [...ownCommand(), "helper", tool, "--targets", targetsPath];
}

/** For a tool that takes a program and no arguments. */
export function scriptText(command: string[]): string {
  return `#!/bin/sh\nexec ${shellCommand(...command)} "$@"\n`;
}
