import type { Env } from "../../system/env.ts";
import { shellCommand } from "../../system/text.ts";
import { shownUrl } from "../../system/url.ts";
import { DEFAULT_ACCOUNT } from "../sign_in/store.ts";
import { type DeclaredServer, serversAt } from "./servers.ts";

interface Details {
  account?: string;
  scopes?: string[];
}

/** The command that signs in at `url`. It uses the server's name where it can: a URL may be secret. */
export function loginCommandFor(url: URL, { env, ...details }: Details & { env: Env }): string {
  return loginCommand(serversAt(url, env)[0] ?? url, details);
}

export function loginCommand(
  server: DeclaredServer | URL,
  { account, scopes = [] }: Details,
): string {
  const usual = (server instanceof URL ? undefined : server.route?.account) ?? DEFAULT_ACCOUNT;
  return shellCommand(
    "cursor-id",
    "mcp",
    "login",
    ...account && account !== usual ? ["--account", account] : [],
    ...scopes.length > 0 ? ["--scope", scopes.join(" ")] : [],
    ...server instanceof URL ? [shownUrl(server)] : namingWords(server),
  );
}

/** The words that name a declared server on a command line. */
export function namingWords({ name, isProject }: DeclaredServer): string[] {
  return [...isProject ? ["--project"] : [], ...name.startsWith("-") ? ["--"] : [], name];
}
