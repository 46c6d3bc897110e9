// Routing renames keys and adds a few, and changes no value. So comments and layout survive, no
// secret is copied, and unrouting gives back the same bytes.
import type { Edit, Node } from "jsonc-parser";
import { attempt, usageError } from "../../system/errors.ts";
import {
  inserting,
  listOf,
  removing,
  renaming,
  replacing,
  sourceOf,
} from "../../system/json_edits.ts";
import { childrenOf, keyOf, property, valueOf } from "../../system/jsonc.ts";
import { shownUrl } from "../../system/url.ts";
import { PARKED, type Route, STATE_VARIABLE } from "./route.ts";
import type { DeclaredServer } from "./servers.ts";

const URL_VARIABLE = "MCP_URL";
/** Cursor ignores `envFile` for a URL and loads it for a command, where it could set a proxy. */
const KEYS_TO_PARK = ["type", "transport", "auth", "args", "env", "envFile", "cwd", "headers"];

/** A server's object in the syntax tree of `text`. */
export interface EntrySyntax {
  text: string;
  entry: Node;
}

export interface RouteSettings {
  /** The words that start cursor-id. */
  command: string[];
  account?: string;
  /** `XDG_STATE_HOME`, which a desktop editor may not have. */
  stateHome?: string;
}

/** The edits that make an HTTP entry, or one that runs mcp-remote, use the relay. */
export function routing(
  { text, entry }: EntrySyntax,
  server: DeclaredServer,
  settings: RouteSettings,
): Edit[] {
  if (server.mcpRemote) return replacingMcpRemote({ text, entry }, server, settings);
  const url = required(property(entry, "url"));
  const urlValue = required(valueOf(url));
  const headers = valueOf(property(entry, "headers"));
  const headerList = headers?.type === "object" ? childrenOf(headers) : [];
  const writtenUrl = sourceOf(text, urlValue);
  const { program, args, variables } = relayCommand(server, { ...settings, writtenUrl });
  const edits: Edit[] = [];

  for (const [index, header] of headerList.entries()) {
    const variable = `MCP_HEADER_${index + 1}`;
    if (valueOf(header)?.type !== "string") {
      throw usageError(`the header ${keyOf(header)} of ${server.name} must be a string`);
    }
    args.push("--header-env", `${keyOf(header)}=${variable}`);
    edits.push(renaming(header, variable));
  }
  for (const other of childrenOf(entry)) {
    const key = keyOf(other);
    if (key === "headers" && headerList.length > 0) edits.push(renaming(other, "env"));
    else if (KEYS_TO_PARK.includes(key)) edits.push(renaming(other, PARKED + key));
  }

  const added = [`"command": ${JSON.stringify(program)}`];
  if (headers && headerList.length > 0) {
    edits.push(inserting(text, { object: headers, members: variables }));
  } else if (variables.length > 0) added.push(`"env": { ${variables.join(", ")} }`);
  return [
    inserting(text, { object: entry, before: url, members: added }),
    renaming(url, "args"),
    replacing(urlValue, listOf(args).replace(JSON.stringify(server.url), () => writtenUrl)),
    ...edits,
  ];
}

/** The old command stays in the entry whole, under parked keys. */
function replacingMcpRemote(
  { text, entry }: EntrySyntax,
  server: DeclaredServer,
  settings: RouteSettings,
): Edit[] {
  const writtenUrl = JSON.stringify(server.url);
  const { program, args, variables } = relayCommand(server, { ...settings, writtenUrl });
  const members = [
    `"command": ${JSON.stringify(program)}`,
    `"args": ${listOf(args)}`,
    ...variables.length > 0 ? [`"env": { ${variables.join(", ")} }`] : [],
  ];
  const parked = childrenOf(entry).filter((it) => ["command", ...KEYS_TO_PARK].includes(keyOf(it)));
  return [
    inserting(text, { object: entry, before: property(entry, "command"), members }),
    ...parked.map((each) => renaming(each, PARKED + keyOf(each))),
  ];
}

