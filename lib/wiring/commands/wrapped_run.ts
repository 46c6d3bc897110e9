import type { Env } from "../../system/env.ts";
import { CursorIdError, usageError } from "../../system/errors.ts";
import { fingerprint } from "../../system/fingerprint.ts";
import { basename, dirname } from "../../system/paths.ts";
import { reading } from "../../system/read.ts";
import { programFor } from "../exec/prepare.ts";
import type { Run } from "../exec/run.ts";
import { readSavedTargets } from "../targets_file/saved.ts";
import { grantsOf } from "./listed.ts";
import { givenIn, markOf, recording } from "./nesting.ts";
import { realProgram } from "./search.ts";

/**
 * A version manager's stand-in for a program may look for the real one on the PATH, and find us
 * again. When a call has come round this often, the next program is tried instead.
 */
const MAX_REPEATS = 4;

/** What a call of one of setup's wrappers means: the real program, with just what is listed for it. */
export function wrappedRun([path = "", ...args]: string[], env: Env): Run {
  const wrapper = reading(path, () => Deno.realPathSync(path));
  const [name, ownFolder] = [basename(wrapper), dirname(wrapper)];
  const saved = readSavedTargets(`${dirname(ownFolder)}/targets.json`);
  if (!saved) throw usageError(`${path} has no targets beside it`, "run: cursor-id setup");

  const outer = givenIn(env);
  const callWith = (args: string[]) =>
    `${args.length}:${fingerprint(JSON.stringify([name, args, env("PWD")]))}`;
  // The stand-in may have put arguments of its own before or after the caller's.
  const count = parseInt(outer.call ?? "");
  const isRepeat = [args.slice(0, count), args.slice(args.length - count)]
    .some((part) => callWith(part) === outer.call);
  const repeats = isRepeat ? (outer.repeats ?? 0) + 1 : 0;
  const program = realProgram(name, { env, ownFolder, skipped: Math.floor(repeats / MAX_REPEATS) });
  if (!program) {
    throw new CursorIdError("failed", `cannot run ${name}: command not found`, {
      code: "command_not_found",
      hint: `install ${name}; the PATH has only cursor-id's wrapper for it`,
    });
  }

  // What an outer wrapper gave was for its own command, unless a script has since set it anew.
  const wasGiven = Object.keys(outer.wrapped).filter((name) => env(name));
  const inherited = wasGiven.filter((name) => markOf(env(name) ?? "") === outer.wrapped[name]);
  const chosen = [...outer.variables, ...wasGiven.filter((name) => !inherited.includes(name))]
    .filter((name) => env(name));
  const { targets, variables } = grantsOf(name, saved);
  return {
    command: [program, ...args],
    targets: targets.filter((target) => !outer.programs.includes(programFor(target).name)),
    variables: variables.filter(({ name }) => !chosen.includes(name)),
    sources: saved.targets,
    inherited,
    record: (values) =>
      recording({
        variables: chosen,
        programs: outer.programs,
        wrapped: Object.fromEntries([...values].map(([name, value]) => [name, markOf(value)])),
        call: callWith(args),
        repeats,
      }),
  };
}
