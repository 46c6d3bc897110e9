// The temporary files that stand beside a file while it is replaced. Only a kill leaves one behind.
import { attempt } from "./errors.ts";
import { basename, dirname } from "./paths.ts";
import { entriesIn } from "./read.ts";

const SUFFIX = ".cursor-id-tmp";

export function temporaryPath(path: string, label: string = crypto.randomUUID()): string {
  return `${prefixOf(path)}${label}${SUFFIX}`;
}

export function isTemporaryName(name: string): boolean {
  return name.startsWith(".") && name.endsWith(SUFFIX);
}

export function leftoversIn(dir: string): string[] {
  return entriesIn(dir).filter(({ name }) => isTemporaryName(name)).map(({ name }) =>
    `${dir}/${name}`
  );
}

export function leftoversOf(path: string): string[] {
  const prefix = prefixOf(path);
  // A label has no dot, so those of `.bashrc.local` are not those of `.bashrc`.
  return leftoversIn(dirname(path)).filter((leftover) =>
    leftover.startsWith(prefix) && !leftover.slice(prefix.length, -SUFFIX.length).includes(".")
  );
}

/** Removes those of one file. Another process that is writing that file just now would fail. */
export function removeLeftoversOf(path: string): void {
  for (const leftover of leftoversOf(path)) attempt(() => Deno.removeSync(leftover));
}

function prefixOf(path: string): string {
  return `${dirname(path)}/.${basename(path).slice(0, 32)}.`;
}
