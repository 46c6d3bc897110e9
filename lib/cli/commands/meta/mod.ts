import { findSocket } from "../../../identity/agent_socket.ts";
import { readMetadata, readMetadataTree } from "../../../identity/metadata.ts";
import { CursorIdError } from "../../../system/errors.ts";
import { deadlineOf, socketFlags } from "../../args/agent_flags.ts";
import { command } from "../../args/command.ts";
import { filled, toggle } from "../../args/flags.ts";
import { BRIEFS } from "../briefs.ts";

export default command({
  brief: BRIEFS.meta,
  details: "Prints one value, or the keys under a prefix. Metadata is not signed: decide access " +
    "by a token's claims instead.",
  flags: { json: toggle("Print everything under KEY as JSON"), ...socketFlags },
  operands: { usage: "[KEY]", max: 1 },
  examples: ["cursor-id meta agent/id", "cursor-id meta workspace", "cursor-id meta --json"],
  async run(context, flags, [typed]) {
    const key = typed === undefined ? "" : filled(typed);
    const socket = findSocket(context.env, flags.socket);
    const options = { socket, deadline: deadlineOf(context, flags) };
    if (flags.json) context.terminal.json(await readMetadataTree(key, options) ?? absent(key));
    else context.terminal.lines(await readMetadata(key, options) ?? absent(key));
  },
});

function absent(key: string): never {
  throw new CursorIdError("failed", `this agent has no metadata${key && ` at ${key}`}`, {
    hint: "cursor-id meta --json shows what there is; self-hosted workers serve none",
  });
}
