import type { Env } from "../system/env.ts";
import { attempt } from "../system/errors.ts";
import { configFiles, type DeclaredServer, readServers, urlOf } from "./routing/servers.ts";
import { readSignIn, type SignIn, storedPaths } from "./sign_in/store.ts";

/** A remote server that is declared, signed in to, or both. */
export interface KnownServer {
  declared?: DeclaredServer;
  /** Absent if the declared one is not a usable URL here. */
  url?: URL;
  signIns: SignIn[];
}

export interface Overview {
  servers: KnownServer[];
  /** The files that could not be read. */
  problems: { path: string; isStore: boolean; error: unknown }[];
}

/** What the two `mcp.json` files and the store hold. It asks no server. */
export function readOverview(env: Env): Overview {
  const problems: Overview["problems"] = [];
  function read<T>(path: string, isStore: boolean, work: () => T | T[] | undefined): T | T[] {
    try {
      return work() ?? [];
    } catch (error) {
      problems.push({ path, isStore, error });
      return [];
    }
  }
  const byUrl = new Map<string, SignIn[]>();
  for (const signIn of storedPaths(env).flatMap((it) => read(it, true, () => readSignIn(it)))) {
    byUrl.set(signIn.url, [...byUrl.get(signIn.url) ?? [], signIn]);
  }
  const declared = configFiles(env)
    .flatMap((config) => read(config.file, false, () => readServers(config)))
    .map((declared) => {
      const url = attempt(() => urlOf(declared, env));
      return { declared, url, signIns: byUrl.get(url?.href ?? "") ?? [] };
    });
  for (const { url } of declared) byUrl.delete(url?.href ?? "");
  const others = [...byUrl].map(([url, signIns]) => ({ url: new URL(url), signIns }));
  return { servers: [...declared, ...others], problems };
}

/** Whether a sign-in can still be tried. Only the provider knows whether it will be honoured. */
export function isUsable({ tokens, refusal }: SignIn): boolean {
  if (!tokens || refusal) return false;
  return !!tokens.refresh || Date.now() < (tokens.expiresAt ?? Infinity);
}
