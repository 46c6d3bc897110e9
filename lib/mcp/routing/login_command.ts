import type { Env } from "../../system/env.ts";
import { shellCommand } from "../../system/text.ts";
import { shownUrl } from "../../system/url.ts";
import { DEFAULT_ACCOUNT } from "../sign_in/store.ts";
import { saveAlias } from "../url_alias.ts";
import { type DeclaredServer, serversAt } from "./servers.ts";

interface Details {
  action?: "login" | "logout";
  account?: string;
  scopes?: string[];
  caFile?: string;
}

/** The command that signs in at `url` or out of it, from any folder, and shows no key in the URL. */
export function commandForUrl(url: URL, { env, ...details }: Details & { env: Env }): string {
  const [declared] = serversAt(url, env);
  if (!declared) {
    return loginCommand(shownUrl(url) === url.href ? url.href : saveAlias(url, env), details);
  }
  return fromAnyFolder(declared, loginCommand(declared, details));
}

/** A command about a project's server works only in that project. */
export function fromAnyFolder({ isProject, workspace }: DeclaredServer, command: string): string {
  return isProject ? `${shellCommand("cd", workspace)} && ${command}` : command;
}

/** `server` is an entry, or the word that stands for a URL. */
export function loginCommand(
  server: DeclaredServer | string,
  { action = "login", account, scopes = [], caFile }: Details,
): string {
  const usual = (typeof server === "string" ? undefined : server.route?.account) ?? DEFAULT_ACCOUNT;
  return shellCommand(
    "cursor-id",
    "mcp",
    action,
    ...account && account !== usual ? ["--account", account] : [],
    ...scopes.length > 0 ? ["--scope", scopes.join(" ")] : [],
    ...caFile ? ["--ca-file", caFile] : [],
    ...typeof server === "string" ? [server] : namingWords(server),
  );
}

/** The words that name a declared server on a command line. */
export function namingWords({ name, isProject }: DeclaredServer): string[] {
  return [...isProject ? ["--project"] : [], ...name.startsWith("-") ? ["--"] : [], name];
}
