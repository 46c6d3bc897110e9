// Where each workspace says that its servers are.
import { type McpConfig, readMcpConfig, variablesIn } from "../../cursor/mcp_config.ts";
import { type Env, withOverrides } from "../../system/env.ts";
import type { Bridge } from "../bridge.ts";
import { type Endpoint, isSameUrl, toEndpoint } from "../endpoint.ts";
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
    const launch = launchOf.get(workspace) ?? { workspace };
    const endpoints = new Map<string, Endpoint>();
    for (const { file, urls } of own.problem ? [] : [globalServers, own]) {
      for (const [server, url] of urls) {
        if (url === undefined) endpoints.delete(server);
        else endpoints.set(server, endpointOf(bridge, launch, { declared: url, file }));
      }
    }
    declarations.set(workspace, { own, endpoints });
  }
  return declarations;
}

/** Notes what the workspace's URLs come to, with the variables that Cursor is about to have. */
export function launchRecord(bridge: Bridge, launch: Launch): Launch {
  const { workspace, profile } = launch;
  const configs = [readMcpConfig(bridge.home.globalServers), ownConfigOf(workspace)];
  const urls = configs.flatMap(({ file, urls }) =>
    [...urls.values()].flatMap((declared = "") => {
      if (variablesIn(declared).length === 0) return [];
      const { url, needs } = endpointOf(bridge, launch, { declared, file });
      return { declared, url, needs };
    })
  );
  return { workspace, profile, urls: urls.length > 0 ? urls : undefined };
}

function endpointOf(
  bridge: Bridge,
  launch: Launch,
  { declared, file }: { declared: string; file: string },
): Endpoint {
  const { workspace, urls } = launch;
  const here = toEndpoint(declared, { file, env: envOf(bridge, launch), workspace });
  const recorded = urls?.find((it) => it.declared === declared);
  // Where the two agree, this process has more to show than a digest.
  if (!recorded || isSameUrl(recorded.url ?? "", here.url ?? null)) return here;
  return { url: recorded.url, declared, needs: recorded.needs, file };
}

function ownConfigOf(workspace: string): McpConfig {
  return readMcpConfig(`${workspace}/.cursor/mcp.json`);
}

function envOf({ env, config }: Bridge, { profile = "", variables = [] }: Launch): Env {
  const recorded = Object.fromEntries(variables.map(([name, value]) => [name, value ?? ""]));
  return withOverrides(env, { ...recorded, ...config.profiles[profile]?.env });
}
