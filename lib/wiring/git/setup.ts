import { attempt } from "../../system/errors.ts";
import { absolutePath } from "../../system/paths.ts";
import { shellCommand } from "../../system/text.ts";
import { textAfterBlock, withBlock, withoutBlock } from "../setup/block.ts";
import { contentEditor } from "../setup/content_editor.ts";
import { conflict, type Editor, type Machine, ownFile, type Wiring } from "../setup/wiring.ts";
import { type GitTarget, parseGitPlace } from "./places.ts";

/** A credential helper for exactly the places that the targets list. */
export function wire(targets: GitTarget[], machine: Machine): Wiring {
  const places = targets.flatMap(({ git }) => git ?? []);
  if (places.length === 0) return { edits: [] };
  const path = globalGitConfig(machine);
  for (const section of withoutBlock(machine.read(path)).split(/^[ \t]*\[/m)) {
    const typed = /^credential[ \t]+"(.*?)"\]/i.exec(section)?.[1];
    const place = typed && attempt(() => parseGitPlace(typed));
    if (place && places.includes(place) && /^[ \t]*helper[ \t]*=/im.test(section)) {
      throw conflict(`git already has a credential helper for ${place}, in ${path}`);
    }
  }
  const helper = JSON.stringify(`!${shellCommand(...machine.helper("git"))}`);
  // git compares whole parts of a path, so a repository is listed with and without its ending.
  const urls = places.flatMap((place) =>
    new URL(place).pathname === "/" ? place : [place, `${place}.git`]
  );
  // The empty helper drops earlier ones, such as `store`, which would write our token to the disk.
  const lines = urls.flatMap((url) => [
    `[credential ${JSON.stringify(url)}]`,
    "\thelper =",
    `\thelper = ${helper}`,
    "\tuseHttpPath = true",
  ]);
  // A helper that is added later, or by a repository, would do the same. This variable comes last.
  const copy = ownFile(`${machine.folder}/gitconfig`, lines.join("\n"));
  const value = `'include.path=${copy.path.replaceAll("'", "'\\''")}'`;
  return {
    edits: [copy, { path, editor: "git", lines }],
    variables: [{ name: "GIT_CONFIG_PARAMETERS", value, list: { separator: " " } }],
    rivals: ["GH_TOKEN", "GITHUB_TOKEN"],
  };
}

/** A block that moves below any later helper, which git would also hand our token to. */
export const edit: Editor = contentEditor((current = "", { written, wanted = [] }) => {
  const isOvertaken = /^[ \t]*helper[ \t]*=/im.test(textAfterBlock(current));
  const text = isOvertaken ? withBlock(current, { written, wanted: [] }) : current;
  return withBlock(text, { written, wanted });
});

/** The file that `git config --global` would write. */
function globalGitConfig({ env, home }: Machine): string {
  const named = env("GIT_CONFIG_GLOBAL");
  if (named) return absolutePath(named);
  const usual = `${home}/.gitconfig`;
  const paths = [usual, `${env("XDG_CONFIG_HOME") ?? `${home}/.config`}/git/config`];
  return paths.find((path) => attempt(() => Deno.statSync(path))) ?? usual;
}
