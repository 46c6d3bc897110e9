import { findWorkspace, workspaceAt } from "../../../cursor/workspace.ts";
import { existingDir, optionalDir } from "./flags.ts";
import { command } from "../../args/command.ts";
import { filled, jsonFlag, toggle } from "../../args/flags.ts";

export default command({
  brief: "Print the name of a project's folder in the Cursor home",
  flags: { raw: toggle("Slug the text as typed, without looking for a project"), json: jsonFlag },
  operands: optionalDir,
  examples: ["cursor-id bridge slug", "cursor-id bridge slug --raw 'C:\\Users\\me\\shop.v2'"],
  run({ terminal }, flags, [dir]) {
    const { path, slug } = flags.raw
      ? workspaceAt(filled(dir ?? Deno.cwd()))
      : findWorkspace(existingDir(dir));
    if (flags.json) terminal.json({ workspace: path, slug });
    else terminal.lines([slug]);
  },
});
