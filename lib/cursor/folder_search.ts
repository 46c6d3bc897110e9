// Cursor often leaves no note of the folder that a slug stands for. Without the folder there is no
// telling which URL a sign-in was made for, or whether it is excluded.
import { attempt } from "../system/errors.ts";
import { resolveFrom } from "../system/paths.ts";
import { findWorkspace, slugOf } from "./workspace.ts";

/** A name such as 客户 leaves no trace in a slug. This many in a row are looked through. */
const MAX_TRACELESS_NAMES = 3;

/** Finds the folders that have a slug, by listing only those on the way to one, each once. */
export class FolderSearch {
  #userHome: string;
  #listings = new Map<string, Map<string, string[]>>();

  constructor(userHome: string) {
    this.#userHome = attempt(() => Deno.realPathSync(userHome)) ?? userHome;
  }

  find(slug: string): string[] {
    const found: string[] = [];
    /** `start` is where the part of the slug begins that `dir` does not account for. */
    const descend = (dir: string, start: number, traceless: number) => {
      const children = this.#childrenOf(dir);
      if (start >= slug.length) found.push(dir);
      for (let end = start; end < slug.length && children.size > 0;) {
        end = slug.indexOf("-", end + 1);
        if (end < 0) end = slug.length;
        children.get(slug.slice(start, end))?.forEach((child) => descend(child, end + 1, 0));
      }
      if (traceless === MAX_TRACELESS_NAMES) return;
      children.get("")?.forEach((child) => descend(child, start, traceless + 1));
    };
    descend("/", 0, 0);
    if (found.length < 2) return found;
    // Cursor names a project after its root, never after a folder inside it.
    return found.filter((path) => attempt(() => findWorkspace(path).path) === path);
  }

  /** The real folders in `dir`, by the slug of their name. */
  #childrenOf(dir: string): Map<string, string[]> {
    let children = this.#listings.get(dir);
    if (!children) {
      const names = attempt(() =>
        [...Deno.readDirSync(dir)].filter((it) =>
          it.isDirectory
        ).map((it) => it.name)
      ) ?? this.#nextTowardsHome(dir);
      children = new Map();
      for (const [slug, same] of Map.groupBy(names.sort(), slugOf)) {
        children.set(slug, same.map((name) => resolveFrom(dir, name)));
      }
      this.#listings.set(dir, children);
    }
    return children;
  }

  /** On a shared machine, /home can often be entered but not listed. */
  #nextTowardsHome(dir: string): string[] {
    const prefix = resolveFrom(dir, "");
    return this.#userHome.startsWith(prefix)
      ? this.#userHome.slice(prefix.length).split("/", 1)
      : [];
  }
}
