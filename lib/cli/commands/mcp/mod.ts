import type { Group } from "../../args/command.ts";
import { BRIEFS } from "../briefs.ts";

const mcp: Group = {
  brief: BRIEFS.mcp,
  commands: {
    login: () => import("./login.ts"),
    route: () => import("./route.ts"),
    list: () => import("./list.ts"),
    logout: () => import("./logout.ts"),
    unroute: () => import("./unroute.ts"),
    connect: () => import("./connect.ts"),
  },
  examples: ["cursor-id mcp login linear", "cursor-id mcp route", "cursor-id mcp list"],
};

export default mcp;
