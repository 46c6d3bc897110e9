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
    isList: true,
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

/** The target with the longest place that covers a request in git's credential protocol. */
export function targetForGit(targets: GitTarget[], request: string): Target | undefined {
  const lines = request.split(/\r?\n/);
  const field = (name: string) =>
    lines.findLast((line) => line.startsWith(`${name}=`))?.slice(name.length + 1) ?? "";
  if (!/^https?$/.test(field("protocol")) || /[/\\]|^$/.test(field("host"))) return undefined;
  // git has decoded the path, so what is left must not be read as a query or an escape.
  const path = field("path").replace(/[%?#\\]/g, encodeURIComponent);
  const asked = attempt(() => parseGitPlace(`${field("protocol")}://${field("host")}/${path}`));
  const covering = targets.flatMap((target) =>
    (target.git ?? []).filter((place) => `${asked}/`.startsWith(`${place}/`))
      .map((place) => ({ target, place }))
  );
  return covering.sort((a, b) => b.place.length - a.place.length)[0]?.target;
}
