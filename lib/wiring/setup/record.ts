import type { Env } from "../../system/env.ts";
import { readSaved, setupFolder } from "../targets_file/saved.ts";
import type { SetupEdit } from "./wiring.ts";

/** What `setup` has done, so that a later one or `--undo` can take exactly that away. */
export interface SetupRecord {
  edits: SetupEdit[];
  /** The files and folders that did not exist before. They go once they are empty again. */
  created: string[];
}

export function recordPath(env: Env): string {
  return `${setupFolder(env)}/record.json`;
}

export function readRecord(env: Env): SetupRecord | undefined {
  return readSaved<SetupRecord>(recordPath(env), "edits");
}
