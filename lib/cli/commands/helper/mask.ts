import { standardInput } from "../../../system/blocking.ts";
import { KIB } from "../../../system/text.ts";
import { send } from "../../../system/write.ts";
import { resumedMasker } from "../../../wiring/masking/successor.ts";
import { command } from "../../args/command.ts";

export default command({
  brief: "Copy input to output without these variables' values (exec leaves this behind a server)",
  flags: {},
  operands: { usage: "NAME...", min: 1 },
  examples: ["env | cursor-id helper mask HOME"],
  async run({ env, terminal }, _, names) {
    const masker = resumedMasker(names, env);
    const sink = terminal.rawStream("stdout");
    const buffer = new Uint8Array(64 * KIB);
    for (let size; (size = await standardInput.read(buffer)) !== null;) {
      await send(sink, masker.push(buffer.subarray(0, size)));
    }
    await send(sink, masker.push());
  },
});
