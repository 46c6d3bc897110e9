// `mcp setup --undo`: takes out all that the relay and the bridge have put on this machine.
import type { Bridge } from "../bridge/bridge.ts";
import { damagedLedgers, hasBridgeFiles, removeBridge } from "../bridge/remove.ts";
import { stopWatcher } from "../bridge/watcher/control.ts";
import { knownWorkspaces } from "../cursor/known_workspaces.ts";
import { parseMcpServers } from "../cursor/mcp_config.ts";
import { type KnownServer, readOverview } from "../mcp/overview.ts";
import { STATE_VARIABLE, usesAgent } from "../mcp/routing/route.ts";
import { unrouteServer } from "../mcp/routing/route_server.ts";
import {
  configFiles,
  type DeclaredServer,
  isUsersOwn,
  readServers,
  serversIn,
  urlOf,
} from "../mcp/routing/servers.ts";
import { logout } from "../mcp/sign_in/logout.ts";
import {
  DEFAULT_ACCOUNT,
  type SignIn,
  SignInFile,
  storeDir,
  storedPaths,
} from "../mcp/sign_in/store.ts";
import { outputWithin } from "../system/child.ts";
import { Deadline } from "../system/deadline.ts";
import { SECOND } from "../system/duration.ts";
import { type Env, userHome, withOverrides } from "../system/env.ts";
import { attempt, CursorIdError, reasonOf } from "../system/errors.ts";
import { dirname } from "../system/paths.ts";
import { ifExists, isFolder } from "../system/read.ts";
import { plural, shellCommand } from "../system/text.ts";
import { shownUrl } from "../system/url.ts";
import type { StepReporter } from "./carry_out.ts";
import { installedServices, removeService, type ServiceManager } from "./service.ts";
import { readTable } from "./table.ts";

const GIT_LIMIT_MS = 10 * SECOND;

export interface UndoPlan {
  routed: DeclaredServer[];
  signIns: { label: string; signIn: SignIn; store: Env }[];
  linked: string[];
  services: ServiceManager[];
  hasBridge: boolean;
  /** For each folder of sign-ins, the variables that lead to it. */
  stores: Env[];
  /** Why some files in the store cannot be read. */
  problems: unknown[];
}

export async function planUndo(bridge: Bridge): Promise<UndoPlan> {
  const { env, home } = bridge;
  const workspaces = attempt(() => knownWorkspaces(home, userHome(env))) ?? [];
  const { rows, linked, problems } = readTable(bridge, { workspaces });
  // Its entries would stay routed, and lose their sign-ins.
  const unread = problems.find(({ path }) => path === home.globalServers);
  if (unread) throw unread.error;
  const projects = rows.flatMap(({ worktrees }) => worktrees);
  const declared = configFiles(env, projects)
    .flatMap((config) => attempt(() => readServers(config)) ?? []);
  const routed: DeclaredServer[] = [];
  for (const server of declared) if (await wasRoutedHere(server)) routed.push(server);

  const stores = storesOf(env, routed);
  const contents = stores.map((store) => ({ store, ...readOverview(store, projects) }));
  return {
    routed,
    signIns: contents.flatMap(({ store, servers }) =>
      [...new Set(servers.flatMap(({ signIns }) => signIns))]
        .map((signIn) => ({ store, signIn, label: labelOf(signIn, servers) }))
    ),
    linked,
    services: installedServices(env),
    hasBridge: hasBridgeFiles(home),
    stores,
    problems: contents.flatMap(({ problems }) => problems).filter(({ isStore }) => isStore)
      .map(({ error }) => error),
  };
}

/** An entry that a repository wrote for everyone stays: it is committed, or has no path of ours. */
async function wasRoutedHere(server: DeclaredServer): Promise<boolean> {
  const { route, isProject } = server;
  if (!route || usesAgent(route)) return false;
  return !isProject || (route.command.startsWith("/") && !await isRouteCommitted(server));
}

async function isRouteCommitted(server: DeclaredServer): Promise<boolean> {
  const command = ["git", "-C", server.workspace, "cat-file", "blob", "HEAD:./.cursor/mcp.json"];
  const text = await outputWithin(command, GIT_LIMIT_MS).catch(() => undefined);
  const committed = attempt(() => serversIn(parseMcpServers(text ?? "{}"), server)) ?? [];
  return committed.some(({ name, route }) => name === server.name && route);
}

