import { checkedHeaders } from "../../../mcp/headers.ts";
import { namingWords } from "../../../mcp/routing/login_command.ts";
import { type DeclaredServer, expand } from "../../../mcp/routing/servers.ts";
import type { Callback } from "../../../mcp/sign_in/callback.ts";
import { FIXED_REDIRECT_URI, login, type LoginOptions } from "../../../mcp/sign_in/login.ts";
import { DEFAULT_ACCOUNT } from "../../../mcp/sign_in/store.ts";
import { startDetached } from "../../../system/child.ts";
import { standardInput } from "../../../system/blocking.ts";
import { Deadline } from "../../../system/deadline.ts";
import { MINUTE, SECOND } from "../../../system/duration.ts";
import type { Env } from "../../../system/env.ts";
import { attempt, usageError } from "../../../system/errors.ts";
import { absolutePath } from "../../../system/paths.ts";
import { isFile } from "../../../system/read.ts";
import { shellCommand } from "../../../system/text.ts";
import { secureUrl } from "../../../system/url.ts";
import { command, type Context } from "../../args/command.ts";
import {
  type FlagValues,
  jsonFlag,
  parsed,
  repeatable,
  text,
  timeoutFlag,
  toggle,
  verboseFlag,
} from "../../args/flags.ts";
import { chooseServer, type ChosenServer } from "./chosen_server.ts";
import { accountFlag, caFileFlag, projectFlag, variableOf } from "./flags.ts";

const EXCHANGE_MS = 30 * SECOND;

const flags = {
  account: accountFlag,
  scope: repeatable(text("SCOPES", "Ask for these scopes, not the ones that the server suggests")),
  "client-id": text("ID", "Use this registered client, instead of registering one"),
  "client-secret-env": text("VARIABLE", "The variable that holds that client's secret"),
  "redirect-uri": parsed(
    "URL",
    `Take the reply here (default for a registered client: ${FIXED_REDIRECT_URI})`,
    (text) => {
      if (secureUrl(text, "it").protocol === "http:") return text.trim();
      throw usageError("must be an http:// address on this machine");
    },
  ),
  "no-browser": toggle("Only print the address"),
  project: projectFlag,
  "ca-file": caFileFlag,
  timeout: timeoutFlag("5m"),
  verbose: verboseFlag,
  json: jsonFlag,
};

export default command({
  brief: "Sign in to an MCP server, once for every project and agent",
  details: "NAME is a server in mcp.json. The sign-in is cursor-id's own, and Cursor uses it " +
    "once the server is routed. Over SSH, open the address on your own machine, then paste the " +
    "address that the browser ends at.",
  flags,
  operands: { usage: "NAME|URL", min: 1, max: 1 },
  examples: [
    "cursor-id mcp login linear",
    "cursor-id mcp login linear --account work --scope read",
  ],
  async run(context, flags, [operand]) {
    const { env, terminal } = context;
    const chosen = chooseServer(operand!, { env, ...flags });
    const declared = chosen.declared && settingsOf(chosen.declared, env);
    const waitMs = flags.timeout ?? 5 * MINUTE;
    const { account, scopes, tokens } = await login(chosen.file, {
      client: clientOf(env, flags) ?? declared?.client,
      scopes: flags.scope ?? declared?.scopes,
      headers: declared?.headers ?? {},
      redirectUri: flags["redirect-uri"],
      caFile: flags["ca-file"] && absolutePath(flags["ca-file"]),
      deadline: () => new Deadline(Math.min(EXCHANGE_MS, waitMs), terminal.progress(flags.verbose)),
      waitMs,
      present(address, callback) {
        invite(context, { label: chosen.label, address, callback });
        if (!flags["no-browser"]) openBrowser(address, env);
      },
    });

    const isRenewable = tokens!.refresh !== undefined;
    const name = chosen.declared?.name ?? null;
    if (flags.json) return terminal.json({ name, account, scopes, renewable: isRenewable });
    const as = account === DEFAULT_ACCOUNT ? "" : ` as ${account}`;
    terminal.lines([`Signed in to ${chosen.label}${as}.`, ...nextStep(chosen)]);
    if (!isRenewable && tokens!.expiresAt) {
      terminal.diagnose("warning", "the provider gave no refresh token, so this sign-in will end");
    }
  },
});

function clientOf(env: Env, given: FlagValues<typeof flags>): LoginOptions["client"] {
  const { "client-id": id, "client-secret-env": variable } = given;
  if (variable && !id) throw usageError("--client-secret-env goes with --client-id");
  return id ? { id, secret: variable && variableOf(env, variable).trim() } : undefined;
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

function invite(
  { terminal }: Context,
  { label, address, callback }: { label: string; address: URL; callback: Callback },
): void {
  terminal.aside([
    `To sign in to ${label}, open this address:`,
    "",
    // Some client ids look like tokens, which would be hidden. This is the same address.
    address.href.replaceAll("eyJ", "%65yJ"),
    "",
    "If your browser is on another machine, it will end at a page that does not load.",
    "Paste that page's address here.",
  ]);
  const onMiss = () =>
    terminal.diagnose("warning", `that is not the reply; it begins with ${callback.redirectUri}?`);
  // The browser can still bring the reply when there is no input to read.
  callback.watch(standardInput, onMiss).catch(() => {});
}

/** A failure is no loss, since the address has been printed. */
function openBrowser(address: URL, env: Env): void {
  const opener = env("BROWSER")?.split(":")[0] ??
    (Deno.build.os === "darwin" ? "open" : "xdg-open");
  const words = isFile(opener) ? [opener] : opener.trim().split(/\s+/);
  if (!words.includes("%s")) words.push("%s");
  attempt(() => startDetached(words.map((word) => word === "%s" ? address.href : word)));
}

function nextStep({ declared, file: { account } }: ChosenServer): string[] {
  if (!declared) return ["To use it, add the URL to mcp.json and run: cursor-id mcp route"];
  if (declared.route && (declared.route.account ?? DEFAULT_ACCOUNT) === account) return [];
  const choice = account === DEFAULT_ACCOUNT && !declared.route ? [] : ["--account", account];
  const route = shellCommand("cursor-id", "mcp", "route", ...choice, ...namingWords(declared));
  return [`To have Cursor use it, run: ${route}`];
}
