// One login, as both `mcp login` and `mcp setup` make it.
import { checkedHeaders } from "../../../mcp/headers.ts";
import { commandForUrl } from "../../../mcp/routing/login_command.ts";
import { type DeclaredServer, expand } from "../../../mcp/routing/servers.ts";
import { login, type LoginOptions } from "../../../mcp/sign_in/login.ts";
import { Deadline } from "../../../system/deadline.ts";
import { MINUTE, SECOND } from "../../../system/duration.ts";
import type { Env } from "../../../system/env.ts";
import { usageError } from "../../../system/errors.ts";
import type { Context } from "../../args/command.ts";
import type { ChosenServer } from "./chosen_server.ts";
import type { inviter } from "./invitation.ts";

const EXCHANGE_MS = 30 * SECOND;

/** What is given here wins over the server's entry. */
interface SignInOptions
  extends Pick<LoginOptions, "client" | "scopes" | "choices" | "redirectUri" | "caFile"> {
  invite: ReturnType<typeof inviter>;
  waitMs?: number;
  verbose?: boolean;
}

export function signIn(
  { env, terminal }: Context,
  { file, declared, label }: ChosenServer,
  { invite, waitMs = 5 * MINUTE, verbose = false, ...given }: SignInOptions,
): ReturnType<typeof login> {
  const entry = declared && settingsOf(declared, env);
  return login(file, {
    ...given,
    client: given.client ?? entry?.client,
    scopes: given.scopes ?? entry?.scopes,
    headers: entry?.headers ?? {},
    deadline: () => new Deadline(Math.min(EXCHANGE_MS, waitMs), terminal.progress(verbose)),
    waitMs,
    present: (address, callback) => invite({ label, address, callback }),
    warn: (problem) => terminal.complain("warning", problem),
    logoutCommand: () => commandForUrl(file.url, { env, action: "logout", account: file.account }),
  });
}

/** What an entry's `auth` and `headers` say about signing in. */
function settingsOf(
  server: DeclaredServer,
  env: Env,
): Pick<LoginOptions, "client" | "scopes" | "headers"> {
  const read = (value: unknown) =>
    value ? expand(String(value), { server, env }).trim() : undefined;
  const { CLIENT_ID, CLIENT_SECRET, scopes } = server.auth ?? {};
  const headers = checkedHeaders(
    Object.entries(server.headers).map(([name, value]) => [name, read(value) ?? ""]),
  );
  if (headers.authorization) {
    throw usageError(
      `${server.name} has an Authorization header, which would be sent instead of a sign-in`,
      `remove it from ${server.file} first`,
    );
  }
  const id = read(CLIENT_ID);
  return {
    client: id ? { id, secret: read(CLIENT_SECRET) } : undefined,
    scopes: scopes ? [scopes].flat().map((scope) => read(scope) ?? "") : undefined,
    headers,
  };
}
