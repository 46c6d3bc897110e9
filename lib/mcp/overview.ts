import { repositoryOf } from "../cursor/workspace.ts";
import type { Env } from "../system/env.ts";
import { attempt } from "../system/errors.ts";
import {
  configFiles,
  type DeclaredServer,
  pluginConfigs,
  readServers,
  urlOf,
} from "./routing/servers.ts";
import { readSignIn, type SignIn, storedPaths } from "./sign_in/store.ts";

/** A remote server that is declared, signed in to, or both. */
export interface KnownServer {
  declared?: DeclaredServer;
  /** For a repository's server, the worktrees that declare it in the same way. */
  worktrees: string[];
  /** Absent if the declared one is not a usable URL here. */
  url?: URL;
  signIns: SignIn[];
}

export interface Overview {
  servers: KnownServer[];
  /** The files that could not be read. */
  problems: { path: string; isStore: boolean; error: unknown }[];
}

/** The servers of the user, of these workspaces, of plugins and in the store. It asks none. */
export function readOverview(env: Env, workspaces: string[]): Overview {
  const problems: Overview["problems"] = [];
  function read<T>(path: string, isStore: boolean, work: () => T | T[] | undefined): T | T[] {
    try {
      return work() ?? [];
    } catch (error) {
      problems.push({ path, isStore, error });
      return [];
    }
  }
  const stored = storedPaths(env).flatMap((path) => read(path, true, () => readSignIn(path)));
  const byUrl = Map.groupBy(stored, ({ url }) => url);
  const entries = [...configFiles(env, workspaces), ...pluginConfigs(env)]
    .flatMap((config) => read(config.file, false, () => readServers(config)));

  const servers = new Map<string, KnownServer>();
  for (const declared of entries) {
    const { isProject, workspace, file, name, headers, route } = declared;
    const url = attempt(() => urlOf(declared, env));
    const owner = isProject ? repositoryOf(workspace) : file;
    const key = JSON.stringify([owner, name, url ?? declared.url, headers, route]);
    const server = servers.get(key) ??
      { declared, url, worktrees: [], signIns: byUrl.get(url?.href ?? "") ?? [] };
    if (isProject) server.worktrees.push(workspace);
    servers.set(key, server);
  }
  for (const { url } of servers.values()) byUrl.delete(url?.href ?? "");
  const others = [...byUrl].map(([url, signIns]) => ({
    url: new URL(url),
    worktrees: [],
    signIns,
  }));
  return { servers: [...servers.values(), ...others], problems };
}

/** Whether a sign-in can still be tried. Only the provider knows whether it will be honoured. */
export function isUsable({ tokens, refusal }: SignIn): boolean {
  if (!tokens || refusal) return false;
  return !!tokens.refresh || Date.now() < (tokens.expiresAt ?? Infinity);
}