/** The user's entries may have been routed from a shell that keeps its sign-ins elsewhere. */
function storesOf(env: Env, routed: DeclaredServer[]): Env[] {
  const all = [env, ...routed.filter(isUsersOwn).map((server) => relayEnvOf(server, env))];
  return [...new Map(all.map((store) => [storeDir(store), store])).values()]
    .filter((store) => isFolder(storeDir(store)));
}

function relayEnvOf({ route }: DeclaredServer, env: Env): Env {
  return withOverrides(env, { [STATE_VARIABLE]: route?.stateHome ?? "" });
}

function labelOf(signIn: SignIn, servers: KnownServer[]): string {
  const entry = servers.find(({ declared, signIns }) =>
    signIns.includes(signIn) && (declared?.route?.account ?? DEFAULT_ACCOUNT) === signIn.account
  );
  return entry?.declared?.name ?? shownUrl(new URL(signIn.url));
}

export async function undoLaptop(
  bridge: Bridge,
  plan: UndoPlan,
  reporter: StepReporter,
): Promise<void> {
  const { env, deadline: { totalMs, report } } = bridge;
  const deadline = () => new Deadline(totalMs, report);
  plan.problems.forEach(reporter.failed);

  // An entry that stays routed keeps its sign-in, so that it works until the next try.
  const inUse = new Set<string | undefined>();
  for (const server of plan.routed) {
    try {
      unrouteServer(server);
      reporter.done(`Unrouted ${server.name} in ${server.file}.`);
    } catch (error) {
      reporter.failed(error);
      const account = server.route?.account ?? DEFAULT_ACCOUNT;
      for (const store of [env, relayEnvOf(server, env)]) {
        inUse.add(attempt(() => new SignInFile(store, { url: urlOf(server, env), account }).path));
      }
    }
  }
  await Promise.all(plan.signIns.map(async ({ signIn: { url, account }, label, store }) => {
    const file = new SignInFile(store, { url: new URL(url), account });
    if (inUse.has(file.path)) return;
    await signOut(file, { label, deadline: deadline(), reporter }).catch(reporter.failed);
  }));

  try {
    plan.stores.forEach(removeStore);
    for (const service of plan.services) {
      await removeService(service);
      reporter.done(`Removed ${service.file}.`);
    }
  } catch (error) {
    reporter.failed(error);
  }
  if (plan.hasBridge) {
    await unlinkAll({ ...bridge, deadline: deadline() }, plan, reporter).catch(reporter.failed);
  }
  for (const path of damagedLedgers(bridge.home)) {
    const message = `${path} is damaged and was kept, as it may hold the only copy of a sign-in`;
    const hint = `once you have signed in again, run: ${shellCommand("rm", path)}`;
    reporter.failed(new CursorIdError("failed", message, { hint }));
  }
}

async function signOut(
  file: SignInFile,
  { label, deadline, reporter }: { label: string; deadline: Deadline; reporter: StepReporter },
): Promise<void> {
  const { isRevoked, failure } = await logout(file, deadline);
  if (!failure) {
    return reporter.done(`Signed out of ${label}${isRevoked ? ", and revoked the sign-in" : ""}.`);
  }
  const message = `the sign-in to ${label} was deleted, but not revoked: ${reasonOf(failure)}`;
  const hint = "remove cursor-id from the provider's list of authorized apps";
  reporter.failed(new CursorIdError("failed", message, { hint }));
}

/** Besides sign-ins, the folder has locks, and aliases that may hold a key. */
function removeStore(env: Env): void {
  if (storedPaths(env).length > 0) return;
  ifExists(() => Deno.removeSync(storeDir(env), { recursive: true }));
  attempt(() => Deno.removeSync(dirname(storeDir(env))));
}

async function unlinkAll(
  bridge: Bridge,
  { linked }: UndoPlan,
  reporter: StepReporter,
): Promise<void> {
  await stopWatcher(bridge);
  const kept = await removeBridge(bridge);
  reporter.done(
    `Unlinked ${plural(linked.length, "project")}, and removed the watcher and its files.`,
  );
  for (const { server, workspace } of kept) {
    reporter.done(
      workspace
        ? `  A sign-in to ${server} stays in ${workspace}.`
        : `  An earlier sign-in to ${server} was deleted, as its project has a later one.`,
    );
  }
}
