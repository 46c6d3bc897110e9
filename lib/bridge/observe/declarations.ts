// Where each workspace says that its servers are.
import { type McpConfig, readMcpConfig, variablesIn } from "../../cursor/mcp_config.ts";
import { type Env, withOverrides } from "../../system/env.ts";
import type { Bridge } from "../bridge.ts";
import { type Endpoint, toEndpoint } from "../endpoint.ts";
import type { Declarations } from "../snapshot.ts";
import type { Launch } from "../store/ledger.ts";

export function readDeclarations(
  bridge: Bridge,
  workspaces: string[],
  { globalServers, launches }: { globalServers: McpConfig; launches: Launch[] },
): Map<string, Declarations> {
  const launchOf = new Map(launches.map((launch) => [launch.workspace, launch]));
  const declarations = new Map<string, Declarations>();
  for (const workspace of new Set(workspaces)) {
    const own = ownConfigOf(workspace);
    const env = envOf(bridge, launchOf.get(workspace));
    const endpoints = new Map<string, Endpoint>();
    for (const { file, urls } of own.problem ? [] : [globalServers, own]) {
      for (const [server, url] of urls) {
        if (url === undefined) endpoints.delete(server);
        else endpoints.set(server, toEndpoint(url, { file, env, workspace }));
      }
    }
    declarations.set(workspace, { own, endpoints });
  }
  return declarations;
}

/** Adds the variables that Cursor is about to have in the workspace's URLs. */
export function launchRecord(bridge: Bridge, { workspace, profile }: Launch): Launch {
  const env = envOf(bridge, { workspace, profile });
  const configs = [readMcpConfig(bridge.home.globalServers), ownConfigOf(workspace)];
  const urls = configs.flatMap(({ urls }) => [...urls.values()]);
  const names = [...new Set(urls.flatMap((url) => variablesIn(url ?? "")))];
  if (names.length === 0) return { workspace, profile };
  return { workspace, profile, variables: names.map((name) => [name, env(name) ?? null]) };
}

function ownConfigOf(workspace: string): McpConfig {
  return readMcpConfig(`${workspace}/.cursor/mcp.json`);
}

function envOf({ env, config }: Bridge, launch: Launch | undefined): Env {
  const { profile = "", variables = [] } = launch ?? {};
  const recorded = Object.fromEntries(variables.map(([name, value]) => [name, value ?? ""]));
  return withOverrides(env, { ...recorded, ...config.profiles[profile]?.env });
}
