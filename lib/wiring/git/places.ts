// The places for which git gets a token: hosts, organisations and repositories.
import { attempt, usageError } from "../../system/errors.ts";
import { parseAddress, URL_PATTERN } from "../../targets/parsers.ts";
import type { Keys, Target } from "../../targets/target.ts";
import { USERNAME_KEY } from "../username.ts";

export interface GitTarget extends Target {
  git?: string[];
}

export const KEYS: Keys = {
  git: {
    about: "The hosts, organisations or repositories for which git sends the token.",
    parse: parseGitPlace,
    shape: "exclusive list",
    pattern: URL_PATTERN,
  },
  username: USERNAME_KEY,
};

/** A host, an organisation or a repository, without `.git`. */
export function parseGitPlace(typed: string): string {
  const place = parseAddress(typed).replace(/(?<=\/\/.+\/.+)\.git$/, "");
  if (!place.includes("*")) return place;
  throw usageError("* is not allowed", "an address already covers everything under it");
}

/** Reads git's credential protocol. There is no `url` for an address that no target could list. */
export function parseGitRequest(request: string): { url?: string; username: string } {
  const lines = request.split(/\r?\n/);
  const field = (name: string) =>
    lines.findLast((line) => line.startsWith(`${name}=`))?.slice(name.length + 1) ?? "";
  const username = field("username");
  if (!/^https?$/.test(field("protocol")) || /[/\\]|^$/.test(field("host"))) return { username };
  // git has decoded the path, so what is left must not be read as a query or an escape.
  const path = field("path").replace(/[%?#\\]/g, encodeURIComponent);
  const url = attempt(() => parseAddress(`${field("protocol")}://${field("host")}/${path}`));
  return { url, username };
}

/** The target with the longest place that covers `url`, and of those, the one in the same case. */
export function targetForGit(targets: GitTarget[], url: string): Target | undefined {
  const rank = (place: string) => 2 * place.length + Number(url.startsWith(place));
  const covering = targets.flatMap((target) =>
    (target.git ?? []).filter((place) => isWithinPlace(url, place)).map((place) => ({
      target,
      place,
    }))
  );
  return covering.sort((a, b) => rank(b.place) - rank(a.place))[0]?.target;
}

/**
 * By whole parts of the path, in any letter case. GitHub, GitLab and Gitea all ignore case, and a
 * company's own copy of them cannot be told by its name.
 */
export function isWithinPlace(url: string, place: string): boolean {
  const [asked, listed] = [`${url}/`.toLowerCase(), place.toLowerCase()];
  // After a host alone, .git would name another host.
  const hasPath = /[^/]\/[^/]/.test(listed);
  return asked.startsWith(`${listed}/`) || (hasPath && asked.startsWith(`${listed}.git/`));
}
