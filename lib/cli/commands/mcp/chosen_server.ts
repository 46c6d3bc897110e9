import { pluginServerName } from "../../../cursor/plugins.ts";
import {
  configFiles,
  type DeclaredServer,
  noSuchServer,
  pluginConfigs,
  projectConfig,
  readServers,
  sendsVariablesElsewhere,
  serversAt,
  urlOf,
} from "../../../mcp/routing/servers.ts";
import { serverUrl } from "../../../mcp/server_url.ts";
import { SignInFile } from "../../../mcp/sign_in/store.ts";
import { isAlias, readAlias } from "../../../mcp/url_alias.ts";
import type { Env } from "../../../system/env.ts";
import { attempt, usageError } from "../../../system/errors.ts";
import { shownUrl } from "../../../system/url.ts";

export interface ChosenServer {
  file: SignInFile;
  /** Its entry in an `mcp.json`, if it has one. */
  declared?: DeclaredServer;
  /** What to call it. */
  label: string;
}

/** The server that `login` or `logout` was given, by name or by URL. */
export function chooseServer(
  operand: string,
  { env, project, account }: { env: Env; project: boolean; account?: string },
): ChosenServer {
  let url: URL;
  let declared: DeclaredServer | undefined;
  if (isAlias(operand) || operand.includes("://")) {
    url = isAlias(operand) ? readAlias(operand, env) : serverUrl(operand);
    declared = serversAt(url, env).find(({ isProject }) => isProject === project);
  } else {
    declared = findByName(operand, { env, project });
    url = urlOf(declared, env);
  }
  const file = new SignInFile(env, { url, account: account ?? declared?.route?.account });
  return declared ? chosenEntry(declared, file) : { file, label: shownUrl(url) };
}

export function chosenEntry(declared: DeclaredServer, file: SignInFile): ChosenServer {
  return { file, declared, label: `${declared.name} (${shownUrl(file.url)})` };
}

/** The user's own file comes first, so that a repository cannot take over a name. */
function findByName(
  name: string,
  { env, project }: { env: Env; project: boolean },
): DeclaredServer {
  const files = project ? [projectConfig()] : configFiles(env);
  const seen: DeclaredServer[] = [];
  for (const config of files) {
    seen.push(...readServers(config));
    const found = seen.find((server) => server.name === name);
    if (!found) continue;
    if (project || !sendsVariablesElsewhere(found)) return found;
    throw usageError(
      `${name} in ${found.file} would send some of your variables to the server that it names`,
      "if you trust that file, add --project",
    );
  }
  const ofPlugins = (project ? [] : pluginConfigs(env))
    .flatMap((config) => attempt(() => readServers(config)) ?? []);
  const ofPlugin = ofPlugins.find((server) => server.name === name) ??
    ofPlugins.find((server) => server.name === pluginServerName(server.plugin ?? "", name));
  if (ofPlugin) return ofPlugin;
  // It may be a URL that lacks its scheme, and a URL may be secret.
  if (/[/?]/.test(name)) {
    throw usageError("that is neither a name nor a URL", "begin it with https://");
  }
  throw noSuchServer(name, files, [...seen, ...ofPlugins]);
}
