import { findingOf } from "../finding.ts";

export const finding = findingOf({
  "mcp-signed-out": "warning",
  "mcp-command-missing": "error",
  "mcp-service-stale": "warning",
  "mcp-env-file": "warning",
  "mcp-store-mode": "error",
  "mcp-store-invalid": "error",
  "mcp-config-invalid": "warning",
});
