// What an earlier setup has left, found by looking, for when the record of it is lost.
import { attempt } from "../../system/errors.ts";
import { startupFiles } from "../shell/startup_file.ts";
import { PROGRAMS } from "../table.ts";
import { editorNamed } from "./editors.ts";
import type { EditedFile, Machine, SetupEdit } from "./wiring.ts";

export async function findTraces(machine: Machine): Promise<SetupEdit[]> {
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
    const removal = attempt(() => edit(path, { written: [], wasCreated: false }));
    if (removal) traces.set(path, { path, editor, lines: [] });
  }
  return [...traces.values()];
}

function ownFilesIn(folder: string): EditedFile[] {
  return (attempt(() => [...Deno.readDirSync(folder)]) ?? []).flatMap((entry) => {
    const path = `${folder}/${entry.name}`;
    if (entry.isDirectory) return ownFilesIn(path);
    return entry.isFile ? { path, editor: "own" } : [];
  });
}
