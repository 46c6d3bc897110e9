const LEVELS = {
  "config-invalid": "error",
  "projects-symlink": "error",
  "master-missing": "error",
  "master-invalid": "error",
  "master-not-regular": "error",
  "master-mode": "error",
  "master-stale": "warning",
  "ledger-invalid": "error",
  "temp-leftover": "warning",
  "endpoint-mismatch": "error",
  "link-dangling": "warning",
  "link-foreign": "warning",
  "link-replaced": "warning",
  "link-orphaned": "warning",
  "link-misnamed": "warning",
  "link-unchecked": "info",
  "slug-collision": "warning",
  "server-unapproved": "warning",
  "source-invalid": "warning",
  "source-mode": "warning",
  "source-spent": "warning",
  "source-unsigned": "warning",
  "source-conflict": "info",
  "socket-unreachable": "error",
  "mint-refused": "error",
  "token-invalid": "error",
  "clock-skew": "warning",
  "keys-unreachable": "warning",
  "cache-unusable": "warning",
  "env-override": "warning",
  "check-failed": "error",
} as const;

export type FindingId = keyof typeof LEVELS;
export type Level = (typeof LEVELS)[FindingId];

/** A repair that loses and widens nothing. */
export type Repair = FileRepair | { kind: "sync" };

export type FileRepair =
  | { kind: "restrict"; path: string }
  | { kind: "remove"; path: string }
  | { kind: "unlink"; slug: string };

export interface Finding {
  id: FindingId;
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

export function finding(id: FindingId, details: Omit<Finding, "id" | "level">): Finding {
  return { id, level: LEVELS[id], ...details };
}
