import { KINDS } from "../../../targets/table.ts";
import type { Group } from "../../args/command.ts";
import { BRIEFS } from "../briefs.ts";

const kindCommands: Group["commands"] = {};
for (const [type, { trust: load, trustName = type }] of Object.entries(KINDS)) {
  if (!load) continue;
  kindCommands[trustName] = async () => {
    const [{ kindCommand }, kind] = await Promise.all([import("./kind_command.ts"), load()]);
    return { default: kindCommand(type, kind.default) };
  };
}

const trust: Group = {
  brief: BRIEFS.trust,
  commands: { ...kindCommands, check: () => import("./check.ts") },
  examples: [
    "cursor-id trust aws --account 123456789012 --team 123",
    "cursor-id trust vault --aud vault --team 123 --format terraform",
    "cursor-id trust aws --account 123456789012 --team 123 | cursor-id trust check",
  ],
};

export default trust;
