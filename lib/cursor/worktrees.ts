// A repository's worktrees, read from git's own files. Running git would cost a process for each.
import { attempt } from "../system/errors.ts";
import { dirname, resolveFrom } from "../system/paths.ts";
import { foldersIn, isFile, isFolder } from "../system/read.ts";
import { readPointer, repositoryOf } from "./workspace.ts";

export interface Worktrees {
  /** Their real paths, with the main checkout first. */
  paths: string[];
  /** The folders whose entries change when a worktree is added, or its checkout is finished. */
  listings: string[];
}

/** `repository` is what `repositoryOf` gives. */
export function worktreesOf(repository: string): Worktrees {
  const root = `${repository}/worktrees`;
  const main = mainCheckoutOf(repository);
  const found: Worktrees = { paths: main ? [main] : [], listings: [root] };
  for (const entry of foldersIn(root)) {
    const path = attempt(() =>
      Deno.realPathSync(dirname(resolveFrom(entry, readPointer(`${entry}/gitdir`))))
    );
    // Until the checkout is done, there is no telling which servers the worktree declares.
    const isBeingMade = isFile(`${entry}/locked`) && !isFile(`${entry}/index`);
    // Another project may have taken the place of a worktree that git has not pruned yet.
    if (path && !isBeingMade && repositoryOf(path) === repository) found.paths.push(path);
    else found.listings.push(entry);
  }
  return found;
}

/** The folder by which a person knows a repository. */
export function checkoutOf(repository: string): string {
  return repository.replace(/\/\.git$/, "");
}

function mainCheckoutOf(repository: string): string | undefined {
  // A submodule's git folder is inside its parent's, and its config names the checkout.
  const config = attempt(() => readPointer(`${repository}/config`)) ?? "";
  const named = /^\s*worktree = (.+)$/m.exec(config)?.[1];
  const path = named
    ? attempt(() => Deno.realPathSync(resolveFrom(repository, named)))
    : checkoutOf(repository);
  const isBare = /^\s*bare = true$/m.test(config);
  return path && !isBare && isFolder(path) && repositoryOf(path) === repository ? path : undefined;
}
