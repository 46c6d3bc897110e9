import type { Group } from "../command.ts";
import forget from "./bridge/forget.ts";
import link from "./bridge/link.ts";
import { disable, enable } from "./bridge/preference.ts";
import prepare from "./bridge/prepare.ts";
import run from "./bridge/run.ts";
import slug from "./bridge/slug.ts";
import status from "./bridge/status.ts";
import sync from "./bridge/sync.ts";
import unlink from "./bridge/unlink.ts";

const bridge: Group = {
  brief: "Share Cursor's MCP sign-ins between projects and worktrees",
  commands: { link, unlink, sync, status, slug, forget, prepare, run, enable, disable },
  examples: ["cursor-id bridge link", "cursor-id bridge status"],
};

export default bridge;
