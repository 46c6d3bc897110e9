// The ways in which one refresh token gets used twice, after which a provider may revoke it.
import type { Project } from "../../bridge/observe.ts";
import type { LedgerSignIn } from "../../bridge/store/ledger.ts";
import { findWatcher, isOlder } from "../../bridge/watcher/presence.ts";
import { isWatchingOff } from "../../bridge/watcher/start.ts";
import { plural, shellCommand } from "../../system/text.ts";
import type { Finding } from "../finding.ts";
import { editCommand } from "../fixes.ts";
import { finding } from "./findings.ts";
import type { Survey } from "./survey.ts";

export async function checkWatcher({ home, bridge, plan }: Survey): Promise<Finding[]> {
  const members = plan?.members.filter(({ isGone }) => !isGone) ?? [];
  const running = await findWatcher(home);
  if (members.length === 0 || (running && !isOlder(running))) return [];
  const path = home.dir;
  const message = running
    ? `the watcher is from cursor-id ${running.version}, which is older than this one`
    : `no watcher is running for ${plural(members.length, "linked project")}, so a refresh ` +
      "in one leaves the others with a spent token until the next sync";
  if (isWatchingOff(bridge!)) {
    const fix = 'cursor-id bridge watch  # or drop CURSOR_ID_WATCH=off and "watch": false';
    return [finding("watcher-off", { path, message, fix })];
  }
  const fix = "cursor-id doctor --fix --only bridge";
  return [finding("watcher-missing", { path, message, fix, repair: { kind: "watch" } })];
}

export function* checkDoubleDeclarations({ plan }: Survey): Iterable<Finding> {
  if (!plan) return;
  const { endpoints } = plan;
  for (const folder of plan.projects.flatMap(({ folders }) => folders)) {
    if (endpoints.global.urls.size === 0) return;
    const { file: path, urls } = endpoints.ownConfig(folder);
    for (const [server, url] of urls) {
      if (!url || !endpoints.global.urls.get(server) || path === endpoints.global.file) continue;
      yield finding("server-declared-twice", {
        path,
        message: `${server} is also declared in ${endpoints.global.file}. Cursor connects twice ` +
          "with one token, and the two refreshes can end the sign-in",
        fix: `${editCommand(path)}  # keep one of the two`,
      });
    }
  }
}

export function* checkRotation({ plan }: Survey): Iterable<Finding> {
  if (!plan) return;
  for (const { name: server } of plan.records) {
    const users = Map.groupBy<LedgerSignIn | undefined, Project>(
      // Where the server runs as a command, as a routed one does, Cursor does not use the token.
      plan.members.filter(({ folders }) =>
        !folders.some((it) => plan.endpoints.isCommand(it, server))
      ),
      ({ key }) => plan.gifts.get(key)!.get(server)?.signIn,
    );
    for (const [signIn, members] of users) {
      if (!signIn?.rotates || members.length < 2) continue;
      const workspace = members.flatMap(({ folders }) => folders)
        .find((folder) => plan.endpoints.ownConfig(folder).urls.has(server));
      const route = ["cursor-id", "mcp", "route", ...workspace ? ["--project"] : [], server];
      const steps = [["cursor-id", "mcp", "login", server], route];
      yield finding("token-rotates", {
        path: (workspace ? plan.endpoints.ownConfig(workspace) : plan.endpoints.global).file,
        message: `${server} replaces its refresh token at each use, and ${members.length} linked ` +
          "projects have it. Agents that run side by side can end the sign-in for all",
        fix: [...workspace ? [["cd", workspace]] : [], ...steps]
          .map((words) => shellCommand(...words)).join(" && "),
      });
    }
  }
}
