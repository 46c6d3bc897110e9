/** Looks up an environment variable. An empty one counts as unset. */
export type Env = (name: string) => string | undefined;

export function processEnv(name: string): string | undefined {
  return Deno.env.get(name) || undefined;
}

/** `env` as a child would see it once `overrides` are applied. */
export function withOverrides(env: Env, overrides: Record<string, string>): Env {
  return (name) => Object.hasOwn(overrides, name) ? overrides[name] || undefined : env(name);
}
