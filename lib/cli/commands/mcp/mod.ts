import type { Group } from "../../args/command.ts";
import { BRIEFS } from "../briefs.ts";

const mcp: Group = {
  brief: BRIEFS.mcp,
  commands: {
    setup: () => import("./setup.ts"),
    list: () => import("./list.ts"),
    login: () => import("./login.ts"),
    logout: () => import("./logout.ts"),
    route: () => import("./route.ts"),
    unroute: () => import("./unroute.ts"),
    connect: () => import("./connect.ts"),
    renew: () => import("./renew.ts"),
  },
  examples: ["cursor-id mcp setup --dry-run", "cursor-id mcp list"],
};

export default mcp;
