// The plans of `mcp setup` and of its `--undo`, for a person and as JSON.
import { checkoutOf } from "../../../cursor/worktrees.ts";
import type { LaptopPlan, RelayStep } from "../../../sharing/plan.ts";
import type { UndoPlan } from "../../../sharing/undo.ts";
import type { Env } from "../../../system/env.ts";
import { plural } from "../../../system/text.ts";
import { shownUrl } from "../../../system/url.ts";
import { shortPath } from "./table_report.ts";

const MAX_NAMED = 6;

/** A line for each step; none if nothing is missing. */
export function planLines({ relay, links, repositories: all }: LaptopPlan, env: Env): string[] {
  const { servers, repositories, worktrees, watcher } = links;
  const lines = relay.map(relayLine);
  const names = (paths: string[]) => some(paths.map((it) => shortPath(checkoutOf(it), env)));
  if (repositories.length + worktrees.length > 0) {
    const place = repositories.length > 0 ? ` of ${names(repositories)}, and any added later` : "";
    const purpose = servers.length > 0 ? `, to share ${some(servers)}` : "";
    lines.push(`link ${plural(worktrees.length, "worktree")}${place}${purpose}`);
  }
  if (watcher) {
    const { service } = watcher;
    lines.push(
      `start the watcher${service ? `, now and at each login, through ${service.name}` : ""}`,
    );
  }
  const others = [...all.keys()].filter((it) => !repositories.includes(it));
  if (relay.some(({ signsIn, edit }) => signsIn && edit === "route") && others.length > 0) {
    lines.push(`if a provider admits only Cursor, link and watch ${names(others)} for it`);
  }
  return lines;
}

function relayLine({ server, url, account, signsIn, edit }: RelayStep): string {
  const name = url ? `${server.name} (${shownUrl(url)})` : server.name;
  const as = account ? ` as ${account}` : "";
  const route = server.mcpRemote ? "route it in place of mcp-remote" : "route it through the relay";
  if (signsIn) return `sign in to ${name}${as}${edit === "route" ? `, and ${route}` : ""}`;
  return edit === "route" ? `${name} is signed in${as}: ${route}` : `update the route of ${name}`;
}

export function planJson({ relay, links }: LaptopPlan): object {
  const names = (isWanted: (step: RelayStep) => boolean) =>
    relay.filter(isWanted).map(({ server }) => server.name);
  return {
    signIn: names(({ signsIn }) => signsIn),
    route: names(({ edit }) => edit !== undefined),
    follow: links.repositories.map(checkoutOf),
    link: links.worktrees,
    watcher: links.watcher ? links.watcher.service?.name ?? "background" : null,
  };
}

export function undoLines(plan: UndoPlan, env: Env): string[] {
  const { routed, signIns, linked, services, hasBridge, stores } = plan;
  const unlink = `unlink ${plural(linked.length, "project")}, and leave each shared sign-in in one`;
  return [
    ...[...Map.groupBy(routed, ({ file }) => file)].map(([file, servers]) =>
      `unroute ${some(servers.map(({ name }) => name))} in ${shortPath(file, env)}`
    ),
    ...signIns.length > 0 ? [`sign out of ${some(signIns.map(({ label }) => label))}`] : [],
    ...linked.length > 0 ? [unlink] : [],
    ...services.map(({ name }) => `remove the watcher's ${name} service`),
    ...hasBridge || stores.length > 0
      ? ["delete the files in which cursor-id keeps MCP sign-ins"]
      : [],
  ];
}

export function undoJson({ routed, signIns, linked, services }: UndoPlan): object {
  return {
    unroute: routed.map(({ name, file }) => ({ name, file })),
    signOut: signIns.map(({ label }) => label),
    unlink: linked,
    services: services.map(({ file }) => file),
  };
}

function some(names: string[]): string {
  const rest = names.length - MAX_NAMED;
  return names.slice(0, MAX_NAMED).join(", ") + (rest > 0 ? ` and ${rest} more` : "");
}
