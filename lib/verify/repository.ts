import { usageError } from "../system/errors.ts";

/** A repository as Cursor writes it, `host/path`, from a URL or remote as people type it. */
export function normalizeRepository(typed: string): string {
  const text = typed.trim().replace(/[?#].*/s, "");
  const afterScheme = /^[a-z][a-z+]*:\/\/(.*)/is.exec(text)?.[1];
  // In `git@host:123/repo` the digits are a path; anywhere else they are a port.
  const isScpRemote = afterScheme === undefined && /^[^/]*@/.test(text);
  const [, host, rest] = /^(?:[^/]*@)?([^/:@\s]+)([:/]\S+)$/.exec(afterScheme ?? text) ?? [];
  const path = (isScpRemote ? rest : rest?.replace(/^:\d+(?=\/|$)/, ""))
    ?.replace(/^:/, "").split("/").filter((name) => name !== "").join("/").replace(/\.git$/i, "");
  // `acme/shop` names no host, and guessing one could admit somebody else's repository.
  if (!host || !path || (!/[.*]/.test(host) && !path.includes("/"))) {
    throw usageError(
      "not a repository with a host and a path",
      "write it like github.com/acme/shop",
    );
  }
  if (/[@,]|^[^/]+\/[^/]+\/(-|tree|blob)\//.test(path)) {
    throw usageError(
      "not one repository's address",
      "give each as you would clone it, with no password or page",
    );
  }
  return `${host.toLowerCase()}/${path}`;
}
