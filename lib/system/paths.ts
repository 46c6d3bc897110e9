// `pathe` rewrites backslashes, which are ordinary characters in a POSIX name, and loading
// `node:path` costs 7 ms. These are the only path operations needed.

export function dirname(path: string): string {
  const slash = path.lastIndexOf("/");
  return slash < 0 ? "." : path.slice(0, slash) || "/";
}

export function basename(path: string): string {
  return path.slice(path.lastIndexOf("/") + 1);
}

/** `path` as seen from the folder `base`. */
export function resolveFrom(base: string, path: string): string {
  return path.startsWith("/") ? path : `${base === "/" ? "" : base}/${path}`;
}

/** Whether `path` is the folder `root` or inside it. Both must be real paths. */
export function isUnder(path: string, root: string): boolean {
  return path === root || path.startsWith(resolveFrom(root, ""));
}

/** `path` as seen from the current folder. No link is followed. */
export function absolutePath(path: string): string {
  return resolveFrom(Deno.cwd(), path);
}

/** The real absolute path. Whatever does not exist is appended to the part that does. */
export function canonicalPath(path: string): string {
  try {
    return Deno.realPathSync(path);
  } catch (error) {
    if (!(error instanceof Deno.errors.NotFound) || dirname(path) === path) throw error;
    const parent = canonicalPath(dirname(path));
    const name = basename(path);
    if (name === "" || name === ".") return parent;
    return name === ".." ? dirname(parent) : resolveFrom(parent, name);
  }
}
