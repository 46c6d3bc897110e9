import { type AgentSocket, socketInstance } from "../../identity/agent_socket.ts";
import { usableCacheDir } from "../../system/cache_dir.ts";
import type { Env } from "../../system/env.ts";
import { attempt, hintOf, reasonOf } from "../../system/errors.ts";
import { isFile } from "../../system/read.ts";
import { plural } from "../../system/text.ts";
import type { Grants } from "../../wiring/commands/listed.ts";
import { withoutSshVariables } from "../../wiring/git/transport.ts";
import { findProjectFile, readNamedOrProjectFiles } from "../../wiring/targets_file/find.ts";
import { readSavedTargets, savedTargetsPath } from "../../wiring/targets_file/saved.ts";
import { planSetup, type SetupPlan } from "../../wiring/setup/plan.ts";
import type { Finding, Section } from "../finding.ts";
import { runCheck } from "../run_check.ts";
import { checkCommands, checkCursorStore, checkValues } from "./env_check.ts";
import { checkExchange } from "./exchange_check.ts";
import { finding } from "./findings.ts";
import { checkGit } from "./git_check.ts";
import { checkVariables } from "./variable_check.ts";
import { checkCopy, checkWiring, setupCommand } from "./wiring_check.ts";

/** A managed agent may mint five tokens at once, and then 25 a minute. */
const MINT_INTERVAL_MS = 2400;

export interface TargetsOptions {
  env: Env;
  socket: AgentSocket;
  limitMs: number;
}

/** Checks what `setup` made, the variables that would win over it, each target's server and each value. */
export async function examineTargets({ env, socket, limitMs }: TargetsOptions): Promise<Section[]> {
  const hasSocket = socketInstance(socket) !== undefined;
  const isAgent = hasSocket || socket.isNamed;
  const { grants = { targets: [] }, plan, findings } = await survey(env, isAgent) ?? {};
  const { targets, variables = [] } = grants;
  const sections: Section[] = findings ? [{ title: "Wiring", findings }] : [];
  // Where setup's files are not in order, git is bound to be wrong, and that has been reported.
  if (plan?.changes.every(({ path }) => !/git\/?config$/.test(path))) {
    findings?.push(...await runCheck(() => checkGit(targets), { path: "git", limitMs }));
  }
  if (plan) findings?.push(...checkCommands(grants, env));
  if (isAgent) {
    const findings = [...checkVariables(env, plan), ...checkCursorStore(grants, env)];
    sections.push({ title: "Variables", findings });
  }

  const agent = { socket, cacheDir: usableCacheDir(env) };
  // Earlier commands may have used up the burst, so each target may have to wait for its turn.
  const mintLimitMs = limitMs + targets.length * MINT_INTERVAL_MS;
  const exchanges = targets.map(async (target): Promise<Section> => {
    const title = `Target ${target.name} (${target.type})`;
    if (!hasSocket) return { title, findings: [], skipped: "no agent socket" };
    return { title, findings: await checkExchange(target, { agent, env, mintLimitMs, limitMs }) };
  });
  sections.push(...await Promise.all(exchanges));
  if (variables.length === 0) return sections;

  const title = `Values of ${plural(variables.length, "variable")}`;
  if (!hasSocket) return [...sections, { title, findings: [], skipped: "no agent socket" }];
  const values = await checkValues(grants, { agent, env, limitMs: mintLimitMs });
  return [...sections, { title, findings: values }];
}

interface Survey {
  grants?: Grants;
  plan?: SetupPlan;
  findings: Finding[];
}

/** Undefined if there are no targets here. */
async function survey(env: Env, isAgent: boolean): Promise<Survey | undefined> {
  const findings: Finding[] = [];
  async function orFinding<T>(path: string, work: () => T | Promise<T>): Promise<T | undefined> {
    try {
      return await work();
    } catch (error) {
      const fix = hintOf(error) || "cursor-id setup --dry-run";
      findings.push(finding("targets-invalid", { path, message: reasonOf(error), fix }));
    }
  }

  const copy = attempt(() => savedTargetsPath(env));
  const saved = copy ? await orFinding(copy, () => readSavedTargets(copy)) : undefined;
  const sources = saved?.sources ?? [attempt(findProjectFile) ?? []].flat();
  const [path] = sources;
  if (!path) return findings.length > 0 ? { findings } : undefined;
  // The helpers need only the copy, so a checkout that has gone is no fault.
  const current = sources.every(isFile)
    ? await orFinding(path, () => readNamedOrProjectFiles(sources))
    : undefined;

  if (!saved) {
    if (current && isAgent) {
      const message = "setup has not run, so no tool uses these targets";
      findings.push(finding("wiring-missing", { path, message, fix: setupCommand(sources) }));
    }
    return { grants: current, findings };
  }
  const plan = await orFinding(path, () => planSetup(withoutSshVariables(env), saved));
  if (plan) findings.push(...checkWiring(env, plan, sources));
  if (plan && current) findings.push(...await orFinding(path, () => checkCopy(env, current)) ?? []);
  return { grants: saved, plan, findings };
}
