import { cachedCredential } from "../../identity/cached_credential.ts";
import { type Expiring, remainingMs } from "../../system/cache.ts";
import { memoryCacheDir } from "../../system/cache_dir.ts";
import { now } from "../../system/clock.ts";
import { usageError } from "../../system/errors.ts";
import { formatSize } from "../../system/text.ts";
import { cacheKeyOf } from "../table.ts";
import type { Target, TargetRequest } from "../target.ts";
import { type EnvVariable, MAX_TOTAL_BYTES, VALUE_KEPT_MS } from "./variable.ts";

/**
 * The values for one command, by their variables' names. Throws the trouble of the first that cannot
 * be had. They are cached together as well as singly, so that most runs read one entry.
 */
export async function valuesOf(
  variables: EnvVariable[],
  targets: Target[],
  request: TargetRequest,
): Promise<Map<string, string>> {
  if (variables.length === 0) return new Map();
  const { agent, env, deadline } = request;
  const cacheDir = agent.cacheDir && memoryCacheDir(env);
  const used = targets.filter(({ name }) => variables.some(({ target }) => target === name));
  const { value } = await cachedCredential({ ...agent, cacheDir }, {
    key: ["variables", variables, used.map((target) => cacheKeyOf(target, env))],
    minRemainingMs: () => 0,
    deadline,
    async obtain() {
      const { Resolver } = await import("./resolver.ts");
      const resolver = new Resolver(used, request, cacheDir);
      const entries = variables.map(async (variable) =>
        [variable.name, await resolver.valueOf(variable)] as const
      );
      return joined(await Promise.all(entries));
    },
  });
  return new Map(value);
}

function joined(entries: (readonly [string, Expiring<string>])[]): Expiring<[string, string][]> {
  const whole = entries.map(([, { value }]) => value).join("");
  if (new TextEncoder().encode(whole).length > MAX_TOTAL_BYTES) {
    throw usageError(
      `the values together are larger than the limit of ${formatSize(MAX_TOTAL_BYTES)}`,
      'give the command fewer of them, with --env or "for"',
    );
  }
  return {
    value: entries.map(([name, { value }]) => [name, value]),
    obtainedAt: now(),
    lifetimeMs: Math.min(VALUE_KEPT_MS, ...entries.map(([, entry]) => remainingMs(entry))),
  };
}
