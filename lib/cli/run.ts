import type { Env } from "../system/env.ts";
import { attempt, CursorIdError, usageError } from "../system/errors.ts";
import type { Group, Outcome } from "./args/command.ts";
import { flagNamed, interpret, splitWords, type Words } from "./args/parse.ts";
import { findCommand, type FoundCommand, seeHelp } from "./args/routes.ts";
import { statusOfError, statusOfOutcome } from "./output/exit_status.ts";
import type { Terminal } from "./output/terminal.ts";

export interface Process {
  root: Group;
  args: string[];
  env: Env;
  terminal: Terminal;
}

/** Runs one command line and returns the exit status. */
export async function runCli(process: Process): Promise<number> {
  const { root, args, terminal } = process;
  const route = await findCommand(root, args[0] === "help" ? [...args.slice(1), "--help"] : args);
  const command = "commands" in route.target ? undefined : route.target;
  const words = splitWords(route.rest, command?.flags);
  try {
    return statusOfOutcome(await dispatch(route, words, process));
  } catch (error) {
    const line = command?.failureLine?.(error, words.flags);
    const isReaderGone = error instanceof CursorIdError && error.code === "broken_pipe";
    if (line) attempt(() => terminal.lines([line]));
    else if (!isReaderGone) terminal.complain("error", error);
    return statusOfError(error);
  } finally {
    terminal.endWait();
  }
}

async function dispatch(
  route: FoundCommand,
  words: Words,
  { root, env, terminal }: Process,
): Promise<Outcome> {
  const { target, path, rest } = route;
  const asksForHelp = words.flags.has("--help") || words.flags.has("-h");
  if ("commands" in target) {
    if (path.length === 0 && rest[0] === "--version") {
      return terminal.lines([(await import("../system/version.ts")).VERSION]);
    }
    const isMistyped = rest.length > 0 && !(asksForHelp && rest[0]!.startsWith("-"));
    return isMistyped ? await refuse(rest[0]!, route) : await showHelp(route, terminal);
  }
  if (asksForHelp) {
    await showHelp(route, terminal);
    if (target.helpRefusal && rest.length > 1) throw usageError(target.helpRefusal);
    return;
  }
  for (const name of words.flags.keys()) {
    if (!flagNamed(target.flags, name)) await refuse(name, route);
  }
  const { flags, operands, child } = withHint(seeHelp(route), () => interpret(target, words));
  return await target.run({ root, env, terminal, child }, flags, operands);
}

async function showHelp(route: FoundCommand, terminal: Terminal): Promise<void> {
  const { helpLines } = await import("./args/help.ts");
  terminal.lines(await helpLines(route));
}

async function refuse(word: string, route: FoundCommand): Promise<never> {
  const { unknownWord } = await import("./args/usage_errors.ts");
  throw unknownWord(word, route);
}

function withHint<T>(hint: string, work: () => T): T {
  try {
    return work();
  } catch (error) {
    throw error instanceof CursorIdError && !error.hint ? usageError(error.message, hint) : error;
  }
}
