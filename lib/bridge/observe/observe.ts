import type { AuthFile } from "../cursor/auth_file.ts";
import { checkProjectsRoot } from "../cursor/projects.ts";
import type { Workspace } from "../cursor/workspace.ts";
import { userHome } from "../system/env.ts";
import { attempt } from "../system/errors.ts";
import { canonicalPath } from "../system/paths.ts";
import { isFolder } from "../system/read.ts";
import type { Bridge } from "./bridge.ts";
import { plainName } from "./config.ts";
import { Endpoints } from "./endpoints.ts";
import { exclusionTest, resolveRoot } from "./exclusions.ts";
import { holds, type Write, writesFor } from "./member_files.ts";
import { merge, type Merged } from "./merge/merge.ts";
import { MASTER, type World } from "./merge/types.ts";
import { observeProjects, type Project } from "./observe.ts";
import { upgradeFormat1 } from "./store/format_1.ts";
import { mergePacked, unpack } from "./store/idle.ts";
import { type Consent, emptyLedger, type Ledger } from "./store/ledger.ts";
import { readLedger, type StoredLedger } from "./store/ledger_file.ts";
import { readMaster } from "./store/master.ts";
import { observedWorld } from "./world.ts";

export interface SyncOptions {
  /** Roots to exclude from now on, and roots to stop excluding. */
  excludeRoots?: string[];
  includeRoots?: string[];
  /** The workspace that Cursor is about to start in, or has just left; and with which profile. */
  launch?: { workspace: string; profile?: string };
  /** The workspace that is to be a member. If it has a file of its own, that is adopted. */
  joining?: Workspace;
  consents?: Consent[];
  /** The slug of a source to take no news from. */
  passesOver?: string;
  /** The slug of a member that is to stop being one, or all of them. */
  leaving?: "all" | string;
  forget?: string;
  /** Leave each refresh token that may rotate with one holder: now, or if that is how they are. */
  parks?: "now" | "still";
  /** Unpack the records of idle projects even if nothing has happened to them. */
  isThorough?: boolean;
}

/** Everything that a sync has read and would do. Making one changes nothing. */
export interface Plan extends Merged {
  stored: StoredLedger;
  /** The ledger as it is to be, but for what depends on which files get written. */
  ledger: Ledger;
  projects: Project[];
  /** With those that are leaving. */
  members: Project[];
  master?: AuthFile;
  endpoints: Endpoints;
  world: World;
  /** The user's excluded roots, from the config and from flags. */
  roots: string[];
  /** The `never_share` servers that are about to leave the master or the ledger. */
  takenOut: string[];
  /** Whether there is, or is to be, a master at all. */
  isInUse: boolean;
  rewritesMaster: boolean;
  writes: Write[];
}

export function planSync(bridge: Bridge, options: SyncOptions = {}): Plan {
  const { home, env, config } = bridge;
  const { joining, leaving, forget, launch } = options;
  checkProjectsRoot(home);
  const stored = readLedger(home);
  const remembered = stored.ledger ?? stored.format1 ?? emptyLedger();
  const { exclude_roots, never_share } = config.isBroken
    ? (stored.ledger ?? emptyLedger()).lastConfig
    : config;
  const configPath = config.path.startsWith("/") ? config.path : canonicalPath(config.path);
  const excludedRoots = rememberedRoots(remembered.excludedRoots, options);
  const roots = exclude_roots.map((root) => root.replace(/^~/, () => userHome(env)))
    .concat(excludedRoots);
  const exclusionOf = exclusionTest(roots, userHome(env));
  const previous = stored.ledger ??
    (!stored.format1 ? emptyLedger() : upgradeFormat1(stored.format1, {
      home,
      endpoints: new Endpoints(bridge, remembered),
      isExcluded: (key) => !!exclusionOf({ key, folders: [], repositories: [] }),
    }));

  const endpoints = new Endpoints(bridge, {
    launches: previous.launches.filter(({ workspace }) => isFolder(workspace)),
    consents: [...previous.consents, ...options.consents ?? []],
  });
  if (launch) endpoints.recordLaunch(launch.workspace, launch.profile);
  const projects = observeProjects(home, {
    ledger: previous,
    userHome: userHome(env),
    exclusionOf,
    joining,
    leaving,
    takesNewsFrom: (slug) => !leaving && !config.isBroken && slug !== options.passesOver,
  });
  // Read last, so that Cursor has the least time to change it before it is replaced.
  const master = readMaster(home);

  const members = projects.filter(({ gets }) => gets);
  const adopting = members.find(({ role }) => role === "source");
  const neverShared = new Set(never_share.map(plainName));
  const world: World = {
    ...observedWorld(projects, { master, stored, endpoints }),
    isNeverShared: (server) => neverShared.has(plainName(server)),
    isExcluded: (path) => exclusionOf({ key: "", folders: [path], repositories: [] }) === "user",
    isParked: options.parks === "now" || (options.parks === "still" && !!previous.isParked),
    adopting: adopting && { key: adopting.key, endsSignOut: !launch?.profile },
    forget,
    nowMs: Date.now(),
  };
  const idleCount = previous.projects.filter(({ stamp }) => stamp).length;
  const mayStayPacked = !options.isThorough &&
    projects.filter((it) => it.isIdle && !it.isNearMember).length === idleCount;
  const merged = (mayStayPacked ? mergePacked(previous.servers, world) : undefined) ??
    merge(previous.servers.map(unpack), world);

  const shared = merged.gifts.get(MASTER)!;
  // Cursor would create a missing master through a link, and for all to read.
  const isInUse = !!master || shared.size > 0 || members.length > 0 ||
    projects.some((it) => it.destination === "file" && !it.exclusion && !it.isUnusable);
  return {
    ...merged,
    stored,
    ledger: {
      servers: [],
      members: [],
      projects: [],
      launches: [...endpoints.launches.values()],
      excludedRoots,
      consents: endpoints.consents,
      lastConfig: { path: configPath, exclude_roots, never_share },
      isParked: world.isParked || undefined,
    },
    projects,
    members,
    master,
    endpoints,
    world,
    roots,
    takenOut: takenOutOf(merged, { previous, master }),
    isInUse,
    rewritesMaster: isInUse && !holds(master, shared),
    writes: writesFor(members, { merged, endpoints, world }),
  };
}

function rememberedRoots(remembered: string[], options: SyncOptions): string[] {
  const dropped = options.includeRoots?.map((root) => attempt(() => resolveRoot(root)) ?? root);
  const roots = new Set([...remembered, ...options.excludeRoots?.map(resolveRoot) ?? []]);
  return [...roots].filter((root) => !dropped?.includes(root));
}

function takenOutOf(
  { records }: Merged,
  { previous, master }: { previous: Ledger; master?: AuthFile },
): string[] {
  return records.filter(({ name, neverShared, signIns }) => {
    if (!neverShared) return false;
    const before = previous.servers.find((record) => record.name === name);
    const tokens = master?.entries?.get(name)?.tokens;
    const isNews = signIns.some((it) => it.tokens === tokens) &&
      !before?.signIns.some((it) => it.tokens === tokens);
    return isNews || (before && !before.neverShared && before.signIns.some(({ entry }) => entry));
  }).map(({ name }) => name);
}