/** `variables` are members of the entry's `env`, as JSON text. */
function relayCommand(
  { url }: DeclaredServer,
  { command, account, stateHome, writtenUrl }: RouteSettings & { writtenUrl: string },
): { program?: string; args: string[]; variables: string[] } {
  const [program, ...prefix] = command;
  const args = [...prefix, "mcp", "connect"];
  const variables: string[] = [];
  // Every user of the machine can read a process's arguments, so what may be secret goes in `env`.
  const shown = attempt(() => shownUrl(new URL(url)));
  if (shown && !/…|\$\{/.test(shown + url)) args.push(url);
  else {
    args.push("--url-env", URL_VARIABLE);
    variables.push(`"${URL_VARIABLE}": ${writtenUrl}`);
  }
  if (account) args.push("--account", account);
  if (stateHome) variables.push(`"${STATE_VARIABLE}": ${JSON.stringify(stateHome)}`);
  return { program, args, variables };
}

/** The edits that put a routed entry back as it was. */
export function unrouting({ text, entry }: EntrySyntax, { name, route }: DeclaredServer): Edit[] {
  const { url, urlVariable, headerNames, otherFlags } = required(route);
  const args = required(property(entry, "args"));
  const env = property(entry, "env");
  const variables = valueOf(env)?.type === "object" ? childrenOf(valueOf(env)) : [];
  const ours = variables.filter((each) => [urlVariable, STATE_VARIABLE].includes(keyOf(each)));
  const headers = variables.filter((each) => headerNames.has(keyOf(each)));
  const foreign = [
    ...otherFlags,
    ...variables.filter((each) => !ours.includes(each) && !headers.includes(each)).map(keyOf),
    ...headers.length < headerNames.size ? ["--header-env"] : [],
  ];
  if (foreign.length > 0) {
    throw usageError(
      `${name} has ${foreign.join(", ")}, which an HTTP entry has no place for`,
      "take that out of the entry first",
    );
  }

  if (property(entry, `${PARKED}command`)) {
    if (headers.length === 0) return restoringMcpRemote({ text, entry }, url);
    throw usageError(
      `${name} has headers that its mcp-remote command lacks`,
      "take them out first",
    );
  }

  const written = valueOf(ours.find((each) => keyOf(each) === urlVariable)) ??
    childrenOf(valueOf(args)).findLast(({ value }) => value === url);
  // An entry that was written by hand may have a type, which is then "stdio".
  const removed = [property(entry, "command"), property(entry, "type")]
    .concat(headers.length > 0 ? ours : [env]).filter((each) => each !== undefined);
  const parked = parkedIn(entry);
  const conflict = ["url", ...headers.length > 0 ? ["headers"] : [], ...parked.map(unparked)]
    .find((key) => ![undefined, args, env, ...removed].includes(property(entry, key)));
  if (conflict) throw usageError(`${name} would have ${conflict} twice`, "remove one of the two");
  return [
    renaming(args, "url"),
    replacing(required(valueOf(args)), written ? sourceOf(text, written) : JSON.stringify(url)),
    ...headers.length > 0 ? [renaming(required(env), "headers")] : [],
    ...headers.map((header) => renaming(header, required(headerNames.get(keyOf(header))))),
    ...parked.map((each) => renaming(each, unparked(each))),
    ...removed.flatMap((each) => removing(text, each, removed)),
  ];
}

function restoringMcpRemote({ text, entry }: EntrySyntax, url: string): Edit[] {
  const removed = ["command", "args", "env"].flatMap((key) => property(entry, key) ?? []);
  // The URL may have been edited since.
  const oldUrl = childrenOf(valueOf(property(entry, `${PARKED}args`)))
    .find(({ value }) => /^https?:|^\$\{/i.test(String(value)));
  return [
    ...removed.flatMap((each) => removing(text, each, removed)),
    ...parkedIn(entry).map((each) => renaming(each, unparked(each))),
    ...oldUrl && oldUrl.value !== url ? [replacing(oldUrl, JSON.stringify(url))] : [],
  ];
}

function parkedIn(entry: Node): Node[] {
  return childrenOf(entry).filter((each) => keyOf(each).startsWith(PARKED));
}

function unparked(member: Node): string {
  return keyOf(member).slice(PARKED.length);
}

/** The edits that bring a routed entry's command, and its account if one is given, up to date. */
export function repointing(
  { entry }: EntrySyntax,
  { route }: DeclaredServer,
  settings: RouteSettings,
): Edit[] {
  const [program, ...prefix] = settings.command;
  const command = required(valueOf(property(entry, "command")));
  const args = required(valueOf(property(entry, "args")));
  const before = childrenOf(args).map((word) => String(word.value));
  const after = [...prefix, ...withAccount(before, required(route), settings.account)];
  const envFile = route?.hasStrayEnvFile && property(entry, "envFile");
  return [
    ...command.value === program ? [] : [replacing(command, JSON.stringify(program))],
    ...listOf(after) === listOf(before) ? [] : [replacing(args, listOf(after))],
    ...envFile ? [renaming(envFile, `${PARKED}envFile`)] : [],
  ];
}

/** A part that the entry had when it was read as a server, from the same text. */
function required<T>(part: T | undefined): T {
  if (part === undefined) throw new Error("an entry's syntax does not match its value");
  return part;
}

function withAccount(args: string[], route: Route, account = route.account): string[] {
  const words = args.slice(route.start);
  if (!account || account === route.account) return words;
  const isOld = (word: string, i: number) =>
    /^--account\b/.test(word) || words[i - 1] === "--account";
  return [...words.filter((word, i) => !isOld(word, i)), "--account", account];
}
