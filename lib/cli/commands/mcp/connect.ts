import { mintedTokens, type TokenSource } from "../../../mcp/credential.ts";
import { checkedHeaders } from "../../../mcp/headers.ts";
import { Relay } from "../../../mcp/relay/relay.ts";
import { Remote } from "../../../mcp/relay/remote.ts";
import { serverUrl } from "../../../mcp/server_url.ts";
import { SignInFile } from "../../../mcp/sign_in/store.ts";
import { storedTokens } from "../../../mcp/sign_in/stored_tokens.ts";
import { standardInput } from "../../../system/blocking.ts";
import { readCertificates } from "../../../system/certificates.ts";
import { Deadline, type Progress, sleep, within } from "../../../system/deadline.ts";
import { MINUTE, SECOND } from "../../../system/duration.ts";
import type { Env } from "../../../system/env.ts";
import { attempt, reasonOf, usageError } from "../../../system/errors.ts";
import { absolutePath } from "../../../system/paths.ts";
import { stopRequested } from "../../../system/signals.ts";
import { agentOf, mintFlags } from "../../args/agent_flags.ts";
import { command } from "../../args/command.ts";
import { type FlagValues, repeatable, text, timeoutFlag, toggle } from "../../args/flags.ts";
import { targetsFileFlag } from "../../args/target_flags.ts";
import { accountFlag, caFileFlag, variableOf } from "./flags.ts";

const flags = {
  account: accountFlag,
  aud: text("AUDIENCE", "Send the cloud agent's token for this audience, not a sign-in"),
  target: text("NAME", "Send this target's token, not a sign-in"),
  file: targetsFileFlag,
  header: repeatable(text("'NAME: VALUE'", "Send this header too")),
  "header-env": repeatable(text("NAME=VARIABLE", "Send a header whose value is in a variable")),
  "url-env": text("VARIABLE", "Take the URL from a variable"),
  "ca-file": caFileFlag,
  ...mintFlags,
  timeout: timeoutFlag("60s, for anything but a call's answer"),
  verbose: toggle("Log each request to standard error"),
};
type Flags = FlagValues<typeof flags>;

export default command({
  brief: "Relay MCP between standard input and output and a remote server",
  details: "An MCP client runs this as a stdio server. It adds your stored sign-in to each " +
    "request, or with --aud or --target a token of the cloud agent's. It ends when its input does.",
  flags,
  operands: { usage: "URL", max: 1 },
  examples: [
    "cursor-id mcp connect https://mcp.linear.app/mcp",
    "cursor-id mcp connect https://mcp.example.com/mcp --aud tools",
  ],
  async run({ env, terminal }, flags, [operand]) {
    const url = urlOf(env, { operand, variable: flags["url-env"] });
    const headers = headersOf(env, flags);
    checkOneCredential(flags, headers);
    const log = terminal.backgroundLog();
    const report: Progress | undefined = flags.verbose ? (line) => log.add(line) : undefined;
    const limitMs = flags.timeout ?? MINUTE;
    const deadline = () => new Deadline(limitMs, report);

    const signIn = flags.aud || flags.target || headers.authorization
      ? undefined
      : new SignInFile(env, { url, account: flags.account });
    const caFile = flags["ca-file"] ?? attempt(() => signIn?.read()?.caFile);
    const certificates = caFile && readCertificates(caFile);
    const tokens = signIn
      ? storedTokens(signIn, {
        deadline,
        certificates,
        warn: (message) => log.add(message),
        async loginCommand(scopes) {
          const { commandForUrl } = await import("../../../mcp/routing/login_command.ts");
          const caFile = flags["ca-file"] && absolutePath(flags["ca-file"]);
          return commandForUrl(url, { env, scopes, caFile, account: signIn.account });
        },
      })
      : await tokensFromFlags(env, { flags, deadline });

    const output = terminal.lineQueue();
    const relay = new Relay(new Remote(url, { tokens, headers, limitMs, certificates, report }), {
      write: (message) => output.add(message),
      room: () => output.room(),
      warn: (error) => log.add(reasonOf(error)),
    });
    const stopped = stopRequested();
    try {
      return await Promise.race([stopped, relay.run(standardInput), output.failed]);
    } finally {
      // The credential first, so that saying goodbye begins no refresh that a kill could cut off.
      await Promise.all([tokens.close?.(), relay.close()]);
      await within(SECOND, log.flushed());
      // A slow client gets all of its answers, unless we are told to stop.
      await Promise.race([output.failed, output.flushed(), stopped.then(() => sleep(SECOND))]);
    }
  },
});

function urlOf(env: Env, { operand, variable }: { operand?: string; variable?: string }): URL {
  if (operand && !variable) return serverUrl(operand);
  if (variable && !operand) return serverUrl(variableOf(env, variable));
  throw usageError("give the server's URL, or else --url-env");
}

function headersOf(env: Env, flags: Flags): Record<string, string> {
  function split(given: string, mark: string, form: string): [string, string] {
    const at = given.indexOf(mark);
    if (at < 1) throw usageError(`a header is not in the form ${form}`);
    return [given.slice(0, at), given.slice(at + 1)];
  }
  return checkedHeaders([
    ...(flags.header ?? []).map((given) => split(given, ":", "--header 'NAME: VALUE'")),
    ...(flags["header-env"] ?? []).map((given): [string, string] => {
      const [name, variable] = split(given, "=", "--header-env NAME=VARIABLE");
      return [name, variableOf(env, variable)];
    }),
  ]);
}

function checkOneCredential(flags: Flags, headers: Record<string, string>): void {
  const [first, second] = Object.entries({
    "--aud": flags.aud,
    "--target": flags.target,
    "--account": flags.account,
    "an Authorization header": headers.authorization,
  }).filter(([, value]) => value).map(([name]) => name);
  if (second) throw usageError(`${first} and ${second} each choose the credential; give one`);
  if (flags["sub-claim"] && !flags.aud) throw usageError("--sub-claim goes with --aud");
  if (flags.file && !flags.target) throw usageError("--file goes with --target");
}

async function tokensFromFlags(
  env: Env,
  { flags, deadline }: { flags: Flags; deadline(): Deadline },
): Promise<TokenSource> {
  const { aud, target: name, "sub-claim": subClaim } = flags;
  if (aud) {
    const [{ getToken }, { checkTokenRequest }] = await Promise.all([
      import("../../../identity/get_token.ts"),
      import("../../../identity/token_request.ts"),
    ]);
    checkTokenRequest({ aud, subClaim });
    const agent = agentOf(env, flags);
    return mintedTokens(
      (fresh) => getToken(agent, { aud, subClaim, fresh, deadline: deadline() }),
      `check that it accepts this agent's tokens for the audience ${aud}`,
    );
  }
  if (name) {
    const [{ findTarget }, { targetToken }] = await Promise.all([
      import("../../../wiring/targets_file/find.ts"),
      import("../../../targets/token.ts"),
    ]);
    const [agent, target] = [agentOf(env, flags), await findTarget(env, name, flags.file)];
    return mintedTokens(
      (fresh) => targetToken(target, { agent, env, fresh, deadline: deadline() }),
      `check that it accepts the tokens of the target ${name}`,
    );
  }
  return {
    held: () => ({}),
    isExpected: () => false,
    advice: () => "check the Authorization header",
  };
}
