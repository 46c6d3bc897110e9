import { MAX_SOURCE_BYTES, readAuthFile } from "../../cursor/auth_file.ts";
import { authFilePath } from "../../cursor/home.ts";
import { readMcpConfig } from "../../cursor/mcp_config.ts";
import { listProjects } from "../../cursor/projects.ts";
import { userHome } from "../../system/env.ts";
import { attempt } from "../../system/errors.ts";
import type { Bridge } from "../bridge.ts";
import {
  type Format1,
  type Surroundings,
  upgradeFormat1,
  workspacesIn,
} from "../store/format_1.ts";
import { emptyLedger, type Ledger } from "../store/ledger.ts";
import { readLedger } from "../store/ledger_file.ts";
import { readDeclarations } from "./declarations.ts";
import { exclusionTest, statedRoots } from "./exclusions.ts";

/** The ledger in its present form, whatever its file's format. Without a usable file it is empty. */
export function loadLedger(bridge: Bridge): { ledger: Ledger; text?: string; problem?: string } {
  const { ledger = emptyLedger(), format1, ...file } = readLedger(bridge.home);
  return {
    ...file,
    ledger: format1 ? upgradeFormat1(format1, surroundingsOf(bridge, format1)) : ledger,
  };
}

function surroundingsOf(bridge: Bridge, old: Format1): Surroundings {
  const { home, env, config } = bridge;
  // A root that cannot be resolved stops a sync later, and must not stop `unlink` here.
  const roots = statedRoots(env, { lastConfig: config, excludedRoots: old.excludedRoots });
  const exclusionOf = attempt(() => exclusionTest(roots, userHome(env)));
  const files = listProjects(home).flatMap((slug) => {
    const path = authFilePath(home, slug);
    const file = attempt(() =>
      readAuthFile(path, { info: Deno.lstatSync(path), maxBytes: MAX_SOURCE_BYTES })
    );
    if (!file?.entries) return [];
    const isExcluded = !!exclusionOf?.({ slug, folders: [], repositories: [] });
    return { slug, entries: file.entries, at: file.info.mtime?.getTime() ?? 0, isExcluded };
  });
  const known = { globalServers: readMcpConfig(home.globalServers), launches: old.launches };
  return {
    files: files.sort((a, b) => a.at - b.at),
    declarations: readDeclarations(bridge, workspacesIn(old), known),
  };
}
