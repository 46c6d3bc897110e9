// The ways in which one refresh token gets used twice, after which a provider may revoke it.
import { isWatchingOff } from "../../bridge/watcher/control.ts";
import { findWatcher, isOlder } from "../../bridge/watcher/presence.ts";
import { pluginConfigs, readServers } from "../../mcp/routing/servers.ts";
import { Needs } from "../../sharing/needs.ts";
import { attempt } from "../../system/errors.ts";
import { plural, shellCommand } from "../../system/text.ts";
import type { Finding } from "../finding.ts";
import { editCommand } from "../fixes.ts";
import { finding } from "./findings.ts";
import { linkCommandFor, type Survey } from "./survey.ts";

export async function checkWatcher({ home, bridge, decision }: Survey): Promise<Finding[]> {
  const members = decision?.members.filter(({ gets }) => gets === "shared") ?? [];
  const running = await findWatcher(home);
  if (!bridge || members.length === 0) return [];
  const path = home.dir;
  const restart = {
    fix: "cursor-id doctor --fix --only bridge",
    repair: { kind: "watch" },
  } as const;
  if (running && !running.answer) {
    const message =
      `the watcher (process ${running.pid}) does not answer, so no refresh is passed on`;
    const remedy = isWatchingOff(bridge) ? { fix: "cursor-id bridge watch --stop" } : restart;
    return [finding("watcher-stuck", { path, message, ...remedy })];
  }
  if (running && !isOlder(running)) {
    const message = running.answer?.problem;
    const fix = shellCommand("tail", home.watcherLog);
    return message ? [finding("watcher-polling", { path, message, fix })] : [];
  }
  const message = running
    ? `the watcher is from cursor-id ${running.version}, which is older than this one`
    : `no watcher is running for ${plural(members.length, "linked project")}, so a refresh ` +
      "in one leaves the others with a spent token until the next sync";
  if (isWatchingOff(bridge)) {
    const fix = 'cursor-id bridge watch  # or drop CURSOR_ID_WATCH=off and "watch": false';
    return [finding("watcher-off", { path, message, fix })];
  }
  return [finding("watcher-missing", { path, message, ...restart })];
}

export function* checkDoubt({ decision }: Survey): Iterable<Finding> {
  if (!decision) return;
  for (const { name: server, holdings, signIns } of decision.records) {
    for (const { place: slug, ids, tokens, switchedAt } of holdings) {
      const place = decision.places.get(slug);
      const signIn = signIns.find(({ id }) => tokens && id === ids[0]);
      if (!place || !signIn || place.gets === "nothing") continue;
      const { path, gets, folders: [folder = path] } = place;
      const flags = gets ? ["--restarted"] : ["--adopt", "--restarted"];
      const fix = `${linkCommandFor(place, ...flags)}  # once its agents are restarted`;
      if (signIn.confinedBy === "doubt") {
        const message = `the ${server} tokens in ${folder} may be of the account that it had ` +
          "before, so they are not shared, and it gets no other project's refreshes";
        yield finding("tokens-in-doubt", { path, message, fix });
      } else if (switchedAt && gets) {
        const message = `${folder} has had another ${server} sign-in. An agent that was started ` +
          "there before may still have it, and its refresh may not be shared";
        yield finding("account-switched", { path, message, fix });
      }
    }
  }
}

export function* checkDoubleDeclarations({ decision }: Survey): Iterable<Finding> {
  if (!decision) return;
  const { projects, globalServers } = decision.snapshot;
  for (const folder of projects.flatMap(({ folders }) => folders)) {
    if (globalServers.urls.size === 0) return;
    const { file: path, urls } = decision.urls.ownConfig(folder);
    for (const [server, url] of urls) {
      if (!url || !globalServers.urls.get(server) || path === globalServers.file) continue;
      yield finding("server-declared-twice", {
        path,
        message: `${server} is also declared in ${globalServers.file}. Cursor connects twice ` +
          "with one token, and the two refreshes can end the sign-in",
        fix: `${editCommand(path)}  # keep one of the two`,
      });
    }
  }
}

export function* checkRotation({ bridge, decision }: Survey): Iterable<Finding> {
  if (!decision || !bridge) return;
  const needs = new Needs(bridge.env);
  const ofPlugins = pluginConfigs(bridge.env).flatMap((it) => attempt(() => readServers(it)) ?? []);
  for (const { name: server } of decision.records) {
    const users = Map.groupBy(
      // Where the server runs as a command, as a routed one does, Cursor does not use the token.
      decision.members.filter(({ folders }) =>
        !folders.some((it) => decision.urls.isCommand(it, server))
      ),
      ({ contents }) => contents.get(server)?.signIn,
    );
    for (const [signIn, members] of users) {
      if (!signIn?.rotates || members.length < 2) continue;
      // The only remedy is the relay, which cannot serve these.
      const url = attempt(() => new URL(signIn.endpoint?.url ?? ""));
      if (needs.of(url) === "cursor-sign-in" || ofPlugins.some((it) => it.name === server)) {
        continue;
      }
      const workspace = members.flatMap(({ folders }) => folders)
        .find((folder) => decision.urls.ownConfig(folder).urls.has(server));
      const route = ["cursor-id", "mcp", "route", ...workspace ? ["--project"] : [], server];
      const steps = [["cursor-id", "mcp", "login", server], route];
      yield finding("token-rotates", {
        path:
          (workspace ? decision.urls.ownConfig(workspace) : decision.snapshot.globalServers).file,
        message: `${server} replaces its refresh token at each use, and ${members.length} linked ` +
          "projects have it. Agents that run side by side can end the sign-in for all",
        fix: [...workspace ? [["cd", workspace]] : [], ...steps]
          .map((words) => shellCommand(...words)).join(" && "),
      });
    }
  }
}
