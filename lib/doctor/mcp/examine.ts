import { expandVariables } from "../../cursor/mcp_config.ts";
import { isUsable, type KnownServer, type Overview, readOverview } from "../../mcp/overview.ts";
import { loginCommand, namingWords } from "../../mcp/routing/login_command.ts";
import { hasOwnCredential } from "../../mcp/routing/route.ts";
import { DEFAULT_ACCOUNT, storeDir, storedPaths } from "../../mcp/sign_in/store.ts";
import type { Env } from "../../system/env.ts";
import { attempt, reasonOf } from "../../system/errors.ts";
import { isPrivate } from "../../system/read.ts";
import { shellCommand } from "../../system/text.ts";
import type { Finding, Section } from "../finding.ts";
import { editCommand, moveAwayCommand, restricting } from "../fixes.ts";
import { runCheck } from "../run_check.ts";
import { finding } from "./findings.ts";

const TITLE = "MCP relay";

/** Checks routed servers and stored sign-ins. It changes nothing and asks no server. */
export async function examineMcp(
  { env, limitMs }: { env: Env; limitMs: number },
): Promise<Section[]> {
  if (!env("HOME")) return [{ title: TITLE, findings: [], skipped: "HOME is not set" }];
  let isUsed = true;
  const findings = await runCheck(function* () {
    const { servers, problems } = readOverview(env);
    isUsed = servers.some(({ declared, signIns }) => declared?.route || signIns.length > 0) ||
      problems.some(({ isStore }) => isStore);
    if (!isUsed) return;
    yield* problems.map(unreadable);
    yield* checkStore(env);
    for (const server of servers) yield* checkRoute(server, env);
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

function* checkRoute({ declared, url, signIns }: KnownServer, env: Env): Iterable<Finding> {
  if (!declared?.route) return;
  const { name, file: path, route } = declared;
  if (!isRunnable(expandVariables(route.command, env, declared.workspace), env)) {
    yield finding("mcp-command-missing", {
      path,
      message: `${name} cannot start, because its command ${route.command} is gone`,
      fix: shellCommand("cursor-id", "mcp", "route", ...namingWords(declared)),
    });
  }
  if (route.hasStrayEnvFile) {
    yield finding("mcp-env-file", {
      path,
      message: `${name} loads an envFile into the relay, where it could set a proxy or a CA`,
      fix: shellCommand("cursor-id", "mcp", "route", ...namingWords(declared)),
    });
  }
  const { account = DEFAULT_ACCOUNT } = route;
  const signIn = signIns.find((each) => each.account === account);
  if (url && !(signIn ? isUsable(signIn) : hasOwnCredential(route))) {
    yield finding("mcp-signed-out", {
      path,
      message: `${name} is routed, but ${signIn ? "its sign-in has ended" : "has no sign-in"}`,
      fix: loginCommand(declared, { account }),
    });
  }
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
