// Works out what `setup` would change, and changes nothing. `--dry-run` and `doctor` stop here.
import { readByteText, toByteText } from "../../system/byte_text.ts";
import { readCertificates } from "../../system/certificates.ts";
import { type Env, userHome } from "../../system/env.ts";
import { attempt, usageError } from "../../system/errors.ts";
import type { FileChange } from "../../system/user_file.ts";
import type { Target } from "../../targets/target.ts";
import { wireCommands } from "../commands/setup.ts";
import { isInSessionFolder } from "../exec/folder.ts";
import { helperCommand } from "../hooks.ts";
import { variableEdits } from "../shell/variables.ts";
import { PROGRAMS } from "../table.ts";
import { readNamedOrProjectFiles } from "../targets_file/find.ts";
import {
  formatSaved,
  readSavedTargets,
  type SavedTargets,
  savedTargetsPath,
  setupFolder,
} from "../targets_file/saved.ts";
import { editorNamed } from "./editors.ts";
import { readRecord, type SetupRecord } from "./record.ts";
import { findTraces } from "./traces.ts";
import { joinWiring, type Machine, ownFile, type SetupEdit, type Wiring } from "./wiring.ts";

export interface SetupPlan extends Required<Wiring> {
  changes: FileChange[];
  last: SetupRecord;
}

/** Without targets, the plan undoes everything. */
export async function planSetup(env: Env, wanted?: SavedTargets): Promise<SetupPlan> {
  const last = readRecord(env) ??
    await findTraces(machineOf(env, []), await likelyLastTargets(env, wanted));
  const wiring = joinWiring(wanted ? await wireAll(wanted, machineOf(env, last.edits)) : []);
  const misplaced = wiring.edits.find(({ path }) => isInSessionFolder(path));
  if (misplaced) {
    throw usageError(
      `${misplaced.path} belongs to cursor-id exec, and will go when that ends`,
      "run setup outside exec",
    );
  }
  const changes: FileChange[] = [];
  const edits = [...wiring.edits, ...last.edits.filter(({ path }) => !editOf(path, wiring.edits))];
  for (const { path, editor } of edits) {
    const change = (await editorNamed(editor))(path, {
      written: editOf(path, last.edits)?.lines.map(toByteText) ?? [],
      wanted: editOf(path, wiring.edits)?.lines.map(toByteText),
      wasCreated: last.created.includes(path),
    });
    if (change) changes.push(change);
  }
  return { ...wiring, changes, last };
}

async function likelyLastTargets(env: Env, wanted?: SavedTargets): Promise<Target[]> {
  const saved = attempt(() => readSavedTargets(savedTargetsPath(env)));
  return (saved ?? wanted ?? await readNamedOrProjectFiles().catch(() => undefined))?.targets ?? [];
}

function machineOf(env: Env, lastEdits: SetupEdit[]): Machine {
  return {
    env,
    home: userHome(env),
    folder: setupFolder(env),
    helper: (tool) => helperCommand(tool, savedTargetsPath(env)),
    linesIn: (path) => editOf(path, lastEdits)?.lines.map(toByteText) ?? [],
    read: (path) => readByteText(path) ?? "",
  };
}

async function wireAll(
  wanted: SavedTargets,
  machine: Machine,
): Promise<Wiring[]> {
  // A CA file is copied too, as whoever can change it can stand in for the server.
  const copies: SetupEdit[] = [];
  const targets = wanted.targets.map((target) => {
    if (!target.ca_file) return target;
    const copy = ownFile(
      `${machine.folder}/${target.name}.ca.pem`,
      readCertificates(target.ca_file),
    );
    copies.push(copy);
    return { ...target, ca_file: copy.path };
  });
  const saved = ownFile(savedTargetsPath(machine.env), formatSaved({ ...wanted, targets }));
  const parts: Wiring[] = [{ edits: [...copies, saved] }];
  for (const { serves, setup } of Object.values(PROGRAMS)) {
    const [first, ...rest] = targets.filter(({ type }) => serves(type));
    if (setup && first) parts.push((await setup()).wire([first, ...rest], machine));
  }
  parts.push(wireCommands(wanted, machine));
  return [...parts, { edits: variableEdits(joinWiring(parts), machine) }];
}

function editOf(path: string, edits: SetupEdit[]): SetupEdit | undefined {
  return edits.find((edit) => edit.path === path);
}
