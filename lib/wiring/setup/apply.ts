import { toByteText } from "../../system/byte_text.ts";
import type { Env } from "../../system/env.ts";
import { attempt } from "../../system/errors.ts";
import { missingUpTo } from "../../system/owner.ts";
import { lstatIfExists } from "../../system/read.ts";
import { changeFile, clearLeftovers } from "../../system/user_file.ts";
import { formatSaved } from "../targets_file/saved.ts";
import type { SetupPlan } from "./plan.ts";
import { recordPath } from "./record.ts";
import type { SetupEdit } from "./wiring.ts";

/** Finds out that every change can be made, and then, unless it is a dry run, makes them. */
export function applyPlan(
  { changes, edits, last }: SetupPlan,
  { env, dryRun }: { env: Env; dryRun: boolean },
): void {
  const path = recordPath(env);
  if (edits.length + last.edits.length === 0) return;
  for (const change of changes) change.check();
  const added = changes.filter(({ action }) => action === "create");
  const created = new Set([...last.created, ...added.flatMap(({ path }) => missingUpTo(path))]);
  function record(edits: SetupEdit[]): void {
    const text = formatSaved({ edits: edits.map(withoutOwnContent), created: [...created] });
    changeFile(path, () => edits.length > 0 ? toByteText(text) : undefined, { dryRun });
  }

  // Until the end the record holds both the old and the new, so a run that stops can be undone.
  const all = merged(last.edits, edits);
  record(all);
  if (dryRun) return;
  for (const { path } of all) clearLeftovers(path);
  for (const change of changes) change.apply();
  if (edits.length === 0) record([]);
  const wanted = edits.map((edit) => edit.path);
  for (const made of [...created].sort().reverse()) {
    if (wanted.some((path) => `${path}/`.startsWith(`${made}/`))) continue;
    // This fails, as it should, for a folder that still holds something.
    attempt(() => Deno.lstatSync(made).isDirectory && Deno.removeSync(made));
    if (!lstatIfExists(made)?.isDirectory) created.delete(made);
  }
  if (edits.length > 0) record(edits);
}

function merged(previous: SetupEdit[], next: SetupEdit[]): SetupEdit[] {
  const byPath = new Map<string, SetupEdit>();
  for (const edit of [...previous, ...next]) {
    const earlier = byPath.get(edit.path)?.lines ?? [];
    const isSame = earlier.join("\n") === edit.lines.join("\n");
    byPath.set(edit.path, isSame ? edit : { ...edit, lines: [...earlier, ...edit.lines] });
  }
  return [...byPath.values()];
}

function withoutOwnContent(edit: SetupEdit): SetupEdit {
  return edit.editor === "own" || edit.editor === "script" ? { ...edit, lines: [] } : edit;
}
