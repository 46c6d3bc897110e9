import { lstatIfExists, reading } from "../../system/read.ts";
import { type ChangeOptions, planChange } from "../../system/user_file.ts";
import type { Editor, Lines } from "./wiring.ts";

const HOLDS_NOTHING = /^[\s{}]*$/;

/** An editor of a file's content, as byte text. A file that we made goes once it holds nothing. */
export function contentEditor(
  rewrite: (current: string | undefined, lines: Lines) => string | undefined,
  options?: ChangeOptions,
): Editor {
  return (path, lines) =>
    planChange(path, (current) => {
      if (current === undefined && !lines.wanted) return undefined;
      const content = reading(path, () => rewrite(current, lines));
      // A link in place of a file that we created is the user's, and so is what it leads to.
      const isOurs = lines.wasCreated && !lstatIfExists(path)?.isSymlink;
      return !lines.wanted && isOurs && HOLDS_NOTHING.test(content ?? "") ? undefined : content;
    }, options);
}
