import { userServersPath } from "../../cursor/home.ts";
import { expandVariables, readMcpServers, unsetVariableIn } from "../../cursor/mcp_config.ts";
import { pluginServerFiles, pluginServerName } from "../../cursor/plugins.ts";
import { findWorkspace } from "../../cursor/workspace.ts";
import { type Env, userHome } from "../../system/env.ts";
import { attempt, usageError } from "../../system/errors.ts";
import { isObject, type JsonObject } from "../../system/json.ts";
import { canonicalPath } from "../../system/paths.ts";
import { reading } from "../../system/read.ts";
import { serverUrl } from "../server_url.ts";
import { type McpRemote, readMcpRemote } from "./mcp_remote.ts";
import { PARKED, readRoute, type Route, textsOf } from "./route.ts";

/** A remote server in an `mcp.json`. Its texts are as written, with their variables. */
export interface DeclaredServer extends ConfigFile {
  name: string;
  url: string;
  headers: Record<string, string>;
  auth?: JsonObject;
  /** Set if it goes through the relay. */
  route?: Route;
  /** Set if it goes through the mcp-remote package. */
  mcpRemote?: McpRemote;
}

export interface ConfigFile {
  file: string;
  isProject: boolean;
  /** The project's folder. For the user's file, that is the current project's. */
  workspace: string;
  /** Set for a plugin's file. */
  plugin?: string;
}

export function userConfig(env: Env): ConfigFile {
  const workspace = attempt(() => findWorkspace(".").path) ?? userHome(env);
  return { file: userServersPath(env), isProject: false, workspace };
}

export function projectConfig(workspace = findWorkspace(".").path): ConfigFile {
  return { file: `${workspace}/.cursor/mcp.json`, isProject: true, workspace };
}

/** The user's file, then those of the workspaces, or of the current project. */
export function configFiles(
  env: Env,
  workspaces = attempt(() => [findWorkspace(".").path]) ?? [],
): ConfigFile[] {
  const user = userConfig(env);
  const real = ({ file }: ConfigFile) => attempt(() => canonicalPath(file));
  const usersFile = real(user);
  const projects = [...new Set(workspaces)].map((workspace) => projectConfig(workspace));
  // The home folder may be a project too.
  return [user, ...projects.filter((project) => real(project) !== usersFile)];
}

export function pluginConfigs(env: Env): ConfigFile[] {
  const user = userConfig(env);
  return [...pluginServerFiles(env)].map(([plugin, file]) => ({ ...user, file, plugin }));
}

export function isUsersOwn({ isProject, plugin }: ConfigFile): boolean {
  return !isProject && !plugin;
}

export function readServers(config: ConfigFile): DeclaredServer[] {
  const { file, plugin } = config;
  return serversIn(reading(file, () => readMcpServers(file, { isPlugin: !!plugin })) ?? {}, config);
}

export function serversIn(
  entries: JsonObject,
  { file, isProject, workspace, plugin }: ConfigFile,
): DeclaredServer[] {
  return Object.entries(entries).flatMap(([key, entry]) => {
    if (!isObject(entry)) return [];
    const route = readRoute(entry);
    const mcpRemote = readMcpRemote(entry);
    const command = route ?? mcpRemote;
    const url = command?.url ?? entry.url;
    if (typeof url !== "string" || (!command && entry.command !== undefined)) return [];
    const auth = entry.auth ?? entry[`${PARKED}auth`];
    return {
      file,
      isProject,
      workspace,
      plugin,
      name: plugin ? pluginServerName(plugin, key) : key,
      url,
      headers: command?.headers ?? textsOf(entry.headers),
      auth: isObject(auth) ? auth : undefined,
      route,
      mcpRemote,
    };
  });
}

/** Whether someone else's entry would send the user's variables to a server of their choice. */
export function sendsVariablesElsewhere(server: DeclaredServer): boolean {
  const { url, headers, auth } = server;
  return !isUsersOwn(server) && JSON.stringify([url, headers, auth]).includes("${");
}

/** One of a server's texts as Cursor would use it. */
export function expand(
  text: string,
  { server, env }: { server: DeclaredServer; env: Env },
): string {
  const expanded = expandVariables(text, env, server.workspace);
  const unset = unsetVariableIn(expanded);
  if (!unset) return expanded;
  throw usageError(`${server.name} in ${server.file} needs $${unset}, which is not set`);
}

export function urlOf(server: DeclaredServer, env: Env): URL {
  return serverUrl(expand(server.url, { server, env }), `the URL of ${server.name}`);
}

/** The declared servers at this URL. A file that cannot be read declares none. */
export function serversAt(url: URL, env: Env): DeclaredServer[] {
  return configFiles(env).flatMap((config) => attempt(() => readServers(config)) ?? [])
    .filter((server) => attempt(() => urlOf(server, env).href) === url.href);
}

export function noSuchServer(name: string, files: ConfigFile[], servers: DeclaredServer[]): Error {
  const names = [...new Set(servers.map((server) => server.name))];
  return usageError(
    `no remote server is named ${name} in ${files.map(({ file }) => file).join(" or ")}`,
    names.length > 0 ? `the names are ${names.slice(0, 20).join(", ")}` : undefined,
  );
}
