// Under `sudo -E` we are root in another user's home. That user must be able to read what we make.
import { attempt } from "./errors.ts";
import { canonicalPath, dirname } from "./paths.ts";
import { lstatIfExists } from "./read.ts";

/** Gives something that we have just made to the owner of the home that it is in, if any. */
export function giveToHomeOwner(path: string): void {
  if (Deno.uid() !== 0) return;
  const home = attempt(() => Deno.realPathSync(Deno.env.get("HOME") ?? ""));
  if (!home) return;
  const { uid, gid } = Deno.statSync(home);
  if (uid && canonicalPath(path).startsWith(`${home}/`)) Deno.chownSync(path, uid, gid);
}

/** Makes a folder and any missing ones above it. */
export function makeFolder(path: string, mode = 0o700): void {
  for (const folder of missingUpTo(path).reverse()) {
    Deno.mkdirSync(folder, { recursive: true, mode });
    giveToHomeOwner(folder);
  }
}

/** `path` if nothing is there, and then each folder above it that does not exist either. */
export function missingUpTo(path: string): string[] {
  return lstatIfExists(path) ? [] : [path, ...missingUpTo(dirname(path))];
}
