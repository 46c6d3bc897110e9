// Each MCP server's state, whichever of the relay and the bridge serves it. `mcp list`, `mcp setup`
// and `doctor` all go by this table. Reading it asks no server and changes nothing.
import type { Bridge } from "../bridge/bridge.ts";
import { decide, type SyncDecision } from "../bridge/decide/decide.ts";
import { observe } from "../bridge/observe/observe.ts";
import { readFollowed } from "../bridge/store/followed.ts";
import type { LedgerSignIn } from "../bridge/store/ledger.ts";
import { findWorkspace } from "../cursor/workspace.ts";
import { worktreesOf } from "../cursor/worktrees.ts";
import { ownKeyIn } from "../mcp/headers.ts";
import { isUsable, type KnownServer, type Overview, readOverview } from "../mcp/overview.ts";
import { hasOwnCredential, usesAgent } from "../mcp/routing/route.ts";
import { takesNoSignIn } from "../mcp/routing/route_server.ts";
import { DEFAULT_ACCOUNT, type SignIn } from "../mcp/sign_in/store.ts";
import { attempt } from "../system/errors.ts";
import { type Need, Needs } from "./needs.ts";

/** How Cursor reaches a server. With `cursor`, cursor-id has no part in it. */
export type Via = "relay" | "link" | "key" | "cursor";

export type ServerState =
  | "signed-in"
  /** It needs a sign-in, and has none. */
  | "signed-out"
  /** The provider refused to renew the relay's sign-in, or it ran out. */
  | "ended"
  /** It needs no sign-in, or brings a credential of its own. */
  | "ready"
  /** It has no sign-in, and has not been asked whether it needs one. */
  | "unknown";

export interface ServerRow extends KnownServer {
  via: Via;
  state: ServerState;
  need?: Need;
  /** The relay's sign-in for the entry's account. */
  signIn?: SignIn;
  /** The linked worktrees that use it, each with the sign-in that it gets. */
  links: { workspace: string; signIn?: LedgerSignIn }[];
  /** How many projects that are not linked have a sign-in of Cursor's own to it. */
  ownSignIns: number;
}

export interface ServerTable {
  rows: ServerRow[];
  problems: Overview["problems"];
  needs: Needs;
  /** The folders of the linked projects. */
  linked: string[];
  /** Why the links could not be looked at. */
  bridgeFailure?: unknown;
}

/** Covers the current project, every linked one, and these `workspaces`. */
export function readTable(
  bridge: Bridge,
  { workspaces = [], needs = new Needs(bridge.env) }: { workspaces?: string[]; needs?: Needs } = {},
): ServerTable {
  let decision: SyncDecision | undefined;
  let bridgeFailure: unknown;
  try {
    const request = { kind: "sync" } as const;
    if (bridge.home.exists) decision = decide(observe(bridge, request, "full"), request);
  } catch (error) {
    bridgeFailure = error;
  }
  const members = new Map(
    decision?.members.filter(({ gets }) => gets === "shared")
      .flatMap((member) => member.folders.map((folder) => [folder, member] as const)),
  );
  const linked = [...members.keys()];
  const { servers, problems } = readOverview(bridge.env, [
    ...attempt(() => [findWorkspace(".").path]) ?? [],
    ...workspaces,
    ...readFollowed(bridge.home).repositories.flatMap((it) => worktreesOf(it).paths),
    ...linked,
  ]);

  const byName = Map.groupBy(servers, ({ declared }) => declared?.name);
  /** A project that gives the name another URL holds a sign-in to that other server. */
  function linkedUsers({ declared, url }: KnownServer): string[] {
    const others = byName.get(declared?.name)?.filter((it) => it.url?.href !== url?.href);
    const elsewhere = new Set(others?.flatMap(({ worktrees }) => worktrees));
    return linked.filter((workspace) => !elsewhere.has(workspace));
  }

  const rows = servers.map((server) => {
    const { declared, worktrees, url, signIns } = server;
    const name = declared?.name ?? "";
    const links = (declared?.isProject ? worktrees : linkedUsers(server)).flatMap((workspace) => {
      const member = members.get(workspace);
      return member ? { workspace, signIn: member.contents.get(name)?.signIn } : [];
    });
    const account = declared?.route?.account ?? DEFAULT_ACCOUNT;
    return classified({
      ...server,
      need: needs.of(url),
      signIn: signIns.find((signIn) => !declared || signIn.account === account),
      links,
      ownSignIns: decision ? countOwnSignIns(decision, server) : 0,
    });
  });
  return { rows, problems, needs, linked, bridgeFailure };
}

/** The rows as they are once their servers have been asked what they need. */
export function withNeeds(rows: ServerRow[], needs: Needs): ServerRow[] {
  return rows.map((row) => classified({ ...row, need: needs.of(row.url) }));
}

type Facts = Omit<ServerRow, "via" | "state">;

function classified(facts: Facts): ServerRow {
  const { declared, need, signIn, links, ownSignIns } = facts;
  const row = (via: Via, state: ServerState): ServerRow => ({ ...facts, via, state });
  const withoutSignIn = need === "nothing" ? "ready" : need ? "signed-out" : "unknown";
  if (!declared || declared.route) {
    if (declared && takesNoSignIn(declared)) return row("relay", "ready");
    if (signIn) return row("relay", isUsable(signIn) ? "signed-in" : "ended");
    const mayHaveKey = declared?.route && hasOwnCredential(declared.route) && !need;
    return row("relay", mayHaveKey || hasOwnKey(facts) ? "ready" : withoutSignIn);
  }
  if (hasOwnKey(facts)) return row("key", "ready");
  // mcp-remote keeps its sign-ins where we do not look.
  if (declared.mcpRemote) return row("cursor", need === "nothing" ? "ready" : "unknown");
  if (links.some((link) => link.signIn)) return row("link", "signed-in");
  if (links.length > 0 && need !== "nothing") return row("link", withoutSignIn);
  return row("cursor", ownSignIns > 0 ? "signed-in" : withoutSignIn);
}

/** Whether the entry brings an API key, or has the relay send the cloud agent's token. */
export function hasOwnKey({ declared, url }: KnownServer): boolean {
  if (!declared) return false;
  if (declared.route && usesAgent(declared.route)) return true;
  const names = Object.keys(declared.headers).map((name) => [name.trim().toLowerCase(), "given"]);
  // The query's names show even where a variable keeps the URL from being worked out.
  const query = new URL(url ?? `about:blank?${declared.url.split("?")[1] ?? ""}`);
  return ownKeyIn(query, Object.fromEntries(names)) !== undefined;
}

function countOwnSignIns(
  { records, places }: SyncDecision,
  { declared, worktrees }: KnownServer,
): number {
  const holdings = records.find(({ name }) => name === declared?.name)?.holdings ?? [];
  return holdings.filter(({ place: slug, tokens }) => {
    const place = places.get(slug);
    if (!tokens || place?.role !== "source") return false;
    return !declared?.isProject || place.folders.some((folder) => worktrees.includes(folder));
  }).length;
}
