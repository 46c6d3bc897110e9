import { usageError } from "./errors.ts";

export function isLoopback(url: URL): boolean {
  return /^(localhost|127(\.\d+){3}|\[::1\])$/.test(url.hostname);
}

/** Parses a URL that keys or credentials may travel over: HTTPS, or HTTP on this machine. */
export function secureUrl(text: string, name: string): URL {
  if (!URL.canParse(text)) throw usageError(`${name} is not a URL`, "begin it with https://");
  const url = new URL(text);
  if (url.username || url.password) throw usageError(`${name} must not hold a user or password`);
  if (url.protocol === "https:" || (url.protocol === "http:" && isLoopback(url))) return url;
  throw usageError(
    `${name} must use HTTPS, not ${url.protocol}//${url.host}`,
    "plain HTTP is for loopback only",
  );
}

/** The host as a socket takes it: an IPv6 address has no brackets. */
export function bareHost({ hostname }: URL): string {
  return hostname.replace(/[[\]]/g, "");
}

/** A URL that is safe to print. Some providers put a key in the query, and some in the path. */
export function shownUrl({ origin, pathname, search }: URL): string {
  const isPlain = (name: string) =>
    /^(?:[a-z_.-]{0,24}|v?\d{1,3}(?:(?:alpha|beta)\d?|\.\d)?)$/.test(name);
  const path = pathname.split("/").map((name) => isPlain(name) ? name : "…").join("/");
  return origin + path.slice(0, 200) + (search && "?…");
}
