import type { Edit } from "jsonc-parser";
import type { Env } from "../../system/env.ts";
import { usageError } from "../../system/errors.ts";
import { ownCommand } from "../../system/self.ts";
import { checkedHeaders } from "../headers.ts";
import { editConfig } from "./edit_config.ts";
import { type EntrySyntax, repointing, routing, unrouting } from "./rewrite.ts";
import { usesAgent } from "./route.ts";
import { type DeclaredServer, urlOf } from "./servers.ts";

interface RouteOptions {
  env: Env;
  account?: string;
}

/** The edits that make an entry use this cursor-id's relay. What that would refuse is refused now. */
export function routeEdits(
  entry: EntrySyntax,
  server: DeclaredServer,
  { env, account }: RouteOptions,
): Edit[] {
  const settings = { command: ownCommand(), account, stateHome: env("XDG_STATE_HOME") };
  if (account && takesNoSignIn(server)) {
    throw usageError(`${server.name} has a credential of its own, so it takes no --account`);
  }
  if (server.route) return repointing(entry, server, settings);
  const obstacle = obstacleToRouting(server);
  if (obstacle) throw usageError(obstacle, "take that out, or declare the server with a url");
  // Cursor may have variables that we lack.
  if (!server.url.includes("${")) urlOf(server, env);
  checkedHeaders(Object.entries(server.headers));
  return routing(entry, server, settings);
}

/** Routes one server, or brings its route up to date. */
export function routeServer(
  server: DeclaredServer,
  { dryRun = false, ...options }: RouteOptions & { dryRun?: boolean },
): void {
  editConfig(server, {
    names: [server.name],
    dryRun,
    rewrite: (entry, latest) => routeEdits(entry, latest, options),
  });
}

export function unrouteServer(server: DeclaredServer): void {
  editConfig(server, {
    names: [server.name],
    dryRun: false,
    rewrite: (entry, latest) => latest.route ? unrouting(entry, latest) : [],
  });
}

export function obstacleToRouting({ name, mcpRemote }: DeclaredServer): string | undefined {
  if (!mcpRemote?.obstacles.length) return undefined;
  return `${name} gives mcp-remote ${mcpRemote.obstacles.join(", ")}, which the relay would lose`;
}

export function takesNoSignIn({ route, headers }: DeclaredServer): boolean {
  const hasHeader = Object.keys(headers).some((name) => /^authorization$/i.test(name.trim()));
  return hasHeader || (route !== undefined && usesAgent(route));
}
