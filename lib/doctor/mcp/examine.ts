import { readConfigIfValid } from "../../bridge/config.ts";
import { findBridgeHome } from "../../bridge/home.ts";
import { expandVariables } from "../../cursor/mcp_config.ts";
import type { Overview } from "../../mcp/overview.ts";
import { fromAnyFolder, namingWords } from "../../mcp/routing/login_command.ts";
import { storeDir, storedPaths } from "../../mcp/sign_in/store.ts";
import { askAll, type ServerAnswer } from "../../sharing/ask.ts";
import { signInCommand } from "../../sharing/next_steps.ts";
import { installedServices, type ServiceManager } from "../../sharing/service.ts";
import { readTable, type ServerRow } from "../../sharing/table.ts";
import { Deadline } from "../../system/deadline.ts";
import type { Env } from "../../system/env.ts";
import { attempt, reasonOf } from "../../system/errors.ts";
import { isPrivate, readFoundFile } from "../../system/read.ts";
import { MIB, shellCommand } from "../../system/text.ts";
import type { Finding, Section } from "../finding.ts";
import { editCommand, moveAwayCommand, restricting } from "../fixes.ts";
import { runCheck } from "../run_check.ts";
import { finding } from "./findings.ts";

const TITLE = "MCP relay";

/** Checks the table that `mcp list` shows, and the store. It changes nothing. */
export async function examineMcp(
  { env, limitMs }: { env: Env; limitMs: number },
): Promise<Section[]> {
  if (!env("HOME")) return [{ title: TITLE, findings: [], skipped: "HOME is not set" }];
  let isUsed = true;
  const findings = await runCheck(async () => {
    const deadline = new Deadline(limitMs);
    const bridge = { env, deadline, home: findBridgeHome(env), config: readConfigIfValid(env) };
    const { rows, problems } = readTable(bridge);
    isUsed = rows.some(({ via, need, signIns }) => via === "relay" || need || signIns.length > 0) ||
      problems.some(({ isStore }) => isStore);
    const ofServices = installedServices(env).flatMap((it) => checkService(it, env));
    isUsed ||= ofServices.length > 0;
    if (!isUsed) return [];
    // Only the server can say whether one that was routed without a sign-in needs any.
    const unsettled = rows.filter(({ via, state }) => via === "relay" && state === "unknown");
    const answers = await askAll(unsettled, { env, limitMs: limitMs / 2 });
    return [
      ...problems.map(unreadable),
      ...checkStore(env),
      ...rows.flatMap((row) => [...checkRoute(row, env), ...checkSignIn(row, answers.get(row))]),
      ...ofServices,
    ];
  }, { path: storeDir(env), limitMs });
  const skipped = isUsed ? undefined : "no server is routed or signed in to";
  return [{ title: TITLE, findings, skipped }];
}

function unreadable({ path, isStore, error }: Overview["problems"][number]): Finding {
  const message = reasonOf(error).replace(path, "it");
  return isStore
    ? finding("mcp-store-invalid", { path, message, fix: moveAwayCommand(path) })
    : finding("mcp-config-invalid", { path, message, fix: editCommand(path) });
}

function* checkStore(env: Env): Iterable<Finding> {
  for (const path of storedPaths(env)) {
    if (isPrivate(Deno.statSync(path))) continue;
    const message = "other users can read this sign-in; if any may have, log out and in again";
    yield finding("mcp-store-mode", { path, message, ...restricting(path) });
  }
  const path = storeDir(env);
  if ((attempt(() => Deno.statSync(path).mode) ?? 0) & 0o022) {
    const message = "other users can replace the sign-ins in this folder";
    yield finding("mcp-store-mode", { path, message, fix: shellCommand("chmod", "700", path) });
  }
}

function* checkRoute({ declared }: ServerRow, env: Env): Iterable<Finding> {
  if (!declared?.route || declared.plugin) return;
  const { name, file: path, route } = declared;
  const routeAgain = shellCommand("cursor-id", "mcp", "route", ...namingWords(declared));
  const fix = fromAnyFolder(declared, routeAgain);
  if (!isRunnable(expandVariables(route.command, env, declared.workspace), env)) {
    const message = `${name} cannot start, because its command ${route.command} is gone`;
    // A repository's entry that has no path of this machine's is meant for everyone.
    const isShared = declared.isProject && !route.command.startsWith("/");
    const repair = isShared ? undefined : { kind: "route", server: declared } as const;
    yield finding("mcp-command-missing", { path, message, fix, repair });
  }
  if (route.hasStrayEnvFile) {
    const message = `${name} loads an envFile into the relay, where it could set a proxy or a CA`;
    yield finding("mcp-env-file", { path, message, fix });
  }
}

function* checkSignIn(row: ServerRow, answer: ServerAnswer | undefined): Iterable<Finding> {
  const { declared, url, via, state } = row;
  const lacksOne = answer
    ? answer.result !== "accepted"
    : state === "signed-out" || state === "ended";
  const fix = lacksOne && url && via !== "cursor" && signInCommand(row);
  if (!declared || !fix) return;
  const how = via === "relay" ? "is routed" : "is shared by a link";
  const lack = state === "ended" ? "its sign-in has ended" : "has no sign-in";
  const message = `${declared.name} ${how}, but ${lack}`;
  yield finding("mcp-signed-out", { path: declared.file, message, fix });
}

function checkService({ file: path, programIn }: ServiceManager, env: Env): Finding[] {
  const program = attempt(() => programIn(readFoundFile(path, { maxBytes: MIB })));
  if (!program || isRunnable(program, env)) return [];
  const message = `the watcher will not start at login, because ${program} is gone`;
  return [finding("mcp-service-stale", { path, message, fix: "cursor-id mcp setup" })];
}

function isRunnable(command: string, env: Env): boolean {
  // Cursor may have variables that we lack.
  if (command.includes("${")) return true;
  const folders = env("PATH")?.split(":") ?? [];
  const paths = command.includes("/") ? [command] : folders.map((dir) => `${dir}/${command}`);
  return paths.some((path) => {
    const info = attempt(() => Deno.statSync(path));
    return info?.isFile && (info.mode ?? 0) & 0o111;
  });
}
