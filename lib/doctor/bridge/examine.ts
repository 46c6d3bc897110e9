import type { HomeAccess } from "../../bridge/bridge.ts";
import type { Env } from "../../system/env.ts";
import type { Finding, Section } from "../finding.ts";
import { runCheck } from "../run_check.ts";
import {
  checkApprovals,
  checkMemberFiles,
  checkMemberFolders,
  checkOtherLinks,
} from "./link_checks.ts";
import { checkLedger, checkLeftovers, checkMaster } from "./master_checks.ts";
import { checkMoves } from "./move_checks.ts";
import {
  checkDoubleDeclarations,
  checkDoubt,
  checkRotation,
  checkWatcher,
} from "./refresh_checks.ts";
import { checkExclusions, checkSourceEntries, checkSourceFiles } from "./source_checks.ts";
import { type Survey, surveyHome } from "./survey.ts";

type Check = (survey: Survey) => Iterable<Finding> | Promise<Finding[]>;

const BRIDGE_CHECKS: Record<string, Check[]> = {
  "Master and ledger": [checkMaster, checkLedger, checkLeftovers],
  Links: [checkMemberFiles, checkMemberFolders, checkMoves, checkOtherLinks, checkApprovals],
  Refreshes: [checkWatcher, checkDoubt, checkDoubleDeclarations, checkRotation],
  Sources: [checkSourceFiles, checkSourceEntries, checkExclusions],
};

/** Checks the Cursor home, and changes nothing in it. */
export async function examineBridge(access: HomeAccess, env: Env): Promise<Section[]> {
  const { home, deadline } = access;
  if (!home.exists) {
    return [{ title: "Bridge", findings: [], skipped: `no Cursor home at ${home.dir}` }];
  }
  const survey = surveyHome(access, env);
  const sections: Section[] = [{ title: "Bridge", findings: survey.obstacles }];
  const limits = { path: home.dir, limitMs: deadline.totalMs };
  for (const [title, checks] of Object.entries(BRIDGE_CHECKS)) {
    let findings: Finding[] = [];
    for (const check of checks) {
      findings = findings.concat(await runCheck(() => check(survey), limits));
    }
    // A sync without the config or the ledger would forget what must not be shared.
    if (!survey.decision || survey.decision.snapshot.ledgerFile.problem) {
      for (const found of findings) {
        if (found.repair && !("path" in found.repair)) found.repair = undefined;
      }
    }
    const isIncomplete = !survey.decision && findings.length === 0;
    sections.push({
      title,
      findings,
      skipped: isIncomplete ? "another error comes first" : undefined,
    });
  }
  return sections;
}
