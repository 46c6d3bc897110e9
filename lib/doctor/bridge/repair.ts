import { type HomeAccess, locked } from "../../bridge/bridge.ts";
import { readConfig } from "../../bridge/config.ts";
import { reportOf, syncLines } from "../../bridge/events.ts";
import type { BridgeHome } from "../../bridge/home.ts";
import { carryOut } from "../../bridge/sync.ts";
import { ensureWatcher } from "../../bridge/watcher/control.ts";
import { authFilePath } from "../../cursor/home.ts";
import type { Env } from "../../system/env.ts";
import { reasonOf } from "../../system/errors.ts";
import { recoverLeftoversOf } from "../../system/file_version.ts";
import { basename, dirname } from "../../system/paths.ts";
import { repairFiles, type Repairs } from "../file_repairs.ts";
import type { Section } from "../finding.ts";
import { examineBridge } from "./examine.ts";

/** Makes every repair that loses and widens nothing, under the bridge's lock. */
export function repairBridge(access: HomeAccess, env: Env): Promise<Repairs> {
  const { home, dryRun } = access;
  const repairs: Repairs = { actions: [], failures: [] };
  const { actions, failures } = repairs;
  return locked(access, async () => {
    let sections = await examineBridge(access, env);
    repairFiles(sections, { kind: "restrict", repairs, dryRun });
    // An unreadable master hides what else is wrong.
    if (actions.length > 0 && !dryRun) sections = await examineBridge(access, env);
    if (!dryRun && recoverSaves(home, sections)) {
      actions.push("clear what an interrupted run left behind");
      sections = await examineBridge(access, env);
    }
    repairFiles(sections, { kind: "remove", repairs, dryRun });

    const kinds = sections.flatMap(({ findings }) => findings.map(({ repair }) => repair?.kind));
    if (!kinds.includes("sync") && !kinds.includes("watch")) return repairs;
    try {
      const bridge = { ...access, env, config: readConfig(env) };
      const report = reportOf((await carryOut(bridge, { kind: "sync" })).events);
      if (kinds.includes("sync")) actions.push(`sync ${home.master}`, ...syncLines(report));
      if (kinds.includes("watch")) {
        const warnings: string[] = [];
        const pid = await ensureWatcher(bridge, (warning) => warnings.push(warning));
        // A watcher that only has to poll is a finding of its own.
        if (!pid) failures.push(...warnings);
        if (pid || dryRun) actions.push(`start a watcher${pid ? ` (process ${pid})` : ""}`);
      }
    } catch (error) {
      failures.push(`cannot sync: ${reasonOf(error)}`);
    }
    return repairs;
  });
}

/** Puts back any save among the leftovers, and says whether there were leftovers at all. */
function recoverSaves(home: BridgeHome, sections: Section[]): boolean {
  const folders = sections.flatMap(({ findings }) => findings)
    .filter(({ id }) => id === "temp-leftover").map(({ path }) => dirname(path));
  for (const folder of new Set(folders)) {
    recoverLeftoversOf(folder === home.dir ? home.master : authFilePath(home, basename(folder)));
  }
  return folders.length > 0;
}
