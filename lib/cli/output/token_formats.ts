import type { Token } from "../../identity/token_request.ts";
import { formatTime } from "../../system/clock.ts";
import { SECOND } from "../../system/duration.ts";
import type { Env } from "../../system/env.ts";
import { attempt, usageError } from "../../system/errors.ts";
import { parseJsonObject } from "../../system/json.ts";
import { dirname } from "../../system/paths.ts";
import { isFolder } from "../../system/read.ts";
import { writeAtomic } from "../../system/write.ts";
import type { Context } from "../args/command.ts";
import { choice, type FlagValues, text, toggle } from "../args/flags.ts";
import { googleSuccess } from "./google_output.ts";

/** kube-apiserver allows no leeway, so kubectl is told to come back this much early. */
const KUBERNETES_MARGIN_SECONDS = 30;

const TOKEN_FORMATS = {
  // No newline: STS and Google take a token file's bytes untrimmed.
  jwt: ({ token }: Token): string => token,
  json: ({ token, expiresAt }: Token): string =>
    `${JSON.stringify({ token, expires_at: expiresAt })}\n`,
  header: ({ token }: Token): string => `Authorization: Bearer ${token}\n`,
  gcp: (token: Token): string => `${googleSuccess(token)}\n`,
  kubectl: execCredential,
};

export type TokenFormat = keyof typeof TOKEN_FORMATS;

/** For every command that prints a token. */
export const outputFlags = {
  format: choice(Object.keys(TOKEN_FORMATS) as TokenFormat[], "What to print (default jwt)"),
  json: toggle("Short for --format json"),
  output: text("FILE", "Write to this file, atomically and at mode 0600"),
};

export interface TokenOutput {
  format: TokenFormat;
  render(token: Token): string;
  /** Prints the token, or writes it to the file. */
  deliver(token: Token): void;
}

/** Checks the flags at once, so that a mistake in them costs no mint. */
export function tokenOutput(
  { env, terminal }: Context,
  flags: FlagValues<typeof outputFlags>,
): TokenOutput {
  const format = flags.format ?? (flags.json ? "json" : "jwt");
  if (flags.json && format !== "json") throw usageError(`--json contradicts --format ${format}`);
  if (flags.output) checkOutput(flags.output);
  const render = (token: Token) => TOKEN_FORMATS[format](token, env);
  function deliver(token: Token): void {
    const content = render(token);
    if (flags.output) writeAtomic(flags.output, content);
    else terminal.write(format === "jwt" && terminal.isInteractive ? `${content}\n` : content);
  }
  return { format, render, deliver };
}

/** A rename would put a file in the place of a device or a link, such as /dev/stdout. */
function checkOutput(path: string): void {
  if (path === "-" || attempt(() => Deno.lstatSync(path).isFile) === false) {
    throw usageError(`--output ${path} is not a regular file`, "name a file, or drop --output");
  }
  if (!isFolder(dirname(path))) {
    throw usageError(`--output ${path}: there is no folder ${dirname(path)}`, "create it first");
  }
}

function execCredential({ token, expiresAt }: Token, env: Env): string {
  const asked = attempt(() => parseJsonObject(env("KUBERNETES_EXEC_INFO") ?? "{}").apiVersion);
  const expiry = formatTime((expiresAt - KUBERNETES_MARGIN_SECONDS) * SECOND);
  const credential = {
    apiVersion: typeof asked === "string" ? asked : "client.authentication.k8s.io/v1",
    kind: "ExecCredential",
    status: { token, expirationTimestamp: expiry },
  };
  return `${JSON.stringify(credential)}\n`;
}
