import type { Env } from "../../system/env.ts";
import type { Terminal } from "../output/terminal.ts";
import type { Flag, FlagValues } from "./flags.ts";

export interface Context {
  env: Env;
  terminal: Terminal;
  /** The command to run, from after `--`. Empty unless the command declares `child`. */
  child: string[];
  /** Every command, for one that describes the others. */
  root: Group;
}

/** "no" is an answer rather than a failure; a number is a child's exit status. */
export type Outcome = void | "no" | number;

export interface Operands {
  /** As shown in the usage line. */
  usage: string;
  min?: number;
  max?: number;
  /** Offered by completion. */
  choices?: readonly string[];
}

/** Each flag's values as they were typed, before any is checked. */
export type TypedFlags = Map<string, (string | undefined)[]>;

export interface Command<Flags = Record<string, Flag<unknown>>> {
  brief: string;
  details?: string;
  flags: Flags;
  operands?: Operands;
  /** Whether the words after `--` are a command to run, rather than more operands. */
  child?: "required" | "optional";
  examples: string[];
  /** Set where exit 0 is a verdict: `--help` among other arguments then fails with this. */
  helpRefusal?: string;
  /** For a caller that reads failures from standard output: the line to print there instead. */
  failureLine?(error: unknown, typed: TypedFlags): string | undefined;
  run(context: Context, flags: FlagValues<Flags>, operands: string[]): Outcome | Promise<Outcome>;
}

export interface Group {
  brief: string;
  /** In the order of the help page. Only the one that is asked for is loaded. */
  commands: Record<string, () => Promise<{ default: Command | Group }>>;
  /** The `brief` of each, where loading them all for the help page would be slow. */
  briefs?: Record<string, string>;
  aliases?: Map<string, string>;
  examples: string[];
}

/** Gives `run` the types of the flags declared beside it. */
export function command<Flags extends Record<string, Flag<unknown>>>(
  spec: Command<Flags>,
): Command {
  return spec as Command;
}
