import { readByteText, toByteText } from "../../system/byte_text.ts";
import { outputOf } from "../../system/child.ts";
import { attempt } from "../../system/errors.ts";
import { canonicalPath } from "../../system/paths.ts";
import { isFile } from "../../system/read.ts";
import { shellCommand } from "../../system/text.ts";
import { withBlock } from "../setup/block.ts";
import { contentEditor } from "../setup/content_editor.ts";
import type { EditedFile, Editor, Machine } from "../setup/wiring.ts";

const MAY_RETURN = /^(?![ \t]*#).*\breturn\b/m;
const IS_NESTED = "_cursor_id_nested";
/** Our first line, as it is now or as 0.2.0 wrote it. */
const FIRST_LINE = new RegExp(
  String
    .raw`^(if test -z "\$\{${IS_NESTED}-|case \$- in \*i\*\) ;; \*\) if test -r .*/cursor-id/).*\r?\n`,
  "gm",
);

/** The files that between them reach every new sh, bash and zsh. */
export function startupFiles(machine: Machine): EditedFile[] {
  const { home } = machine;
  // bash reads .profile at login only where neither of these exists.
  const bashLogin = [`${home}/.bash_profile`, `${home}/.bash_login`].filter(isFile).slice(0, 1);
  return [`${home}/.profile`, ...bashLogin, `${home}/.bashrc`, ...zshFiles(machine)]
    .map((path) => ({ path, editor: "shell" }));
}

/** zsh reads one .zshenv: ZDOTDIR's if that is set by then, and otherwise the home's. */
function zshFiles({ env, home }: Machine): string[] {
  const usual = `${home}/.zshenv`;
  if (/^[^#\n]*\bZDOTDIR=/m.test(attempt(() => readByteText(usual)) ?? "")) return [usual];
  // The system's own zshenv may set it. With -f, zsh reads only that file.
  const folder = env("ZDOTDIR") ??
    attempt(() => outputOf(["zsh", "-fc", 'print -r -- "$ZDOTDIR"']))?.trimEnd().split("\n").at(-1);
  return folder?.startsWith("/") ? [...new Set([usual, `${folder}/.zshenv`])] : [usual];
}

/**
 * A block at the end, so that the user's own values come first. A file that may return before its
 * end also gets a first line, which runs the rest of the file and then our lines, however it ended.
 */
export const editStartupFile: Editor = (path, lines) =>
  contentEditor((current, { written, wanted = [] }) => {
    const theirs = current?.replace(FIRST_LINE, "");
    const first = wanted.length > 0 && MAY_RETURN.test(theirs ?? "") ? firstLine(path, wanted) : "";
    return first + withBlock(theirs, { written, wanted });
  })(path, lines);

function firstLine(path: string, wanted: string[]): string {
  // Several start-up files may be links to one, which can have only one first line.
  const file = toByteText(shellCommand(canonicalPath(path)));
  return `if test -z "\${${IS_NESTED}-}" && test -r ${file}; then ${IS_NESTED}=1; . ${file}; ` +
    `unset ${IS_NESTED}; ${wanted.join("; ")}; return; fi # cursor-id setup\n`;
}
