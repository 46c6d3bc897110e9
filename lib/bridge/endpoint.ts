import { sha256 } from "@noble/hashes/sha2.js";
import { bytesToHex, utf8ToBytes } from "@noble/hashes/utils.js";
import type { Env } from "../system/env.ts";
import { attempt } from "../system/errors.ts";
import { shownUrl } from "../system/url.ts";
import { expandVariables, unsetVariableIn, variablesIn } from "../cursor/mcp_config.ts";

const DIGEST = "sha256:";

/** Where an `mcp.json` says that a server is. Only `shownEndpoint` makes one fit to print. */
export interface Endpoint {
  /** Origin, path and query, or their digest. Absent if the origin or the path cannot be worked out. */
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

/**
 * The URL as it may be stored. A repository can name any of the user's variables in a URL, so one
 * that has their values is kept only as a digest, which is enough for comparing.
 */
export function storableUrl(
  { url, declared = "" }: Pick<Endpoint, "url" | "declared">,
): string | undefined {
  return url && variablesIn(declared).length > 0 ? digestOf(url) : url;
}

/** The query has a digest of its own, so that `withoutQuery` still works. */
export function digestOf(url: string): string {
  if (url.startsWith(DIGEST)) return url;
  const start = withoutQuery(url);
  const parts = [start, url.slice(start.length)].filter(Boolean);
  return DIGEST + parts.map((part) => bytesToHex(sha256(utf8ToBytes(part)))).join("?");
}

export function isSameUrl(a: string | null, b: string | null): boolean {
  if (!a || !b || a.startsWith(DIGEST) === b.startsWith(DIGEST)) return a === b;
  return digestOf(a) === digestOf(b);
}

export function withoutQuery(url: string): string {
  return url.replace(/[?#].*/s, "");
}

export function isSameServer(a: Endpoint, b: Endpoint): boolean {
  // Where a URL cannot be worked out, one line of one file still means one server.
  if (!a.url || !b.url) return a.file === b.file && a.declared === b.declared;
  // A key in the query may be set where Cursor runs, and not where cursor-id does.
  const isOpen = !!(a.needs || b.needs) && (a.declared ?? a.url) === (b.declared ?? b.url);
  return isOpen ? isSameUrl(withoutQuery(a.url), withoutQuery(b.url)) : isSameUrl(a.url, b.url);
}

/** The URL without anything that may be secret. */
export function shownEndpoint({ url, declared = url ?? "", needs }: Endpoint): string {
  const isDigest = url?.startsWith(DIGEST);
  const hasVariableInHost = /^https?:\/\/[^/]*\$\{/i.test(declared);
  const known = isDigest || (url && hasVariableInHost)
    ? declared.replace(/\$\{[^}]*\}/g, "$$")
    : url;
  const parsed = known && attempt(() => new URL(known));
  if (!parsed) {
    if (url && declared !== url) return `a URL made with $${variablesIn(declared)[0]}`;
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
