// What `mcp setup` would do. Working that out asks the servers, and changes nothing.
import type { Bridge } from "../bridge/bridge.ts";
import { isSharingOff } from "../bridge/follow.ts";
import { readFollowed } from "../bridge/store/followed.ts";
import { isWatchingOff } from "../bridge/watcher/control.ts";
import { findWatcher, isOlder } from "../bridge/watcher/presence.ts";
import { repositoryOf, slugOf } from "../cursor/workspace.ts";
import { worktreesOf } from "../cursor/worktrees.ts";
import { isUsable } from "../mcp/overview.ts";
import { obstacleToRouting, routeServer } from "../mcp/routing/route_server.ts";
import { type DeclaredServer, isUsersOwn } from "../mcp/routing/servers.ts";
import { DEFAULT_ACCOUNT } from "../mcp/sign_in/store.ts";
import { oneLineOf, reasonOf, usageError } from "../system/errors.ts";
import { fingerprint } from "../system/fingerprint.ts";
import { ownCommand } from "../system/self.ts";
import { shellCommand } from "../system/text.ts";
import { askAll } from "./ask.ts";
import type { Needs } from "./needs.ts";
import { findServiceManager, isServiceReady, type ServiceManager } from "./service.ts";
import { hasOwnKey, readTable, type ServerRow, type ServerTable, withNeeds } from "./table.ts";

export interface LaptopRequest {
  /** Each stands for its whole repository. */
  workspaces: string[];
  /** The user's servers that are to keep Cursor's own sign-in, and share that. */
  linkOnly: string[];
  wantsService: boolean;
  /** How long a server may take to answer. */
  limitMs: number;
}

/** One of the user's servers that is to go through the relay. */
export interface RelayStep {
  server: DeclaredServer;
  url?: URL;
  /** Set unless it is the default one. */
  account?: string;
  signsIn: boolean;
  edit?: "route" | "repoint";
}

export interface LinkPlan {
  /** The servers that the links are for. */
  servers: string[];
  /** The repositories that are not followed yet, and the worktrees that are not linked yet. */
  repositories: string[];
  worktrees: string[];
  /** Set if the watcher is to be started: by a service, or else only until the next logout. */
  watcher?: { service?: ServiceManager };
  notes: string[];
}

export interface LaptopPlan {
  request: LaptopRequest;
  /** The worktrees of each repository. */
  repositories: Map<string, string[]>;
  needs: Needs;
  /** The table before any step. */
  rows: ServerRow[];
  relay: RelayStep[];
  links: LinkPlan;
  /** What will be left as it is although it should not be. */
  warnings: string[];
}

export async function planLaptop(bridge: Bridge, request: LaptopRequest): Promise<LaptopPlan> {
  const repositories = findRepositories(bridge, request.workspaces);
  const table = readTable(bridge, { workspaces: [...repositories.values()].flat() });
  const { rows, needs } = table;
  const warnings = table.problems.map(({ error }) => reasonOf(error));
  for (const name of request.linkOnly) needs.note(linkOnlyUrl(rows, name), "cursor-sign-in");

  for (const { url, signIns } of rows) {
    if (url && signIns.length > 0 && needs.of(url) !== "cursor-sign-in") needs.note(url, "sign-in");
  }
  // One that needed no sign-in is asked again, since it may have begun to.
  const unsettled = rows.filter((row) =>
    row.declared && !hasOwnKey(row) && (needs.of(row.url) ?? "nothing") === "nothing"
  );
  bridge.deadline.report("asking the servers whether they need a sign-in");
  const answers = await askAll(unsettled, { env: bridge.env, limitMs: request.limitMs });
  for (const row of unsettled) {
    const { result, reason } = answers.get(row) ?? {};
    // Some servers list their tools to anyone, and want a sign-in only for a call.
    const wasSignedIn = row.state === "signed-in";
    if (row.url && (result === "accepted" || result === "refused")) {
      // Another entry's headers may be what lets it in, so one refusal at a URL settles it.
      const isRefused = result === "refused" || needs.of(row.url) === "sign-in";
      needs.note(row.url, isRefused || wasSignedIn ? "sign-in" : "nothing");
    } else if (row.declared && isUsersOwn(row.declared) && !needs.of(row.url)) {
      warnings.push(
        obstacleToRouting(row.declared) ?? `${row.declared.name} is left as it is: ${reason}`,
      );
    }
  }

  const relay = relaySteps(table).filter(({ server, account, edit }) => {
    // Nobody should visit a browser for an entry that then cannot be changed.
    try {
      if (edit) routeServer(server, { env: bridge.env, account, dryRun: true });
      return true;
    } catch (error) {
      warnings.push(`${server.name} is left as it is: ${oneLineOf(error)}`);
      return false;
    }
  });
  const links = await planLinks(bridge, { table, repositories, request });
  return { request, repositories, needs, rows: withNeeds(rows, needs), relay, links, warnings };
}

/** Those of an earlier run count too, so that a run from any folder brings them up to date. */
function findRepositories({ home }: Bridge, workspaces: string[]): Map<string, string[]> {
  const named = Map.groupBy(workspaces, repositoryOf);
  const all = new Set([...named.keys(), ...readFollowed(home).repositories]);
  return new Map([...all].map((repository) => {
    const paths = new Set([...worktreesOf(repository).paths, ...named.get(repository) ?? []]);
    return [repository, [...paths].filter(slugOf)];
  }));
}

