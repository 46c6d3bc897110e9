// NODE_* and DENO_* variables are meant for the caller's own programs, yet the runtime obeys them.
// So they are hidden under another name, by the launcher or here, and put back for a child.
import { type EnvChanges, exactEnv, HIDDEN } from "./env.ts";
import { attempt } from "./errors.ts";
import { bytesOf, decodeText } from "./text.ts";

/** The names of the hidden variables, with spaces between. */
const HIDDEN_NAMES = "CURSOR_ID_LAUNCH_NAMES";
/** In base64, the entries that the launcher's shell dropped or rewrote, as the caller gave them. */
const ORIGINALS = "CURSOR_ID_LAUNCH_ORIGINALS_";
/** How many variables those are spread over, numbered from 1. */
const PARTS = "CURSOR_ID_LAUNCH_PARTS";
/** The caller's HOME, if the launcher has kept the runtime away from the .npmrc in it. */
const REAL_HOME = "CURSOR_ID_LAUNCH_HOME";
/** Among the originals is one that is no variable: the text of /proc/self/status. */
const STATUS = /^Name:\t[^=]*\nSigIgn:/;
const SET_BY_SHELL = ["PWD", "OLDPWD", "SHLVL", "_"];
const SET_BY_LAUNCHER = [
  "DENO_NO_UPDATE_CHECK",
  "DENO_NO_PACKAGE_JSON",
  "DENO_DISABLE_NODE_SHIM",
  "DENO_LOG",
  "DENO_DIR",
];

export const LAUNCHER_PATH = "CURSOR_ID_LAUNCH_PATH";

/** What the runtime reads only on use, so that the binary, which has no launcher, can hide it. */
const READ_LATE = [
  "DENO_SERVE_ADDRESS",
  "DENO_SERVE_AUTOMATIC_COMPRESSION",
  "DENO_TRUST_PROXY_HEADERS",
  "NODE_DEBUG",
  "NODE_TLS_REJECT_UNAUTHORIZED",
  "NODE_USE_ENV_PROXY",
];

/** Takes over from the launcher, or stands in for it. Call it before anything reads a variable. */
export function settleEnvironment(): void {
  const home = exactEnv(REAL_HOME, "HOME");
  if (home !== undefined) Deno.env.set("HOME", home);
  for (const name of READ_LATE) {
    const value = attempt(() => Deno.env.get(name));
    if (value === undefined) continue;
    Deno.env.set(HIDDEN + name, value);
    Deno.env.set(HIDDEN_NAMES, `${Deno.env.get(HIDDEN_NAMES) ?? ""} ${name}`);
    Deno.env.delete(name);
  }
}

/** What turns our environment back into the caller's. */
export function callerChanges(): EnvChanges {
  const hidden = Deno.env.get(HIDDEN_NAMES)?.match(/\w+/g) ?? [];
  const parts = partNames();
  const ours = [
    ...[HIDDEN_NAMES, PARTS, REAL_HOME, LAUNCHER_PATH, ...parts],
    ...hidden.map((name) => HIDDEN + name),
    ...Deno.env.get(LAUNCHER_PATH) ? SET_BY_LAUNCHER : [],
    ...parts.length > 0 ? SET_BY_SHELL : [],
  ];
  const changes = new Map<string, string | undefined>(ours.map((name) => [name, undefined]));
  for (const name of hidden) changes.set(name, exactEnv(HIDDEN + name, name));
  for (const binary of originals().filter((entry) => !STATUS.test(entry))) {
    const entry = attempt(() => decodeText(bytesOf(binary)));
    const [, name, value] = /^([^=]+)=(.*)$/s.exec(entry ?? binary) ?? [];
    // Deno can set only text, so any other bytes stay as the shell left them.
    if (name && entry) changes.set(name, value);
    else if (name) changes.delete(name);
  }
  return Object.fromEntries(changes);
}

/** What Linux said of a process of the launcher's, before the runtime could change any signal. */
export function statusAtLaunch(): string | undefined {
  return originals().find((entry) => STATUS.test(entry));
}

function partNames(): string[] {
  return Array.from({ length: Number(Deno.env.get(PARTS)) }, (_, i) => ORIGINALS + (i + 1));
}

function originals(): string[] {
  return atob(partNames().map((name) => Deno.env.get(name)).join("")).split("\0");
}
