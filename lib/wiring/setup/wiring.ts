// What a program asks of `setup`. Asking changes nothing; plan.ts works out the changes.
import type { Env } from "../../system/env.ts";
import { CursorIdError } from "../../system/errors.ts";
import type { FileChange } from "../../system/user_file.ts";
import { scriptText } from "../hooks.ts";

export type NonEmpty<T> = [T, ...T[]];

/** The machine that is being set up. */
export interface Machine {
  env: Env;
  home: string;
  /** Where our own files go. */
  folder: string;
  helper(tool: string): string[];
  /** A file as byte text; empty if there is none. */
  read(path: string): string;
  /** The lines that the last setup put in a file, as byte text. */
  linesIn(path: string): string[];
}

export interface EditedFile {
  path: string;
  /** What is done with the lines: a name from editors.ts, or a program's own from table.ts. */
  editor: string;
  /** Lines that a setup would have written there, and that a user might write as well. */
  lines?: string[];
}

/** What we want in one file. */
export interface SetupEdit extends EditedFile {
  /** All of our lines. */
  lines: string[];
}

/** The lines of one file, as byte text. */
export interface Lines {
  /** What the last setup asked for. */
  written: string[];
  /** What this one asks for; undefined takes our part out. */
  wanted?: string[];
}

/** Works out the change to one path. `wasCreated` says that an earlier setup made it. */
export type Editor = (
  path: string,
  lines: Lines & { wasCreated: boolean },
) => FileChange | undefined;

/** A variable for new shells. A value that the shell already has is kept. */
export interface Variable {
  name: string;
  value: string;
  /** Set it only where this earlier variable has our value. */
  onlyWith?: Variable;
  /** Another value is as good as ours, so `doctor` does not report one. */
  isSwitch?: true;
  /** Add it to a list instead, at the end unless `isFirst`. An unset list begins with `start`. */
  list?: { separator: string; start?: string; isFirst?: true };
}

export interface Wiring {
  edits: SetupEdit[];
  variables?: Variable[];
  /** Variables that would win over these hooks. */
  rivals?: string[];
  /** What the user should know, such as a default that was left alone. */
  notes?: string[];
  /** Commands for new shells. */
  shellLines?: string[];
}

export function joinWiring(parts: Wiring[]): Required<Wiring> {
  return {
    edits: parts.flatMap(({ edits }) => edits),
    variables: parts.flatMap(({ variables = [] }) => variables),
    rivals: parts.flatMap(({ rivals = [] }) => rivals),
    notes: parts.flatMap(({ notes = [] }) => notes),
    shellLines: parts.flatMap(({ shellLines = [] }) => shellLines),
  };
}

export function ownFile(path: string, content: string): SetupEdit {
  return { path, editor: "own", lines: [content.trimEnd()] };
}

export function script(path: string, command: string[]): SetupEdit {
  return { ...ownFile(path, scriptText(command)), editor: "script" };
}

export function conflict(message: string): CursorIdError {
  return new CursorIdError("usage", message, {
    code: "clash",
    hint: "nothing was changed; remove that entry, or change the target",
  });
}
