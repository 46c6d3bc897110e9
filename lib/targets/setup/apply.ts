import { writeByteText } from "../../system/byte_text.ts";
import type { Env } from "../../system/env.ts";
import { attempt } from "../../system/errors.ts";
import { canonicalPath, dirname } from "../../system/paths.ts";
import { lstatIfExists } from "../../system/read.ts";
import { cannotWrite, writeAtomic } from "../../system/write.ts";
import { restoreCliCache } from "../aws/cli_cache.ts";
import { formatSaved } from "../saved.ts";
import type { Change, SetupPlan } from "./plan.ts";
import { recordPath } from "./record.ts";
import type { Edit } from "./wiring.ts";

export function applyPlan({ changes, edits, last }: SetupPlan, env: Env): void {
  const path = recordPath(env);
  if (edits.length + last.edits.length === 0) return;
  const added = changes.filter(({ action }) => action === "create");
  const created = new Set([...last.created, ...added.flatMap(({ path }) => missingUpTo(path))]);
  function record(edits: Edit[]): void {
    makeFolderOf(path);
    writeAtomic(path, formatSaved({ edits: edits.map(withoutOwnContent), created: [...created] }));
  }

  // Until the end the record holds both the old and the new, so a run that stops can be undone.
  record(merged(last.edits, edits));
  // People keep their dotfiles behind links, and the link must stay.
  const reals = changes.map(({ path, editor }) =>
    editor === "aws-cache" ? path : canonicalPath(path)
  );
  changes.forEach((change, index) => apply(change, reals[index]!));
  if (edits.length === 0) Deno.removeSync(path);
  const wanted = edits.map((edit) => edit.path);
  for (const made of [...created].sort().reverse()) {
    if (wanted.some((path) => `${path}/`.startsWith(`${made}/`))) continue;
    // This fails, as it should, for a folder that still holds something.
    attempt(() => Deno.lstatSync(made).isDirectory && Deno.removeSync(made));
    if (!lstatIfExists(made)?.isDirectory) created.delete(made);
  }
  if (edits.length > 0) record(edits);
}

function apply({ path, content, editor }: Change, real: string): void {
  if (editor === "aws-cache") return restoreCliCache(path);
  if (content === undefined) {
    try {
      return Deno.removeSync(real);
    } catch (error) {
      throw cannotWrite(path, error);
    }
  }
  makeFolderOf(real);
  const { mode = 0o600, uid, gid } = lstatIfExists(real) ?? {};
  writeByteText(real, content, { mode: editor === "script" ? 0o700 : mode!, uid, gid });
}

function makeFolderOf(path: string): void {
  try {
    Deno.mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
  } catch (error) {
    throw cannotWrite(dirname(path), error);
  }
}

/** `path`, and each folder above it that does not exist either. */
function missingUpTo(path: string): string[] {
  return lstatIfExists(path) ? [] : [path, ...missingUpTo(dirname(path))];
}

function merged(previous: Edit[], next: Edit[]): Edit[] {
  const byPath = Map.groupBy([...previous, ...next], ({ path }) => path);
  return [...byPath.values()].map((edits) => ({
    ...edits.at(-1)!,
    lines: edits.flatMap(({ lines }) => lines),
  }));
}

function withoutOwnContent(edit: Edit): Edit {
  return edit.editor === "own" || edit.editor === "script" ? { ...edit, lines: [] } : edit;
}
