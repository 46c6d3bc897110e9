import { LOG_LEVELS, ServeHandler } from "../../../service/endpoints.ts";
import { changesOf } from "../../../service/file_changes.ts";
import { type Address, serveHttp } from "../../../service/listener.ts";
import { Metrics } from "../../../service/metrics.ts";
import { within } from "../../../system/deadline.ts";
import { formatDuration, SECOND } from "../../../system/duration.ts";
import { reasonOf, usageError } from "../../../system/errors.ts";
import { readFoundFile } from "../../../system/read.ts";
import { stopRequested } from "../../../system/signals.ts";
import type { Outage } from "../../../verify/key_store.ts";
import { command } from "../../args/command.ts";
import { choice, parsed } from "../../args/flags.ts";
import { BRIEFS } from "../briefs.ts";
import { policyOf, verifierFlags, verifierOf } from "../verify/flags.ts";

export const DEFAULT_ADDRESS: Address = { hostname: "127.0.0.1", port: 8787 };
const UPKEEP_INTERVAL_MS = 500;

export default command({
  brief: BRIEFS.serve,
  details: "/verify answers 200 with X-Cursor-* headers, 401 for a missing or invalid token, 403 " +
    "for an agent that the policy does not admit, and 503 if it cannot tell. It also has " +
    "/healthz, /readyz and /metrics. Decisions go to standard output as lines of JSON. A changed " +
    "--policy file takes effect by itself.",
  flags: {
    listen: parsed("HOST:PORT", "Where to listen (default 127.0.0.1:8787)", parseAddress),
    log: choice(LOG_LEVELS, "What to log (default first: refusals and each token's first use)"),
    ...verifierFlags,
  },
  examples: ["cursor-id serve --aud https://api.example.com --team 123"],
  async run({ env, terminal }, flags) {
    const [notes, log] = [terminal.backgroundLog(), terminal.backgroundOutput()];
    const note = (message: string) => notes.add(message);
    log.onLoss = (count) => note(`dropped ${count} lines of the log, which was not being read`);
    const metrics = new Metrics();
    // Before the policy is read, so that no change can fall between the two.
    const hasPolicyChanged = flags.policy ? changesOf(flags.policy) : undefined;
    let keyTrouble: string | undefined;
    let verifier = await verifierOf(flags, {
      env,
      progress: flags.verbose ? note : undefined,
      patienceMs: 0,
      onFetch: reportFetch,
    });
    const endpoints = new ServeHandler(verifier, { metrics, log, logLevel: flags.log ?? "first" });

    function reportFetch(outage: Outage | undefined): void {
      metrics.keyFetches[outage ? "failed" : "ok"]++;
      if (outage?.message === keyTrouble) return;
      keyTrouble = outage?.message;
      if (!outage) return note("got the issuer's keys again");
      const { isReady, ageMs } = verifier.keys;
      const fallback = isReady
        ? `using a copy that is ${formatDuration(ageMs)} old`
        : "answering 503";
      note(`cannot get the issuer's keys: ${outage.message}; ${fallback}`);
    }

    async function reloadPolicy(path: string): Promise<void> {
      try {
        const { readPolicy } = await import("../../../verify/policy_file.ts");
        // Only a regular file is opened. A pipe in its place would block every request.
        const file = readPolicy(path, (path, maxBytes) => readFoundFile(path, { maxBytes }));
        const policy = await policyOf(flags, env, file);
        const isSameIssuer = policy.issuer === verifier.policy.issuer;
        const keys = isSameIssuer ? verifier.keys : verifier.keysOf(policy.issuer);
        endpoints.use(verifier = { ...verifier, policy, keys });
        metrics.policyReloads.ok++;
        note(`reloaded the policy ${path}`);
      } catch (error) {
        metrics.policyReloads.failed++;
        note(`keeping the old policy: ${reasonOf(error)}`);
      }
    }
    // Keys must be there before the first request, and stay there when no request comes.
    verifier.keys.refreshIfDue();
    const upkeep = setInterval(() => {
      verifier.keys.refreshIfDue();
      if (flags.policy && hasPolicyChanged?.()) reloadPolicy(flags.policy);
    }, UPKEEP_INTERVAL_MS);

    await serveHttp(flags.listen ?? DEFAULT_ADDRESS, {
      handler: (request) => endpoints.answer(request),
      stopped: stopRequested({ outlivesTerminal: true }),
      note,
    }).finally(() => clearInterval(upkeep));
    await within(SECOND, Promise.all([notes.flushed(), log.flushed()]));
  },
});

function parseAddress(text: string): Address {
  const [, host, port] = /^(?:\[?([^\s[\]/]*)\]?:)?(\d{1,5})$/.exec(text.trim()) ?? [];
  if (!port || Number(port) > 65535) {
    throw usageError("not HOST:PORT", "write it like 127.0.0.1:8787");
  }
  return { hostname: host || DEFAULT_ADDRESS.hostname, port: Number(port) };
}
