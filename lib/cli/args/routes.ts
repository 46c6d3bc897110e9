import type { Command, Group } from "./command.ts";

export interface FoundCommand {
  target: Command | Group;
  /** The names that led to it. */
  path: string[];
  /** The words after those. */
  rest: string[];
}

/** Follows the leading words for as long as they name commands, and loads only those. */
export async function findCommand(root: Group, words: string[]): Promise<FoundCommand> {
  let target: Command | Group = root;
  const path: string[] = [];
  for (const word of words) {
    if (!("commands" in target)) break;
    const group: Group = target;
    const name = group.aliases?.get(word) ?? word;
    if (!Object.hasOwn(group.commands, name)) break;
    target = (await group.commands[name]!()).default;
    path.push(name);
  }
  return { target, path, rest: words.slice(path.length) };
}

export function seeHelp({ path }: FoundCommand): string {
  return `see: ${["cursor-id", ...path].join(" ")} --help`;
}
