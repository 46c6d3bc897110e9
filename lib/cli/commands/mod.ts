import type { Group } from "../args/command.ts";
import { BRIEFS } from "./briefs.ts";
import issue from "./issue/mod.ts";

/** Every command. */
export const ROOT: Group = {
  brief: "Get, use and verify a Cursor agent's tokens, and sign in to MCP servers once",
  commands: {
    setup: () => import("./setup/mod.ts"),
    token: () => import("./token/mod.ts"),
    // Scripts call this one in loops, so it is in the first file that loads.
    issue: () => Promise.resolve({ default: issue }),
    meta: () => import("./meta/mod.ts"),
    exec: () => import("./exec/mod.ts"),
    aws: () => import("./aws/mod.ts"),
    verify: () => import("./verify/mod.ts"),
    inspect: () => import("./inspect/mod.ts"),
    serve: () => import("./serve/mod.ts"),
    trust: () => import("./trust/mod.ts"),
    bridge: () => import("./bridge/mod.ts"),
    mcp: () => import("./mcp/mod.ts"),
    doctor: () => import("./doctor/mod.ts"),
    emulate: () => import("./emulate/mod.ts"),
    helper: () => import("./helper/mod.ts"),
    completions: () => import("./completions/mod.ts"),
  },
  briefs: BRIEFS,
  aliases: new Map([["issue-token", "issue"]]),
  examples: [
    "cursor-id issue --aud sts.amazonaws.com",
    "cursor-id emulate -- cursor-id issue --aud demo",
    "cursor-id bridge link",
    "cursor-id doctor",
  ],
};
