import { checkedHeaders } from "../../../mcp/headers.ts";
import { commandForUrl, namingWords } from "../../../mcp/routing/login_command.ts";
import { type DeclaredServer, expand } from "../../../mcp/routing/servers.ts";
import { FIXED_REDIRECT_URI } from "../../../mcp/sign_in/client.ts";
import { login, type LoginOptions } from "../../../mcp/sign_in/login.ts";
import { DEFAULT_ACCOUNT } from "../../../mcp/sign_in/store.ts";
import { Deadline } from "../../../system/deadline.ts";
import { MINUTE, SECOND } from "../../../system/duration.ts";
import type { Env } from "../../../system/env.ts";
import { usageError } from "../../../system/errors.ts";
import { absolutePath } from "../../../system/paths.ts";
import { shellCommand } from "../../../system/text.ts";
import { secureUrl } from "../../../system/url.ts";
import { command } from "../../args/command.ts";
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
import { inviter } from "./invitation.ts";

const EXCHANGE_MS = 30 * SECOND;
/** The parameters that the flow depends on, or that have a flag of their own. */
const RESERVED_PARAMETER =
  /^(response_(type|mode)|client_(id|secret)|redirect_uri|state|code_challenge(_method)?|scope|resource)$/;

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
  resource: parsed("URI|none", "Ask for a token for this resource, or name none", (text) => {
    if (text.trim().toLowerCase() === "none") return "none";
    if (/^\S+$/.test(text.trim())) return text.trim();
    throw usageError("must be a URI, or none");
  }),
  issuer: text("URL", "Accept this issuer, although the provider is on another host"),
  param: repeatable(parsed("NAME=VALUE", "Add this to the authorization request", (text) => {
    const [, name, value = ""] = /^([\w.-]+)=(.*)$/s.exec(text.trim()) ?? [];
    if (!name) throw usageError("must be in the form NAME=VALUE");
    if (RESERVED_PARAMETER.test(name)) {
      throw usageError(`cannot set ${name}, which login sets itself`);
    }
    return [name, value] as const;
  })),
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
  async run(context, flags, [operand = ""]) {
    const { env, terminal } = context;
    const chosen = chooseServer(operand, { env, ...flags });
    const declared = chosen.declared && settingsOf(chosen.declared, env);
    const waitMs = flags.timeout ?? 5 * MINUTE;
    const invite = inviter(context, { opensBrowser: !flags["no-browser"] });
    const { account, scopes, tokens } = await login(chosen.file, {
      client: clientOf(env, flags) ?? declared?.client,
      scopes: flags.scope ?? declared?.scopes,
      choices: {
        resource: flags.resource,
        issuer: flags.issuer?.trim(),
        params: Object.fromEntries(flags.param ?? []),
      },
      headers: declared?.headers ?? {},
      redirectUri: flags["redirect-uri"],
      caFile: flags["ca-file"] && absolutePath(flags["ca-file"]),
      deadline: () => new Deadline(Math.min(EXCHANGE_MS, waitMs), terminal.progress(flags.verbose)),
      waitMs,
      present: (address, callback) => invite({ label: chosen.label, address, callback }),
      warn: (problem) => terminal.complain("warning", problem),
      logoutCommand: () =>
        commandForUrl(chosen.file.url, { env, action: "logout", account: chosen.file.account }),
    });

    const isRenewable = tokens.refresh !== undefined;
    const name = chosen.declared?.name ?? null;
    if (flags.json) return terminal.json({ name, account, scopes, renewable: isRenewable });
    const as = account === DEFAULT_ACCOUNT ? "" : ` as ${account}`;
    terminal.lines([`Signed in to ${chosen.label}${as}.`, ...nextStep(chosen)]);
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

function nextStep({ declared, file: { account } }: ChosenServer): string[] {
  if (!declared) {
    const flag = account === DEFAULT_ACCOUNT ? "" : ` --account ${account}`;
    return [`To use it, add the URL to mcp.json and run: cursor-id mcp route${flag}`];
  }
  if (declared.route && (declared.route.account ?? DEFAULT_ACCOUNT) === account) return [];
  const choice = account === DEFAULT_ACCOUNT && !declared.route ? [] : ["--account", account];
  const route = shellCommand("cursor-id", "mcp", "route", ...choice, ...namingWords(declared));
  return [`To have Cursor use it, run: ${route}`];
}
