import * as stricli from "@stricli/core";
import { CursorIdError, reasonOf, usageError } from "../system/errors.ts";
import type { Command, Group } from "./command.ts";
import { ALIASES, findRoute } from "./routes.ts";

/** What a command line asks for. `path` is the names that led there. */
export type Invocation =
  | { action: "run"; command: Command; flags: Record<string, unknown>; operands: string[] }
  | { action: "help"; path: string[]; hasOtherArguments: boolean }
  | { action: "version" };

type Found = (invocation: Invocation) => void;
type Routes = stricli.RouteMap<stricli.CommandContext>;

// Stricli only parses here. Printing and exit codes are ours, so its hooks throw.
const SILENT = { stdout: { write() {} }, stderr: { write() {} } };

export async function parseArguments(root: Group, args: string[]): Promise<Invocation> {
  // Stricli would take `--flag=` for an operand.
  const end = args.indexOf("--");
  const empty = (end < 0 ? args : args.slice(0, end))
    .find((arg) => arg.startsWith("--") && arg.indexOf("=") === arg.length - 1);
  if (empty) {
    throw usageError(`${empty.slice(0, -1)}: the value is empty`, "is a shell variable unset?");
  }
  let invocation!: Invocation;
  const parser = buildParser(root, args, (found) => invocation = found);
  await stricli.run(parser, args, { process: { ...SILENT } });
  return invocation;
}

/** What could replace the last of `words`. */
export async function proposeWords(root: Group, words: string[]): Promise<string[]> {
  const parser = buildParser(root, words, () => {});
  const proposals = await stricli.proposeCompletions(parser, words, { process: SILENT });
  return proposals.map(({ completion }) => completion).filter((word) => word !== "--");
}

function buildParser(
  root: Group,
  args: string[],
  found: Found,
): stricli.Application<stricli.CommandContext> {
  const seeHelp = () => `see: ${["cursor-id", ...findRoute(root, args).path].join(" ")} --help`;
  return stricli.buildApplication(buildRoutes(root, found), {
    name: "cursor-id",
    scanner: { allowArgumentEscapeSequence: true },
    localization: {
      text: {
        ...stricli.text_en,
        exceptionWhileParsingArguments(error) {
          throw error instanceof CursorIdError ? error : explain(error, seeHelp());
        },
        noCommandRegisteredForInput({ input, corrections }) {
          const guess = corrections[0] ? `; did you mean ${corrections[0].slice(1, -1)}?` : "";
          throw usageError(`unknown command ${input}${guess}`, seeHelp());
        },
      },
    },
  }, {
    help: {
      flag: {
        brief: "Show help",
        aliases: ["h"],
        global: true,
        complete: true,
        defaultForRouteMap: true,
        run(_app, { result }) {
          const hasOtherArguments = result.unprocessedInputs.length > 0;
          found({ action: "help", path: result.prefix.slice(1), hasOtherArguments });
        },
      },
    },
    version: {
      flag: {
        brief: "Show the version",
        global: false,
        complete: true,
        run() {
          found({ action: "version" });
        },
      },
    },
  });
}

function buildRoutes({ brief, commands }: Group, found: Found): Routes {
  const routes = Object.entries(commands).map(([name, target]) => [
    name,
    "commands" in target ? buildRoutes(target, found) : buildCommand(target, found),
  ]);
  return stricli.buildRouteMap({
    docs: { brief },
    routes: Object.fromEntries(routes),
    aliases: Object.fromEntries(Object.entries(ALIASES).filter(([, name]) => name in commands)),
  });
}

function buildCommand(command: Command, found: Found): stricli.Command<stricli.CommandContext> {
  const { usage = "", min = 0, max = usage ? undefined : 0, choices = [] } = command.operands ?? {};
  const parameter = {
    brief: "",
    placeholder: usage,
    parse: String,
    proposeCompletions: () => choices,
  };
  return stricli.buildCommand<Record<string, never>, string[]>({
    docs: { brief: command.brief },
    parameters: {
      // With a prototype, Stricli would take --constructor for a flag.
      flags: Object.assign(Object.create(null), command.flags),
      positional: { kind: "array", minimum: min, maximum: max, parameter },
    },
    func: (flags, ...operands) => found({ action: "run", command, flags, operands }),
  });
}

/** Stricli's own messages quote the input, which may be a secret typed in the wrong place. */
function explain(error: unknown, hint: string): CursorIdError {
  if (error instanceof stricli.ArgumentParseError) {
    const { exception, externalFlagNameOrPlaceholder: flag } = error;
    const ownHint = exception instanceof CursorIdError ? exception.hint : undefined;
    return usageError(`--${flag}: ${reasonOf(exception)}`, ownHint ?? hint);
  }
  return usageError(describe(error), hint);
}

function describe(error: unknown): string {
  if (error instanceof stricli.FlagNotFoundError) {
    const [guess] = error.corrections;
    return `unknown flag --${error.input}${guess ? `; did you mean --${guess}?` : ""}`;
  }
  if (error instanceof stricli.AliasNotFoundError) {
    return `unknown flag -${error.input}; a command to run goes after --`;
  }
  if (error instanceof stricli.EnumValidationError) {
    return `--${error.externalFlagName} must be one of ${error.values.join(", ")}`;
  }
  if (error instanceof stricli.UnsatisfiedFlagError) {
    return `--${error.externalFlagName} needs a value`;
  }
  if (error instanceof stricli.UnexpectedFlagError) {
    return `--${error.externalFlagName} may be given only once`;
  }
  if (error instanceof stricli.UnexpectedPositionalError) {
    return "too many arguments; a value with spaces needs quotes";
  }
  if (error instanceof stricli.UnsatisfiedPositionalError) return `missing ${error.placeholder}`;
  return reasonOf(error);
}
