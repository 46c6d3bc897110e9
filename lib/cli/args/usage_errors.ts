import { closestMatch } from "leven";
import { type CursorIdError, usageError } from "../../system/errors.ts";
import { type FoundCommand, seeHelp } from "./routes.ts";

/** For a word that is none of the route's commands, or none of its flags. */
export function unknownWord(typed: string, route: FoundCommand): CursorIdError {
  return usageError(describe(typed, route), seeHelp(route));
}

function describe(typed: string, { target }: FoundCommand): string {
  if ("commands" in target) {
    const guess = guessAt(typed, Object.keys(target.commands));
    return `unknown command ${typed}${guess && `; did you mean ${guess}?`}`;
  }
  if (!typed.startsWith("--")) {
    return `unknown flag ${typed.slice(0, 2)}${
      target.child ? "; a command to run goes after --" : ""
    }`;
  }
  const guess = guessAt(typed.slice(2), Object.keys(target.flags));
  return `unknown flag ${typed}${guess && `; did you mean --${guess}?`}`;
}

function guessAt(typed: string, names: string[]): string {
  const word = typed.slice(0, 64).toLowerCase();
  return names.find((name) => word.startsWith(name) || name.startsWith(word)) ??
    closestMatch(word, names, { maxDistance: 2 }) ?? "";
}
