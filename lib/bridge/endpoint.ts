import type { Env } from "../system/env.ts";
import { attempt } from "../system/errors.ts";
import { shownUrl } from "../system/url.ts";
import { expandVariables, unsetVariableIn } from "../cursor/mcp_config.ts";

/** Where an `mcp.json` says that a server is. Only `shownEndpoint` makes one fit to print. */
export interface Endpoint {
  /** Origin, path and query. Absent if the origin or the path cannot be worked out. */
  url?: string;
  /** The URL as it is written, where that differs. */
  declared?: string;
  /** A variable in it that is not set. */
  needs?: string;
  file: string;
}

export function toEndpoint(
  declared: string,
  { file, env, workspace }: { file: string; env: Env; workspace?: string },
): Endpoint {
  const expanded = expandVariables(declared, env, workspace);
  const parsed = withoutQuery(expanded).includes("${")
    ? undefined
    : attempt(() => new URL(expanded));
  const url = parsed && parsed.origin !== "null"
    ? parsed.origin + parsed.pathname + parsed.search
    : undefined;
  const needs = unsetVariableIn(expanded);
  return { url, declared: declared === url ? undefined : declared, needs, file };
}

export function withoutQuery(url: string): string {
  return url.replace(/[?#].*/s, "");
}

export function isSameServer(a: Endpoint, b: Endpoint): boolean {
  // Where a URL cannot be worked out, one line of one file still means one server.
  if (!a.url || !b.url) return a.file === b.file && a.declared === b.declared;
  // A key in the query may be set where Cursor runs, and not where cursor-id does.
  const isOpen = !!(a.needs || b.needs) && (a.declared ?? a.url) === (b.declared ?? b.url);
  return isOpen ? withoutQuery(a.url) === withoutQuery(b.url) : a.url === b.url;
}

/** The URL without anything that may be secret. */
export function shownEndpoint({ url, declared = url ?? "", needs }: Endpoint): string {
  const parsed = url && attempt(() => new URL(url));
  if (!parsed) {
    const host = /^https?:\/\/[\w.-]+(?=\/)/.exec(declared)?.[0];
    return needs ? `a URL${host ? ` at ${host}` : ""} that needs $${needs}` : "no valid URL";
  }
  // A variable may hold a key that looks like an ordinary word.
  parsed.pathname = parsed.pathname.replace(
    /[^/]+/g,
    (name) => declared.includes(name) ? name : "$",
  );
  return shownUrl(parsed);
}
