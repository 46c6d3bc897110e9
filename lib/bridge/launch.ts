import { readMcpConfig } from "../cursor/mcp_config.ts";
import { findWorkspace, slugOf } from "../cursor/workspace.ts";
import { type Env, userHome, withOverrides } from "../system/env.ts";
import { attempt } from "../system/errors.ts";
import { canonicalPath } from "../system/paths.ts";
import type { Bridge } from "./bridge.ts";
import { DEFAULT_PROFILE, findProfile, type Profile } from "./config.ts";
import { UrlRules } from "./decide/url_rules.ts";
import { findBridgeHome } from "./home.ts";
import { link, type LinkReport } from "./link.ts";
import { launchRecord, readDeclarations } from "./observe/declarations.ts";
import { loadLedger } from "./observe/load_ledger.ts";
import type { LinkOptions } from "./request.ts";
import type { Launch } from "./store/ledger.ts";
import { evict, membersAmong, unlink, type UnlinkReport } from "./unlink.ts";

const CURSOR_STRATEGIES = ["cursor", "cursor-acp"];

export type Preparation =
  | { action: "skip"; reason: string }
  | { action: "unlink"; report: UnlinkReport }
  | { action: "link"; launch: Launch; report: LinkReport }
  /** Sharing failed, which must not stop a launch. */
  | { action: "fail"; launch?: Launch; error: unknown };

/** Why a profile's launches cannot use this user's sign-ins; undefined if they can. */
function ineligibility(profile: Profile, env: Env): string | undefined {
  if (!CURSOR_STRATEGIES.includes(profile.strategy)) return `its strategy is ${profile.strategy}`;
  if (profile.executor !== "local") return `its executor is ${profile.executor}`;
  const homes = (env: Env) => `${canonicalPath(userHome(env))}\n${findBridgeHome(env).dir}`;
  if (attempt(() => homes(withOverrides(env, profile.env))) !== homes(env)) {
    return "it has another home";
  }
}

/**
 * Readies a folder for a launch. Throws for an unknown profile, or if a link that must go is still
 * there.
 */
export async function prepareLaunch(
  bridge: Bridge,
  { dir, profile: name = DEFAULT_PROFILE, ...options }: LinkOptions & { dir: string },
): Promise<Preparation> {
  const profile = findProfile(bridge.config, name);
  const reason = ineligibility(profile, bridge.env);
  if (reason) return { action: "skip", reason };
  if (!profile.cursor_mcp_auth_enabled) {
    // A folder with no slug has no link.
    const workspace = attempt(() => findWorkspace(dir));
    return { action: "unlink", report: await unlink(bridge, workspace) };
  }
  let launch: Launch | undefined;
  try {
    const workspace = findWorkspace(dir);
    launch = { workspace: workspace.path, profile: name };
    const report = await link(bridge, workspace, {
      ...options,
      adopt: profile.adopt,
      profile: name,
    });
    return { action: "link", launch, report };
  } catch (error) {
    attempt(() => launch && !bridge.dryRun && removeIfAstray(bridge, launch));
    return { action: "fail", launch, error };
  }
}

/** The launch goes ahead without a sync, so what a member already has must still be checked. */
function removeIfAstray(bridge: Bridge, launch: Launch): void {
  const { workspace } = launch;
  const slugs = membersAmong(bridge, slugOf(workspace));
  const { servers, consents } = loadLedger(bridge).ledger;
  const globalServers = readMcpConfig(bridge.home.globalServers);
  const launches = [launchRecord(bridge, launch)];
  const declarations = readDeclarations(bridge, [workspace], { globalServers, launches });
  const urls = new UrlRules({ globalServers, declarations }, consents);
  const isAstray = servers.some(({ name: server, holdings, signIns }) => {
    const holding = holdings.find(({ place, tokens }) => place === slugs[0] && tokens);
    const signIn = signIns.find(({ id }) => id === holding?.ids[0]);
    return signIn && !urls.fits(workspace, { server, made: signIn.endpoint });
  });
  if (isAstray) evict(bridge.home, slugs);
}
