import { type Env, withOverrides } from "../system/env.ts";
import { attempt } from "../system/errors.ts";
import { canonicalPath } from "../system/paths.ts";
import type { Bridge } from "./bridge.ts";
import type { Profile } from "./config.ts";
import { findCursorHome, userHome } from "./home.ts";
import { link, type LinkOptions, type LinkReport } from "./link.ts";
import { unlink } from "./unlink.ts";
import { findWorkspace } from "./workspace.ts";

const CURSOR_STRATEGIES = ["cursor", "cursor-acp"];

export type Preparation =
  | { action: "skip"; reason: string }
  | { action: "unlink"; removed: string[] }
  | { action: "link"; report: LinkReport }
  /** Sharing failed, which must not stop a launch. */
  | { action: "fail"; error: unknown };

/** Why a profile's launches cannot use this user's sign-ins; undefined if they can. */
export function ineligibility(profile: Profile, env: Env): string | undefined {
  if (!CURSOR_STRATEGIES.includes(profile.strategy)) return `its strategy is ${profile.strategy}`;
  if (profile.executor !== "local") return `its executor is ${profile.executor}`;
  const homes = (env: Env) => `${canonicalPath(userHome(env))}\n${findCursorHome(env).dir}`;
  if (attempt(() => homes(withOverrides(env, profile.env))) !== homes(env)) {
    return "it has another home";
  }
}

/** Readies a folder for a launch. Throws only if a link that must go is still there. */
export async function prepareLaunch(
  bridge: Bridge,
  { dir, profile, ...options }: LinkOptions & { dir: string; profile: Profile },
): Promise<Preparation> {
  const reason = ineligibility(profile, bridge.env);
  if (reason) return { action: "skip", reason };
  if (!profile.cursor_mcp_auth_enabled) {
    // A folder with no slug has no link.
    const workspace = attempt(() => findWorkspace(dir));
    return { action: "unlink", removed: workspace ? await unlink(bridge, workspace) : [] };
  }
  try {
    const linkOptions = { ...options, adopt: profile.adopt, isLaunch: true };
    const report = await link(asLaunched(bridge, profile), findWorkspace(dir), linkOptions);
    return { action: "link", report };
  } catch (error) {
    return { action: "fail", error };
  }
}

/** Server URLs can hold variables, and Cursor will expand them in the profile's environment. */
export function asLaunched(bridge: Bridge, profile: Profile): Bridge {
  return { ...bridge, env: withOverrides(bridge.env, profile.env) };
}
