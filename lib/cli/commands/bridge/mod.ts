import type { Group } from "../../args/command.ts";
import { BRIEFS } from "../briefs.ts";

const bridge: Group = {
  brief: BRIEFS.bridge,
  commands: {
    link: () => import("./link.ts"),
    unlink: () => import("./unlink.ts"),
    sync: () => import("./sync.ts"),
    watch: () => import("./watch.ts"),
    status: () => import("./status.ts"),
    slug: () => import("./slug.ts"),
    forget: () => import("./forget.ts"),
    prepare: () => import("./prepare.ts"),
    run: () => import("./run.ts"),
    enable: async () => ({ default: (await import("./preference.ts")).enable }),
    disable: async () => ({ default: (await import("./preference.ts")).disable }),
  },
  examples: ["cursor-id bridge link", "cursor-id bridge status"],
};

export default bridge;