function linkOnlyUrl(rows: ServerRow[], name: string): URL {
  const { declared, url } =
    rows.find(({ declared }) => declared?.name === name && isUsersOwn(declared)) ?? {};
  if (!declared || !url || declared.mcpRemote) {
    throw usageError(
      `your mcp.json has no server named ${name} with a url`,
      "see: cursor-id mcp list",
    );
  }
  if (!declared.route) return url;
  const unroute = shellCommand("cursor-id", "mcp", "unroute", name);
  throw usageError(`${name} goes through the relay`, `first run: ${unroute}`);
}

function relaySteps({ rows, needs }: ServerTable): RelayStep[] {
  const own = rows.flatMap((row) =>
    row.declared && isUsersOwn(row.declared) ? { ...row, server: row.declared } : []
  );
  const defaultTaken = new Set(
    own.filter(({ server: { route } }) =>
      route && (route.account ?? DEFAULT_ACCOUNT) === DEFAULT_ACCOUNT
    )
      .map(({ url }) => url?.href),
  );
  return own.flatMap((row): RelayStep | [] => {
    const { server, url, signIns } = row;
    const need = needs.of(url);
    if (server.route) {
      const signsIn = need === "sign-in" && row.state !== "signed-in" && !hasOwnKey(row);
      const edit = hasMoved(server) || server.route.hasStrayEnvFile ? "repoint" : undefined;
      return signsIn || edit ? { server, url, account: server.route.account, signsIn, edit } : [];
    }
    if (!url || hasOwnKey(row) || need === "cursor-sign-in") return [];
    if (server.mcpRemote?.obstacles.length) return [];
    // Two names for one URL are how Cursor is given two accounts, so they stay two.
    const account = defaultTaken.has(url.href) ? accountNamedAfter(server) : undefined;
    defaultTaken.add(url.href);
    const signIn = signIns.find((it) => it.account === (account ?? DEFAULT_ACCOUNT));
    const signsIn = !signIn || !isUsable(signIn);
    return signsIn && need !== "sign-in" ? [] : { server, url, account, signsIn, edit: "route" };
  });
}

/** A command that is looked up on the PATH, or has a variable, was written by hand and stays. */
function hasMoved({ route }: DeclaredServer): boolean {
  return !!route?.command.startsWith("/") && route.command !== ownCommand()[0];
}

function accountNamedAfter({ name }: DeclaredServer): string {
  const account = name.toLowerCase().replace(/[^\w.-]+/g, "-").replace(/^\W+/, "").slice(0, 64);
  return account && account !== DEFAULT_ACCOUNT
    ? account
    : `entry-${fingerprint(name).slice(0, 8)}`;
}

/** Links only the repositories that use a server that the relay cannot serve. */
export async function planLinks(
  bridge: Bridge,
  { table, repositories, request }: Pick<LaptopPlan, "repositories" | "request"> & {
    table: ServerTable;
  },
): Promise<LinkPlan> {
  const rows = table.rows.filter((row) => needsLink(row, table.needs));
  const servers = [...new Set(rows.flatMap(({ declared }) => declared?.name ?? []))];
  const plan: LinkPlan = { servers, repositories: [], worktrees: [], notes: [] };
  if (table.bridgeFailure && servers.length > 0) throw table.bridgeFailure;
  if (isSharingOff(bridge)) {
    if (servers.length > 0) {
      plan.notes.push("No project is linked until you run: cursor-id bridge enable");
    }
    return plan;
  }

  const followed = readFollowed(bridge.home);
  const settled = new Set([...table.linked, ...followed.leftOut]);
  const declaring = new Set(rows.flatMap(({ worktrees }) => worktrees));
  const isForAll = rows.some(({ declared }) => !declared?.isProject);
  for (const [repository, worktrees] of repositories) {
    const isFollowed = followed.repositories.includes(repository);
    if (!isFollowed && !isForAll && !worktrees.some((path) => declaring.has(path))) continue;
    if (!isFollowed) plan.repositories.push(repository);
    plan.worktrees.push(...worktrees.filter((path) => !settled.has(path)));
  }
  if (isForAll && repositories.size === 0) {
    plan.notes.push(
      `To share ${servers.join(", ")}, run this in a repository, or: cursor-id mcp setup --all`,
    );
  }
  const isInUse = plan.repositories.length + followed.repositories.length + table.linked.length > 0;
  return isInUse ? await withWatcher(bridge, plan, request) : plan;
}

function needsLink(row: ServerRow, needs: Needs): boolean {
  const { declared, url, state } = row;
  if (!declared || declared.route || declared.mcpRemote || hasOwnKey(row)) return false;
  if (!isUsersOwn(declared)) return needs.of(url) !== "nothing";
  return url ? needs.of(url) === "cursor-sign-in" : state === "signed-in";
}

async function withWatcher(
  bridge: Bridge,
  plan: LinkPlan,
  { wantsService }: LaptopRequest,
): Promise<LinkPlan> {
  if (isWatchingOff(bridge)) {
    const note =
      "Watching is turned off, so no refresh is passed on and no new worktree is linked.";
    return { ...plan, notes: [...plan.notes, note] };
  }
  const service = wantsService ? await findServiceManager(bridge.env) : undefined;
  if (!service) {
    const cause = wantsService ? "Neither systemd nor launchd answers here, so after" : "After";
    const again = `cursor-id mcp setup${wantsService ? "" : " --no-service"}`;
    plan.notes.push(`${cause} each reboot, start the watcher with: ${again}`);
  }
  const running = await findWatcher(bridge.home);
  const isReady = running?.answer && !isOlder(running) &&
    (!service || await isServiceReady(service, bridge));
  return isReady ? plan : { ...plan, watcher: { service } };
}
