// The copy of the targets that helpers read. It was checked when it was saved, so it loads quickly.
import { type Env, userHome } from "../../system/env.ts";
import { usageError } from "../../system/errors.ts";
import { parseJsonObject } from "../../system/json.ts";
import { ifExists, readFoundFile, reading } from "../../system/read.ts";
import { MIB } from "../../system/text.ts";
import type { Target } from "../../targets/target.ts";
import type { EnvVariable } from "../../targets/variables/variable.ts";

const VERSION = 1;

export interface SavedTargets {
  /** The files that they came from, as absolute paths. */
  sources: string[];
  targets: Target[];
  /** Absent if the files have no `env`. */
  variables?: EnvVariable[];
}

/**
 * Where `setup` keeps its own files. They belong with the hooks in HOME, and XDG_STATE_HOME can
 * differ between the install script and an agent's shell.
 */
export function setupFolder(env: Env): string {
  return `${userHome(env)}/.local/state/cursor-id/setup`;
}

export function savedTargetsPath(env: Env): string {
  return `${setupFolder(env)}/targets.json`;
}

export function formatSaved(content: object): string {
  return JSON.stringify({ version: VERSION, ...content }, null, 2);
}

/** One of the files that `formatSaved` made, which has a list under `key`. Undefined if absent. */
export function readSaved<T>(path: string, key: keyof T & string): T | undefined {
  return reading(path, () => {
    const text = ifExists(() => readFoundFile(path, { maxBytes: 16 * MIB }));
    if (text === undefined) return undefined;
    const saved = parseJsonObject(text);
    if (saved.version === VERSION && Array.isArray(saved[key])) return saved as T;
    throw usageError(
      "is damaged, or from a later release",
      "upgrade cursor-id, or delete the file",
    );
  });
}

export function readSavedTargets(path: string): SavedTargets | undefined {
  const saved = readSaved<SavedTargets & { source?: string; version?: number }>(path, "targets");
  if (!saved) return undefined;
  // 0.2.0 saved a single `source`.
  const { version: _, source, sources = source ? [source] : [], ...content } = saved;
  return { sources, ...content };
}

export function targetNamed(name: string, targets: Target[], advice = ""): Target {
  const target = targets.find((target) => target.name === name);
  if (target) return target;
  const names = targets.map((target) => target.name).join(", ") || "none";
  throw usageError(`there is no target named ${name}`, `the targets are: ${names}${advice}`);
}
