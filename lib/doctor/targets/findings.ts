import { findingOf } from "../finding.ts";

export const finding = findingOf({
  "targets-invalid": "error",
  "target-failed": "error",
  "variable-failed": "error",
  "wiring-missing": "warning",
  "wiring-stale": "warning",
  "env-override": "warning",
  "git-override": "warning",
  "command-hidden": "warning",
  "command-absent": "info",
  "secrets-stored": "info",
});
