import { withBlock } from "../setup/block.ts";
import { contentEditor } from "../setup/content_editor.ts";
import type { Editor } from "../setup/wiring.ts";

/** How a start-up file stops early for a shell that is not interactive. */
const EARLY_RETURN = /^[^#\n]{0,80}\$\{?(-|PS1)[^]{0,80}?\breturn\b/m;
const FIRST_LINE_END = " ;; esac # cursor-id setup";

/** A block at the end, after the user's values, and a first line for a shell that stops short. */
export const editStartupFile: Editor = contentEditor((current = "", { written, wanted = [] }) => {
  const theirs = current.split("\n").filter((line) => !line.includes(FIRST_LINE_END)).join("\n");
  const first = wanted.length > 0 && EARLY_RETURN.test(theirs)
    ? `case $- in *i*) ;; *) ${wanted.join("; ")}${FIRST_LINE_END}\n`
    : "";
  return first + withBlock(theirs, { written, wanted });
});
