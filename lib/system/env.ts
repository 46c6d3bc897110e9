import { attempt, usageError } from "./errors.ts";

/** Looks up an environment variable. An empty one counts as unset. */
export type Env = (name: string) => string | undefined;

/** Changes to a child's environment; undefined removes a variable. */
export type EnvChanges = Record<string, string | undefined>;

/** What a variable's name begins with while it is hidden from the runtime; see launch_env.ts. */
export const HIDDEN = "CURSOR_ID_LAUNCH_HIDDEN_";

/** The environment as our caller gave it. An `mcp.json` may well refer to `NODE_ENV`. */
export function processEnv(name: string): string | undefined {
  const mayBeHidden = name.startsWith("NODE_") || name.startsWith("DENO_");
  return (mayBeHidden && exactEnv(HIDDEN + name, name)) || exactEnv(name) || undefined;
}

/** A variable of this process, even if it is empty. `shownAs` names it in a message. */
export function exactEnv(name: string, shownAs = name): string | undefined {
  try {
    return Deno.env.get(name);
  } catch {
    // Deno's own message quotes the value, which may be a secret.
    throw usageError(`the variable ${shownAs} is not UTF-8 text`, "change it, or unset it");
  }
}

/** `env` as a child would see it once `overrides` are applied. */
export function withOverrides(env: Env, overrides: Record<string, string>): Env {
  return (name) => Object.hasOwn(overrides, name) ? overrides[name] || undefined : env(name);
}

export function userHome(env: Env): string {
  const home = env("HOME");
  if (!home?.startsWith("/")) {
    throw usageError("HOME is not set to an absolute path", "set it to your home folder");
  }
  return home.replace(/\/+$/, "");
}

/** Runs `work` with this process's own variables changed, and then puts them back. */
export function withProcessEnv<T>(changes: EnvChanges, work: () => T): T {
  const previous = Object.keys(changes).map((name) => [name, attempt(() => Deno.env.get(name))]);
  setVariables(changes);
  try {
    return work();
  } finally {
    setVariables(Object.fromEntries(previous));
  }
}

function setVariables(changes: EnvChanges): void {
  for (const [name, value] of Object.entries(changes)) {
    if (value === undefined) Deno.env.delete(name);
    else Deno.env.set(name, value);
  }
}
