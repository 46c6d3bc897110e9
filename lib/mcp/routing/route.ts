// The shape of an entry in mcp.json that goes through the relay.
import { isObject, type JsonObject } from "../../system/json.ts";
import { basename } from "../../system/paths.ts";
import { ownCommand } from "../../system/self.ts";

/** Goes before a key that would mean something else to a command, until `unroute` removes it. */
export const PARKED = "cursor-id:";
/** Says where the sign-ins are kept. */
export const STATE_VARIABLE = "XDG_STATE_HOME";

const TOGGLES = ["--verbose", "--no-cache"];

export interface Route {
  command: string;
  /** Where `mcp connect` begins in `args`. */
  start: number;
  url: string;
  headers: Record<string, string>;
  /** The header that each variable in `env` holds. */
  headerNames: Map<string, string>;
  urlVariable?: string;
  account?: string;
  stateHome?: string;
  /** It has an `envFile` that Cursor loads, although the relay takes nothing from it. */
  hasStrayEnvFile: boolean;
  /** The flags that `route` never writes. */
  otherFlags: string[];
}

export function readRoute({ command, args, env, envFile }: JsonObject): Route | undefined {
  if (typeof command !== "string" || !Array.isArray(args)) return undefined;
  const words = args.map(textOf);
  const start = words.findIndex((word, i) => word === "mcp" && words[i + 1] === "connect");
  // One that a wrapper such as ssh or docker starts is the user's own work, and is left alone.
  const isOurs = [command, ...words.slice(0, start)].join() === ownCommand().join() ||
    (start === 0 && basename(command).startsWith("cursor-id"));
  if (start < 0 || !isOurs) return undefined;

  const variables = textsOf(env);
  const valueOf = (name: string) =>
    new Map(Object.entries(variables)).get(name) ?? `\${env:${name}}`;
  const route: Route = {
    command,
    start,
    url: "",
    headers: {},
    headerNames: new Map(),
    stateHome: variables[STATE_VARIABLE],
    otherFlags: [],
    hasStrayEnvFile: false,
  };
  for (let i = start + 2; i < words.length; i++) {
    const word = words[i] ?? "";
    const [, flag, joined] = /^(--[\w-]+)(?:=(.*))?$/s.exec(word) ?? [];
    const value = !flag ? word : joined ?? (TOGGLES.includes(flag) ? "" : words[++i] ?? "");
    if (!flag) route.url = value;
    else if (flag === "--account") route.account = value.toLowerCase();
    else if (flag === "--url-env") [route.url, route.urlVariable] = [valueOf(value), value];
    else if (flag === "--header-env") {
      const [name = "", variable = ""] = value.split("=");
      route.headers[name] = valueOf(variable);
      route.headerNames.set(variable, name);
    } else route.otherFlags.push(flag);
  }
  // An entry that was written by hand may well take its URL, a header or a target from the file.
  const needed = [...route.headerNames.keys(), ...route.urlVariable ? [route.urlVariable] : []];
  route.hasStrayEnvFile = envFile !== undefined && route.otherFlags.length === 0 &&
    needed.every((name) => Object.hasOwn(variables, name));
  return route;
}

export function usesAgent({ otherFlags }: Route): boolean {
  return otherFlags.includes("--aud") || otherFlags.includes("--target");
}

/** Whether the entry may bring a credential of its own, and so need no sign-in. */
export function hasOwnCredential(route: Route): boolean {
  return usesAgent(route) || route.headerNames.size > 0 || route.otherFlags.includes("--header");
}

export function textsOf(value: unknown): Record<string, string> {
  const entries = Object.entries(isObject(value) ? value : {});
  return Object.fromEntries(entries.map(([name, text]) => [name, textOf(text)]));
}

function textOf(value: unknown): string {
  return typeof value === "string" ? value : JSON.stringify(value);
}
