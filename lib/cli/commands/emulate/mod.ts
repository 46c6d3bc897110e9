import { startEmulator } from "../../../emulator/emulator.ts";
import { FAILURES } from "../../../emulator/socket_api.ts";
import { runChild } from "../../../system/child.ts";
import { usageError } from "../../../system/errors.ts";
import type { JsonObject } from "../../../system/json.ts";
import { canonicalPath } from "../../../system/paths.ts";
import { reading, readNamedFile } from "../../../system/read.ts";
import { stopRequested } from "../../../system/signals.ts";
import { MIB, shellExports } from "../../../system/text.ts";
import { normalizeRepository } from "../../../verify/repository.ts";
import { command } from "../../args/command.ts";
import {
  count,
  duration,
  type FlagValues,
  nameAndValue,
  parsed,
  repeatable,
  text,
  toggle,
} from "../../args/flags.ts";
import { BRIEFS } from "../briefs.ts";

const NUMERIC_CLAIMS = ["repo_count", "turn_start"];
const MINTED_CLAIMS = ["iss", "aud", "iat", "nbf", "exp", "jti", "nonce"];

const flags = {
  claim: repeatable(parsed("NAME=VALUE", "Set a claim", nameAndValue)),
  without: repeatable(text("NAME", "Leave a claim out, as team_id on a personal account")),
  repo: repeatable(parsed("URL", "A repository, the primary one first", normalizeRepository)),
  lifetime: duration("How long tokens live (default 5m)"),
  latency: duration("How long a mint takes (default 0)"),
  rate: count("Mints a minute (default 30)"),
  burst: count("Mints in a burst (default 10)"),
  "max-connections": count("Open connections (default 8)"),
  fail: parsed("LIST", "Fail the first mints like this: 503,429,reset,hang", parseFailures),
  socket: text("PATH", "Listen here (default: in a temporary folder)"),
  port: count("The issuer's loopback port (default: any free one)"),
  "tls-cert": text("FILE", "Serve the issuer over HTTPS with this PEM certificate"),
  "tls-key": text("FILE", "The certificate's PEM key"),
  verbose: toggle("Log each request to standard error"),
};

export default command({
  brief: BRIEFS.emulate,
  details: "With a command, runs it with CURSOR_AGENT_SOCKET and CURSOR_ID_ISSUER set. Without " +
    "one, prints those exports and serves until interrupted. The agent is user:42 in team 123, " +
    "working on github.com/acme/shop.",
  flags,
  child: "optional",
  examples: [
    "cursor-id emulate -- cursor-id issue --aud demo",
    "cursor-id emulate --fail 500,reset -- cursor-id issue --aud demo --verbose",
    "cursor-id emulate --claim team_id=7 -- cursor-id meta owner/team-id",
  ],
  async run(context, flags) {
    const { terminal, child } = context;
    const stopped = child.length === 0 ? stopRequested() : undefined;
    const emulator = await startEmulator({
      claims: claimsOf(flags),
      lifetimeMs: flags.lifetime,
      latencyMs: flags.latency,
      mintsPerMinute: flags.rate,
      burst: flags.burst,
      maxConnections: flags["max-connections"],
      failures: flags.fail,
      socketPath: flags.socket && canonicalPath(flags.socket),
      port: flags.port,
      tls: tlsOf(flags["tls-cert"], flags["tls-key"]),
      log: flags.verbose ? (line) => terminal.diagnose("note", line) : undefined,
    });
    const variables = {
      CURSOR_AGENT_SOCKET: emulator.socketPath,
      CURSOR_ID_ISSUER: emulator.issuer,
    };
    try {
      if (!stopped) return await runChild(child, { env: variables });
      terminal.write(shellExports(variables));
      await stopped;
    } finally {
      await emulator.close();
    }
  },
});

function parseFailures(list: string): string[] {
  const failures = list.split(",").map((name) => name.trim().toLowerCase());
  if (failures.every((name) => FAILURES.includes(name))) return failures;
  throw usageError(`each must be one of ${FAILURES.join(", ")}`);
}

function claimsOf({ claim = [], without = [], repo }: FlagValues<typeof flags>): JsonObject {
  const claims = Object.fromEntries([
    ...claim.map(([name, value]) => [name, NUMERIC_CLAIMS.includes(name) ? Number(value) : value]),
    ...(repo ? [["repo_urls", repo]] : []),
    ...without.map((name) => [name, undefined]),
  ]);
  const notNumeric = NUMERIC_CLAIMS.find((name) => Number.isNaN(claims[name]));
  if (notNumeric) throw usageError(`${notNumeric} must be a number`);
  const minted = MINTED_CLAIMS.find((name) => name in claims);
  if (minted) throw usageError(`the emulator sets ${minted} itself, at each mint`);
  return claims;
}

function tlsOf(certPath?: string, keyPath?: string): { cert: string; key: string } | undefined {
  if (!certPath && !keyPath) return undefined;
  if (!certPath || !keyPath) throw usageError("--tls-cert and --tls-key go together");
  const read = (path: string) => reading(path, () => readNamedFile(path, MIB));
  return { cert: read(certPath), key: read(keyPath) };
}
