import { userServersPath } from "../../cursor/home.ts";
import { expandVariables, readMcpServers, unsetVariableIn } from "../../cursor/mcp_config.ts";
import { findWorkspace } from "../../cursor/workspace.ts";
import { type Env, userHome } from "../../system/env.ts";
import { attempt, usageError } from "../../system/errors.ts";
import { isObject, type JsonObject } from "../../system/json.ts";
import { canonicalPath } from "../../system/paths.ts";
import { reading } from "../../system/read.ts";
import { serverUrl } from "../server_url.ts";
import { PARKED, readRoute, type Route, textsOf } from "./route.ts";

/** A remote server in an `mcp.json`. Its texts are as written, with their variables. */
export interface DeclaredServer extends ConfigFile {
  name: string;
  url: string;
  headers: Record<string, string>;
  auth?: JsonObject;
  /** Set if it goes through the relay. */
  route?: Route;
}

export interface ConfigFile {
  file: string;
  isProject: boolean;
  /** The project's folder. For the user's file, that is the current project's. */
  workspace: string;
}

export function userConfig(env: Env): ConfigFile {
  const workspace = attempt(() => findWorkspace(".").path) ?? userHome(env);
  return { file: userServersPath(env), isProject: false, workspace };
}

export function projectConfig(): ConfigFile {
  const workspace = findWorkspace(".").path;
  return { file: `${workspace}/.cursor/mcp.json`, isProject: true, workspace };
}

/** The user's file, then the current project's if that is another. */
export function configFiles(env: Env): ConfigFile[] {
  const [user, project] = [userConfig(env), attempt(projectConfig)];
  const real = ({ file }: ConfigFile) => attempt(() => canonicalPath(file));
  return project && real(project) !== real(user) ? [user, project] : [user];
}

export function readServers(config: ConfigFile): DeclaredServer[] {
  return serversIn(reading(config.file, () => readMcpServers(config.file)) ?? {}, config);
}

export function serversIn(entries: JsonObject, config: ConfigFile): DeclaredServer[] {
  return Object.entries(entries).flatMap(([name, entry]) => {
    if (!isObject(entry)) return [];
    const route = readRoute(entry);
    const url = route?.url ?? entry.url;
    if (typeof url !== "string" || (!route && entry.command !== undefined)) return [];
    const auth = entry.auth ?? entry[`${PARKED}auth`];
    const headers = route?.headers ?? textsOf(entry.headers);
    return { ...config, name, url, headers, auth: isObject(auth) ? auth : undefined, route };
  });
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
