import { MINUTE } from "../../system/duration.ts";
import type { Env } from "../../system/env.ts";
import { KIB } from "../../system/text.ts";

export const VALUE_KEPT_MS = 5 * MINUTE;

export const MAX_VARIABLES = 200;
/** The most that AWS and Google store. Linux would refuse to start a command at twice this. */
export const MAX_VALUE_BYTES = 64 * KIB;
/** Of one command's values together: half of the room that a Mac has for them and the arguments. */
export const MAX_TOTAL_BYTES = 512 * KIB;

/** The keys that name a secret, each for one of a target's stores. */
const STORE_KEYS = ["secret", "parameter"] as const;
export type StoreKey = typeof STORE_KEYS[number];

/** One entry of the targets file's `env`. With no key of a store, its value is the target's token. */
export interface EnvVariable extends Partial<Record<StoreKey, string>> {
  name: string;
  /** A target's name. */
  target: string;
  field?: string;
  /** The plain commands that get it. */
  for?: string[];
}

/** Which of its target's stores a variable comes from, and the secret's name there. */
export function sourceOf(variable: EnvVariable): { key: StoreKey; name: string } | undefined {
  for (const key of STORE_KEYS) {
    const name = variable[key];
    if (name) return { key, name };
  }
}

/** The variables that Cursor sets from its own store of secrets, for every process. */
export function cursorSecretNames(env: Env): string[] {
  return env("CLOUD_AGENT_INJECTED_SECRET_NAMES")?.match(/[^\s,]+/g) ?? [];
}
