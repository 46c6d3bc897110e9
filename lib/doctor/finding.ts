import type { DeclaredServer } from "../mcp/routing/servers.ts";

export type Level = "error" | "warning" | "info";

/** A repair that loses and widens nothing. */
export type Repair = { kind: "restrict" | "remove"; path: string } | { kind: "sync" | "watch" } | {
  kind: "route";
  server: DeclaredServer;
};

export interface Finding {
  id: string;
  level: Level;
  path: string;
  /** What it means for the user. */
  message: string;
  /** A shell command. */
  fix: string;
  /** What `--fix` does about it. */
  repair?: Repair;
}

/** The findings about one part, or why it was not looked at. */
export interface Section {
  title: string;
  findings: Finding[];
  skipped?: string;
}

/** Makes the findings of one part, whose ids and levels are all in this table. */
export function findingOf<Id extends string>(
  levels: Record<Id, Level>,
): (id: Id, details: Omit<Finding, "id" | "level">) => Finding {
  return (id, details) => ({ id, level: levels[id], ...details });
}
