import { examineBridge } from "../../../doctor/bridge/examine.ts";
import { repairBridge } from "../../../doctor/bridge/repair.ts";
import type { Repairs } from "../../../doctor/file_repairs.ts";
import type { Section } from "../../../doctor/finding.ts";
import { examineIdentity } from "../../../doctor/identity/examine.ts";
import type { Identity } from "../../../doctor/identity/identity_checks.ts";
import { examineMcp } from "../../../doctor/mcp/examine.ts";
import { repairMcp } from "../../../doctor/mcp/repair.ts";
import { examineTargets } from "../../../doctor/targets/examine.ts";
import { findSocket } from "../../../identity/agent_socket.ts";
import { checkTokenRequest } from "../../../identity/token_request.ts";
import { SECOND } from "../../../system/duration.ts";
import { usageError } from "../../../system/errors.ts";
import { mintFlags } from "../../args/agent_flags.ts";
import { command } from "../../args/command.ts";
import { choice, jsonFlag, text, timeoutFlag, toggle } from "../../args/flags.ts";
import { homeAccessOf } from "../bridge/flags.ts";
import { BRIEFS } from "../briefs.ts";
import { countOf, renderReport } from "./report.ts";

const DEFAULT_CHECK_LIMIT_MS = 10 * SECOND;

export default command({
  brief: BRIEFS.doctor,
  details: "Checks the bridge, the MCP relay, and the agent's identity and targets. Changes " +
    "nothing without --fix. Errors exit 1; warnings exit 0 unless --strict.",
  flags: {
    only: choice(
      ["bridge", "mcp", "identity", "targets"],
      "Check one part; identity includes targets",
    ),
    fix: toggle("Repair what can be repaired without losing or widening anything"),
    "dry-run": toggle("With --fix, only show the plan"),
    strict: toggle("Exit 1 on warnings too"),
    verbose: toggle("List every finding, however many are alike"),
    json: jsonFlag,
    aud: text("AUDIENCE", "Mint the trial token for this audience"),
    "sub-claim": mintFlags["sub-claim"],
    socket: mintFlags.socket,
    "ca-file": text("FILE", "Also trust these PEM certificates for the issuer"),
    timeout: timeoutFlag("10s for each check"),
  },
  examples: [
    "cursor-id doctor",
    "cursor-id doctor --fix --dry-run",
    "cursor-id doctor --only identity --json",
  ],
  async run(context, flags) {
    const { env, terminal } = context;
    const { only, verbose, "dry-run": dryRun, timeout = DEFAULT_CHECK_LIMIT_MS } = flags;
    if (dryRun && !flags.fix) throw usageError("--dry-run goes with --fix");
    const request = { aud: flags.aud ?? "cursor-id-doctor", subClaim: flags["sub-claim"] };
    checkTokenRequest(request);

    const isWanted = (part: typeof only) => only === undefined || only === part;
    const repairs: Repairs | undefined = flags.fix ? { actions: [], failures: [] } : undefined;
    const sections: Section[] = [];
    let identity: Identity | undefined;

    if (isWanted("bridge")) {
      const access = homeAccessOf(context, { ...flags, timeout });
      if (repairs && access.home.exists) Object.assign(repairs, await repairBridge(access, env));
      sections.push(...await examineBridge(access, env));
    }
    if (isWanted("mcp")) {
      const examine = () => examineMcp({ env, limitMs: timeout });
      if (repairs) repairMcp(await examine(), { env, repairs, dryRun });
      sections.push(...await examine());
    }
    const options = { env, socket: findSocket(env, flags.socket), limitMs: timeout };
    if (isWanted("identity")) {
      terminal.progress(false)?.("checking the socket and the issuer");
      const examined = await examineIdentity({ ...options, ...request, caFile: flags["ca-file"] });
      identity = examined.identity;
      sections.push(...examined.sections);
    }
    if (isWanted("identity") || isWanted("targets")) {
      terminal.progress(false)?.("checking the targets");
      sections.push(...await examineTargets(options));
    }

    const findings = sections.flatMap((section) => section.findings);
    const [errors, warnings] = [countOf(findings, "error"), countOf(findings, "warning")];
    for (const failure of repairs?.failures ?? []) terminal.diagnose("warning", failure);
    if (flags.json) {
      terminal.json({
        findings: findings.map(({ id, level, path, message, fix }) => ({
          id,
          level,
          path,
          message,
          fix,
        })),
        errors,
        warnings,
        skipped: sections.flatMap(({ title, skipped }) =>
          skipped ? { title, reason: skipped } : []
        ),
        identity: identity ?? null,
        repairs: repairs?.actions ?? [],
        dryRun,
      });
    } else terminal.write(renderReport({ sections, identity, repairs, dryRun, verbose }, terminal));
    return errors > 0 || (flags.strict && warnings > 0) ? "no" : undefined;
  },
});
