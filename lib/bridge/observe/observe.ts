// Step one: all the reading.
import { readMcpConfig } from "../../cursor/mcp_config.ts";
import { checkProjectsRoot } from "../../cursor/projects.ts";
import { now } from "../../system/clock.ts";
import { userHome } from "../../system/env.ts";
import { attempt } from "../../system/errors.ts";
import { canonicalPath } from "../../system/paths.ts";
import { isFolder } from "../../system/read.ts";
import type { Bridge } from "../bridge.ts";
import type { BridgeRequest, RootChanges } from "../request.ts";
import type { Snapshot } from "../snapshot.ts";
import { unpack } from "../store/idle.ts";
import type { Launch, Ledger } from "../store/ledger.ts";
import { readMaster } from "../store/master.ts";
import { launchRecord, readDeclarations } from "./declarations.ts";
import { exclusionTest, resolveRoot, statedRoots } from "./exclusions.ts";
import { loadLedger } from "./load_ledger.ts";
import { type Look, observeProjects } from "./projects.ts";

export function observe(bridge: Bridge, request: BridgeRequest, look: Look): Snapshot {
  const { home, env, config } = bridge;
  checkProjectsRoot(home);
  const { ledger: stored, ...ledgerFile } = loadLedger(bridge);
  const { exclude_roots, never_share } = config.isBroken ? stored.lastConfig : config;
  const path = config.path.startsWith("/") ? config.path : canonicalPath(config.path);
  const changesRoots = request.kind === "sync" || request.kind === "link";
  const ledger: Ledger = {
    ...stored,
    lastConfig: { path, exclude_roots, never_share },
    excludedRoots: rootsAfter(stored.excludedRoots, changesRoots ? request : {}),
    launches: launchesAfter(bridge, stored.launches, request),
  };
  const excludedRoots = statedRoots(env, ledger).map(resolveRoot);
  const { projects, idle } = observeProjects(home, {
    ledger,
    request,
    userHome: userHome(env),
    exclusionOf: exclusionTest(excludedRoots, userHome(env)),
    takesNews: request.kind !== "unlink" && !config.isBroken,
    look,
  });
  if (idle.length === 0) ledger.servers = ledger.servers.map(unpack);
  // `idle` stays, to mark the records that may need a full look.
  else if (look === "survey") {
    ledger.servers = ledger.servers.map((it) => ({ ...it, ...unpack(it) }));
  }

  const globalServers = readMcpConfig(home.globalServers);
  const workspaces = projects.flatMap(({ folders }) => folders).concat(ledger.formerLinks ?? []);
  const { wallMs, uptimeMs } = now();
  return {
    home,
    ledger,
    ledgerFile,
    projects,
    idle,
    globalServers,
    declarations: readDeclarations(bridge, workspaces, { globalServers, ...ledger }),
    excludedRoots,
    nowMs: wallMs,
    bootedAtMs: wallMs - uptimeMs,
    // Read last, so that Cursor has the least time to change it before it is replaced.
    master: readMaster(home),
  };
}

function rootsAfter(remembered: string[], { excludeRoots, includeRoots }: RootChanges): string[] {
  const dropped = includeRoots?.map((root) => attempt(() => resolveRoot(root)) ?? root);
  const roots = new Set([...remembered, ...excludeRoots?.map(resolveRoot) ?? []]);
  return [...roots].filter((root) => !dropped?.includes(root));
}

function launchesAfter(bridge: Bridge, remembered: Launch[], request: BridgeRequest): Launch[] {
  const launches = new Map(
    remembered.map((it) => [it.workspace, it.variables ? launchRecord(bridge, it) : it]),
  );
  const launched = request.kind === "link"
    ? request.workspaces.map(({ path }) => ({
      workspace: path,
      profile: request.profile,
      urls: request.urls,
    }))
    : [request.kind === "sync" && request.launch || []].flat();
  for (const launch of launched) launches.set(launch.workspace, launchRecord(bridge, launch));
  return [...launches.values()]
    .filter(({ workspace, profile, urls }) => (profile || urls) && isFolder(workspace));
}
