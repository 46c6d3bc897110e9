import { usageError } from "../../system/errors.ts";
import { editStartupFile } from "../shell/startup_file.ts";
import { PROGRAMS } from "../table.ts";
import { withBlock } from "./block.ts";
import { contentEditor } from "./content_editor.ts";
import type { Editor, Lines } from "./wiring.ts";

/** The editors that any program may use. */
const COMMON: Record<string, Editor> = {
  own: contentEditor(wholeFile),
  script: contentEditor(wholeFile, { mode: 0o700 }),
  block: contentEditor((current, { written, wanted = [] }) =>
    withBlock(current, { written, wanted })
  ),
  shell: editStartupFile,
  /** A YAML file that only has to exist. Some readers refuse an empty one. */
  placeholder: contentEditor((current, { wanted }) => current || (wanted ? "{}\n" : current)),
};

export async function editorNamed(name: string): Promise<Editor> {
  const program = Object.values(PROGRAMS).find(({ editor }) => editor === name);
  const editor = COMMON[name] ?? (await program?.setup?.())?.edit;
  if (editor) return editor;
  throw usageError("the last setup was made by a later release", "upgrade cursor-id");
}

function wholeFile(_: string | undefined, { wanted }: Lines): string | undefined {
  return wanted && `${wanted.join("\n")}\n`;
}
