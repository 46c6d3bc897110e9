import { openKeys, type OpenKeysOptions } from "../../../service/keys.ts";
import { parseRedisAddress, PASSWORD_VARIABLE } from "../../../service/redis_address.ts";
import { ReplayFolder } from "../../../service/replay_folder.ts";
import { findCacheDir } from "../../../system/cache_dir.ts";
import { readCertificates } from "../../../system/certificates.ts";
import type { Env } from "../../../system/env.ts";
import type { KeyStore } from "../../../verify/key_store.ts";
import { buildPolicy, type Policy, type PolicyLayer } from "../../../verify/policy.ts";
import type { Verifier } from "../../../verify/verifier.ts";
import {
  duration,
  type FlagValues,
  parsed,
  text,
  timeoutFlag,
  toggle,
  verboseFlag,
} from "../../args/flags.ts";
import { policyFlags, policyLayers } from "../../args/policy_flags.ts";

/** The flags that `verify` and `serve` share. */
export const verifierFlags = {
  ...policyFlags,
  nonce: text("TEXT", "The nonce to require"),
  once: toggle("Accept each token one time on this machine"),
  "once-store": parsed(
    "URL",
    `--once across machines, through redis:// or rediss:// (password: ${PASSWORD_VARIABLE})`,
    parseRedisAddress,
  ),
  leeway: duration("Allowance for clocks that differ (default 30s)"),
  jwks: text("FILE|URL", "Take the keys from here instead of discovery"),
  "ca-file": text("FILE", "Also trust these PEM certificates for the issuer and --once-store"),
  timeout: timeoutFlag("10s"),
  verbose: verboseFlag,
};

type VerifierFlags = FlagValues<typeof verifierFlags>;

/** The policy of the flags and their file. `file` is its content, if the caller has read it. */
export async function policyOf(
  flags: VerifierFlags,
  env: Env,
  file?: PolicyLayer,
): Promise<Policy> {
  const { nonce, leeway: leewayMs } = flags;
  const once = flags.once || flags["once-store"] !== undefined;
  const unread = file ? undefined : flags.policy;
  const layers = await policyLayers({ ...flags, policy: unread }, { nonce, once, leewayMs });
  return buildPolicy(file ? [...layers, file] : layers, env);
}

/** The verifier that the flags describe, and a way to the keys of a later policy's issuer. */
export async function verifierOf(
  flags: VerifierFlags,
  { env, ...options }: { env: Env } & Pick<OpenKeysOptions, "progress" | "patienceMs" | "onFetch">,
): Promise<Verifier & { keysOf(issuer: string): KeyStore }> {
  const policy = await policyOf(flags, env);
  const cache = findCacheDir(env);
  const certificates = flags["ca-file"] && readCertificates(flags["ca-file"]);
  const keysOf = (issuer: string) =>
    openKeys(issuer, {
      ...options,
      certificates,
      jwks: flags.jwks,
      timeoutMs: flags.timeout,
      cacheDir: cache.problem ? undefined : cache.path,
    });
  const keys = keysOf(policy.issuer);
  const store = flags["once-store"];
  if (!store) return { policy, keys, keysOf, replays: new ReplayFolder(cache) };
  const { openReplayRedis } = await import("../../../service/replay_redis.ts");
  const replays = await openReplayRedis(store, { password: env(PASSWORD_VARIABLE), certificates });
  return { policy, keys, keysOf, replays };
}
