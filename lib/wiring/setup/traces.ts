// What an earlier setup has left, found by looking, for when the record of it is lost.
import { attempt } from "../../system/errors.ts";
import { dirname } from "../../system/paths.ts";
import { entriesIn } from "../../system/read.ts";
import type { Target } from "../../targets/target.ts";
import { startupFiles } from "../shell/startup_file.ts";
import { PROGRAMS } from "../table.ts";
import { editorNamed } from "./editors.ts";
import { recordPath, type SetupRecord } from "./record.ts";
import type { EditedFile, Machine, SetupEdit } from "./wiring.ts";

/** We add to these only if they exist, and an empty one still hides ~/.profile from bash. */
const NEVER_CREATED = /\/\.bash_(profile|login)$/;

/** `targets` are those that the setup most likely had. */
export async function findTraces(machine: Machine, targets: Target[]): Promise<SetupRecord> {
  const candidates = startupFiles(machine);
  for (const { serves, setup } of Object.values(PROGRAMS)) {
    const served = targets.filter(({ type }) => serves(type));
    candidates.push(...(await setup?.())?.editedFiles?.(machine, served) ?? []);
  }
  const named = new Set(candidates.map(({ path }) => path));
  candidates.push(...ownFilesIn(machine.folder).filter(({ path }) => !named.has(path)));

  const traces = new Map<string, SetupEdit>();
  for (const { path, editor, lines = [] } of candidates) {
    const edit = await editorNamed(editor);
    // A file that cannot be read or understood holds nothing that we could take out.
    const wasCreated = path.startsWith(`${machine.folder}/`);
    const removal = attempt(() => edit(path, { written: [], wasCreated }));
    if (removal) traces.set(path, { path, editor, lines });
  }
  if (traces.size === 0) return { edits: [], created: [] };
  // A file or folder that held nothing but ours is taken to be ours. In a file that was there
  // already, even an empty one, a blank line comes before our block.
  const existed = (path: string) =>
    NEVER_CREATED.test(path) || attempt(() => /^\r?\n/.test(machine.read(path)));
  const created = [...traces.keys(), recordPath(machine.env)].filter((path) => !existed(path))
    .flatMap((path) => [path, ...foldersAbove(path, machine.home)]);
  return { edits: [...traces.values()], created };
}

function foldersAbove(path: string, home: string): string[] {
  const folder = dirname(path);
  return folder.startsWith(`${home}/`) ? [folder, ...foldersAbove(folder, home)] : [];
}

function ownFilesIn(folder: string): EditedFile[] {
  return entriesIn(folder).flatMap((entry) => {
    const path = `${folder}/${entry.name}`;
    if (entry.isDirectory) return ownFilesIn(path);
    return entry.isFile ? { path, editor: "own" } : [];
  });
}
