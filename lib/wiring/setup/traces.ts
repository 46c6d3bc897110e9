// What an earlier setup has left, found by looking, for when the record of it is lost.
import { attempt } from "../../system/errors.ts";
import { dirname } from "../../system/paths.ts";
import { entriesIn } from "../../system/read.ts";
import { startupFiles } from "../shell/startup_file.ts";
import { PROGRAMS } from "../table.ts";
import { editorNamed } from "./editors.ts";
import { recordPath, type SetupRecord } from "./record.ts";
import type { EditedFile, Machine, SetupEdit } from "./wiring.ts";

/** We add to these only if they exist, and an empty one still hides ~/.profile from bash. */
const NEVER_CREATED = /\/\.bash_(profile|login)$/;

export async function findTraces(machine: Machine): Promise<SetupRecord> {
  const candidates = startupFiles(machine);
  for (const { setup } of Object.values(PROGRAMS)) {
    candidates.push(...(await setup?.())?.editedFiles?.(machine) ?? []);
  }
  const named = new Set(candidates.map(({ path }) => path));
  candidates.push(...ownFilesIn(machine.folder).filter(({ path }) => !named.has(path)));

  const traces = new Map<string, SetupEdit>();
  for (const { path, editor } of candidates) {
    const edit = await editorNamed(editor);
    // A file that cannot be read or understood holds nothing that we could take out.
    const wasCreated = path.startsWith(`${machine.folder}/`);
    const removal = attempt(() => edit(path, { written: [], wasCreated }));
    if (removal) traces.set(path, { path, editor, lines: [] });
  }
  if (traces.size === 0) return { edits: [], created: [] };
  // A file or folder that held nothing but ours is taken to be ours.
  const created = [...traces.keys(), recordPath(machine.env)].filter((path) =>
    !NEVER_CREATED.test(path)
  )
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
