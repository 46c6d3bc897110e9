import { namingWords } from "../../../mcp/routing/login_command.ts";
import { FIXED_REDIRECT_URI } from "../../../mcp/sign_in/client.ts";
import type { LoginOptions } from "../../../mcp/sign_in/login.ts";
import { DEFAULT_ACCOUNT } from "../../../mcp/sign_in/store.ts";
import type { Env } from "../../../system/env.ts";
import { oneLineOf, usageError } from "../../../system/errors.ts";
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
import { signIn } from "./sign_in.ts";

/** The parameters that the flow depends on, or that have a flag of their own. */
const RESERVED_PARAMETER =
  /^(response_(type|mode)|client_(id|secret)|redirect_uri|state|code_challenge(_method)?|scope|resource)$/;

/** Given to several servers, these would hand one a secret or a token that is meant for another. */
const FOR_ONE_SERVER = ["client-id", "resource", "issuer", "param"] as const;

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
  operands: { usage: "NAME|URL...", min: 1 },
  examples: [
    "cursor-id mcp login linear",
    "cursor-id mcp login linear --account work --scope read",
  ],
  async run(context, flags, operands) {
    const { env, terminal } = context;
    const servers = [...new Set(operands)].map((it) => chooseServer(it, { env, ...flags }));
    servers.forEach(refusePlugin);
    const forOne = FOR_ONE_SERVER.find((name) => flags[name]);
    if (forOne && servers.length > 1) throw usageError(`--${forOne} goes with one server`);
    const options = {
      client: clientOf(env, flags),
      scopes: flags.scope,
      choices: {
        resource: flags.resource,
        issuer: flags.issuer?.trim(),
        params: Object.fromEntries(flags.param ?? []),
      },
      redirectUri: flags["redirect-uri"],
      caFile: flags["ca-file"] && absolutePath(flags["ca-file"]),
      invite: inviter(context, { opensBrowser: !flags["no-browser"] }),
      waitMs: flags.timeout,
      verbose: flags.verbose,
    };

    const reports: object[] = [];
    for (const chosen of servers) {
      try {
        const { account, scopes, tokens } = await signIn(context, chosen, options);
        const name = chosen.declared?.name ?? null;
        reports.push({ name, account, scopes, renewable: tokens.refresh !== undefined });
        const as = account === DEFAULT_ACCOUNT ? "" : ` as ${account}`;
        if (!flags.json) {
          terminal.lines([`Signed in to ${chosen.label}${as}.`, ...nextStep(chosen)]);
        }
      } catch (error) {
        if (servers.length === 1) throw error;
        terminal.diagnose("error", `not signed in to ${chosen.label}: ${oneLineOf(error)}`);
      }
    }
    if (flags.json) terminal.json(operands.length === 1 ? reports[0] : reports);
    return reports.length < servers.length ? "no" : undefined;
  },
});

/** Cursor owns a plugin's file, so its servers cannot be routed. */
function refusePlugin({ declared }: ChosenServer): void {
  if (!declared?.plugin) return;
  const login = shellCommand("agent", "mcp", "login", declared.name);
  throw usageError(
    `${declared.name} belongs to the plugin ${declared.plugin}, so Cursor has to sign in to it`,
    `to sign in once for every worktree, run: cursor-id mcp setup && ${login}`,
  );
}

function clientOf(env: Env, given: FlagValues<typeof flags>): LoginOptions["client"] {
  const { "client-id": id, "client-secret-env": variable } = given;
  if (variable && !id) throw usageError("--client-secret-env goes with --client-id");
  return id ? { id, secret: variable && variableOf(env, variable).trim() } : undefined;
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
