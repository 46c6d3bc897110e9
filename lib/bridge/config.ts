import * as v from "valibot";
import { type Env, userHome } from "../system/env.ts";
import { attempt, usageError } from "../system/errors.ts";
import { withValue } from "../system/json_edits.ts";
import { objectOf, parseSettings, settingsObject } from "../system/jsonc.ts";
import { lstatIfExists, readFoundFile, reading } from "../system/read.ts";
import { MIB } from "../system/text.ts";
import { asText, changeFile } from "../system/user_file.ts";

const MAX_CONFIG_BYTES = MIB;
export const DEFAULT_PROFILE = "default";

const text = v.string("must be text");
const toggle = v.boolean("must be true or false");
const root = v.pipe(text, v.regex(/^(\/|~\/|~$)/, "must begin with / or ~/"));

const profileSchema = settingsObject({
  cursor_mcp_auth_enabled: v.optional(toggle, true),
  strategy: v.optional(text, "cursor"),
  executor: v.optional(text, "local"),
  env: v.optional(objectOf(v.record(text, text)), {}),
  adopt: v.optional(toggle, false),
});

const configSchema = settingsObject({
  exclude_roots: v.optional(v.array(root, "must be a list"), []),
  never_share: v.optional(v.array(text, "must be a list"), []),
  watch: v.optional(toggle, true),
  profiles: v.optional(objectOf(v.record(text, profileSchema)), {}),
});

export type Profile = v.InferOutput<typeof profileSchema>;
export type Config = v.InferOutput<typeof configSchema> & {
  path: string;
  /** It cannot be read, so what the ledger remembers of it applies. */
  isBroken?: boolean;
};

export function configPath(env: Env): string {
  return env("CURSOR_ID_CONFIG") ??
    `${env("XDG_CONFIG_HOME") ?? `${userHome(env)}/.config`}/cursor-id/config.jsonc`;
}

/** A missing file gives the defaults. A broken one never does: it may be what turns sharing off. */
export function readConfig(env: Env): Config {
  const path = configPath(env);
  return reading(`the config ${path}`, () => {
    const text = lstatIfExists(path) ? readFoundFile(path, { maxBytes: MAX_CONFIG_BYTES }) : "";
    return { ...parseSettings(text, configSchema), path };
  });
}

/** For the work that protects a sign-in, which a typing error in the config must not stop. */
export function readConfigIfValid(env: Env): Config {
  return attempt(() => readConfig(env)) ??
    { ...v.parse(configSchema, {}), path: configPath(env), isBroken: true };
}

/** `never_share` ignores letter case and surrounding spaces, so names are compared in this form. */
export function plainName(server: string): string {
  return server.normalize("NFKC").trim().toLowerCase();
}

export function findProfile({ profiles, path }: Config, name: string): Profile {
  const profile = Object.hasOwn(profiles, name) && profiles[name];
  if (profile) return profile;
  if (name === DEFAULT_PROFILE) return v.parse(profileSchema, {});
  const known = new Set([DEFAULT_PROFILE, ...Object.keys(profiles)]);
  throw usageError(`there is no profile ${name}`, `${path} has: ${[...known].join(", ")}`);
}

/** Saves one profile's preference, and leaves the rest of the file as the user wrote it. */
export function savePreference(
  config: Config,
  { profile, isEnabled, dryRun }: { profile: string; isEnabled: boolean; dryRun: boolean },
): void {
  const edit = { path: ["profiles", profile, "cursor_mcp_auth_enabled"], value: isEnabled };
  changeFile(config.path, asText((text) => withValue(text, edit)), { dryRun });
}
