import { attempt } from "../../system/errors.ts";
import { absolutePath } from "../../system/paths.ts";
import { shellCommand } from "../../system/text.ts";
import { withBlock, withoutOwnLines } from "../setup/block.ts";
import { contentEditor } from "../setup/content_editor.ts";
import {
  conflict,
  type EditedFile,
  type Editor,
  type Machine,
  ownFile,
  type Wiring,
} from "../setup/wiring.ts";
import { type GitTarget, parseGitPlace } from "./places.ts";
import { rewriteLines, rewrittenOrigin } from "./rewrites.ts";
import { hasSeenSshVariable, SSH_NOTE, transportOn } from "./transport.ts";

/** A config of our own, with a credential helper for the listed places and rules that lead to it. */
export function wire(targets: GitTarget[], machine: Machine): Wiring {
  const places = targets.flatMap(({ git }) => git ?? []);
  if (places.length === 0) return { edits: [] };
  const path = globalGitConfig(machine);
  for (const section of withoutOwnLines(machine.read(path)).split(/^[ \t]*\[/m)) {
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
  const helperLines = [...urls, ...new Set(places.map(rewrittenOrigin))].flatMap((url) => [
    `[credential ${JSON.stringify(url)}]`,
    "\thelper =",
    `\thelper = ${helper}`,
    "\tuseHttpPath = true",
  ]);
  const ownPath = `${machine.folder}/gitconfig`;
  const hasSshVariable = hasSeenSshVariable(machine, ownPath);
  const rules = rewriteLines(places, transportOn(machine.home, hasSshVariable));
  const notes = hasSshVariable ? [SSH_NOTE] : [];
  const config = ownFile(ownPath, [...notes, ...helperLines, ...rules].join("\n"));
  const lines = ["[include]", `\tpath = ${JSON.stringify(config.path)}`];
  // A helper that is added later, or by a repository, would get the token too. This variable is
  // read after every file, and it still holds if the global config is written anew.
  const value = `'include.path=${config.path.replaceAll("'", "'\\''")}'`;
  return {
    edits: [config, { path, editor: "git", lines }],
    variables: [{ name: "GIT_CONFIG_PARAMETERS", value, list: { separator: " " } }],
    rivals: ["GH_TOKEN", "GITHUB_TOKEN"],
  };
}

/** A block that moves below any later helper, which git would also hand our token to. */
export const edit: Editor = contentEditor((current, { written, wanted = [] }) => {
  const afterHook = current?.slice(current.search(/\/cursor-id\/setup\/|$/)) ?? "";
  const isOvertaken = /^[ \t]*helper[ \t]*=/im.test(afterHook);
  const text = current && isOvertaken ? withoutOwnLines(current, written) : current;
  return withBlock(text, { written, wanted });
});

export function editedFiles(machine: Machine): EditedFile[] {
  return [{ path: globalGitConfig(machine), editor: "git" }];
}

/** The file that `git config --global` would write. */
function globalGitConfig({ env, home }: Machine): string {
  const named = env("GIT_CONFIG_GLOBAL");
  if (named) return absolutePath(named);
  const usual = `${home}/.gitconfig`;
  const paths = [usual, `${env("XDG_CONFIG_HOME") ?? `${home}/.config`}/git/config`];
  return paths.find((path) => attempt(() => Deno.statSync(path))) ?? usual;
}
