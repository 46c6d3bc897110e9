import { usesAgent } from "../../../mcp/routing/route.ts";
import { isUsable } from "../../../mcp/overview.ts";
import { DEFAULT_ACCOUNT } from "../../../mcp/sign_in/store.ts";
import type { ServerAnswer } from "../../../sharing/ask.ts";
import type { ServerRow, ServerState, Via } from "../../../sharing/table.ts";
import { formatTime } from "../../../system/clock.ts";
import type { Env } from "../../../system/env.ts";
import { escapeControls, plural } from "../../../system/text.ts";
import { shownUrl } from "../../../system/url.ts";
import { repositoryOf } from "../../../cursor/workspace.ts";
import { checkoutOf } from "../../../cursor/worktrees.ts";

const VIA: Record<Via, string> = {
  relay: "the relay",
  link: "a link",
  key: "its own key",
  cursor: "Cursor alone",
};
const STATES: Record<ServerState, string> = {
  "signed-in": "signed in",
  "signed-out": "not signed in",
  ended: "sign-in ended",
  ready: "needs no sign-in",
  unknown: "no sign-in seen",
};
const ANSWERS: Record<ServerAnswer["result"], string> = {
  accepted: "works",
  refused: "refused",
  expired: "token is old; Cursor will try to renew it",
  failed: "failed",
  "not-asked": "not asked",
};

type Answers = Map<ServerRow, ServerAnswer>;

export function tableLines(rows: ServerRow[], env: Env, answers?: Answers): string[] {
  if (rows.length === 0) return ["No remote MCP server is declared or signed in to."];
  const cells = rows.map((row) => {
    const answer = answers?.get(row);
    return [
      row.declared?.name ?? (row.url ? shownUrl(row.url) : ""),
      placeOf(row, env),
      row.declared ? VIA[row.via] : "-",
      [stateOf(row), ...unusedSignIns(row, rows)].join("; "),
      ...answer ? [ANSWERS[answer.result] + (answer.reason ? `: ${answer.reason}` : "")] : [],
    ].map(escapeControls);
  });
  const heading = ["SERVER", "DECLARED IN", "REACHED BY", "STATE", ...answers ? ["CHECK"] : []];
  const widths = heading.map((title, i) =>
    cells.reduce((width, line) => Math.max(width, line[i]?.length ?? 0), title.length)
  );
  return [heading, ...cells]
    .map((line) => line.map((cell, i) => cell.padEnd(widths[i] ?? 0)).join("  ").trimEnd());
}

export function shortPath(path: string, env: Env): string {
  const home = `${env("HOME")}/`;
  return path.startsWith(home) ? `~/${path.slice(home.length)}` : path;
}

function placeOf({ declared }: ServerRow, env: Env): string {
  if (!declared) return "nowhere";
  if (declared.plugin) return `plugin ${declared.plugin}`;
  const { isProject, workspace, file } = declared;
  return shortPath(isProject ? checkoutOf(repositoryOf(workspace)) : file, env);
}

function stateOf(
  { declared, via, state, signIn, links, worktrees, ownSignIns }: ServerRow,
): string {
  if (via === "key") return "ready";
  if (declared?.route && usesAgent(declared.route)) return "sends the agent's token";
  if (declared?.mcpRemote && state === "unknown") return "left to mcp-remote";
  if (via === "relay") {
    const account = signIn?.account ?? declared?.route?.account ?? DEFAULT_ACCOUNT;
    return STATES[state] + (account === DEFAULT_ACCOUNT ? "" : ` as ${account}`);
  }
  if (state !== "signed-in") return STATES[state];
  if (via === "cursor") return `signed in (${plural(ownSignIns, "project")})`;
  const count = links.filter((link) => link.signIn).length;
  const total = Math.max(links.length, worktrees.length);
  return `signed in (${count < total ? `${count} of ` : ""}${plural(total, "worktree")})`;
}

/** The relay's sign-ins at the server's URL that no entry uses. */
function unusedSignIns({ signIns }: ServerRow, rows: ServerRow[]): string[] {
  return signIns.filter((signIn) =>
    !rows.some((row) => row.via === "relay" && row.signIn === signIn)
  )
    .map(({ account }) => `unused sign-in${account === DEFAULT_ACCOUNT ? "" : ` as ${account}`}`);
}

export function rowJson(row: ServerRow, answer?: ServerAnswer): object {
  const { declared, url, signIns, via, state, worktrees, links } = row;
  const route = declared?.route;
  return {
    name: declared?.name ?? null,
    file: declared?.file ?? null,
    project: declared?.isProject ?? false,
    plugin: declared?.plugin ?? null,
    url: url ? shownUrl(url) : null,
    via,
    state,
    worktrees,
    linked: via === "link" ? links.map(({ workspace }) => workspace) : [],
    routed: route !== undefined,
    account: route && !usesAgent(route) ? route.account ?? DEFAULT_ACCOUNT : null,
    signIns: signIns.map((signIn) => ({
      account: signIn.account,
      usable: isUsable(signIn),
      renewable: signIn.tokens?.refresh !== undefined,
      scopes: signIn.scopes,
      accessExpiresAt: signIn.tokens?.expiresAt ? formatTime(signIn.tokens.expiresAt) : null,
    })),
    check: answer,
  };
}
