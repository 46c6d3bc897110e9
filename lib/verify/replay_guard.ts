import type { CacheDir } from "../system/cache_dir.ts";
import { MINUTE, SECOND } from "../system/duration.ts";
import { attempt, reasonOf } from "../system/errors.ts";
import { fingerprint } from "../system/fingerprint.ts";
import type { JsonObject } from "../system/json.ts";
import { MAX_ONCE_LEEWAY_MS } from "./policy.ts";
import { reject, type Rejection } from "./verdict.ts";

const SWEEP_INTERVAL_MS = MINUTE;

/**
 * Records a token as used, or says why it cannot be accepted. Each `jti` is an empty file, dated
 * with the token's expiry: of all the processes that try to create it, exactly one succeeds.
 */
export function useOnce(claims: JsonObject, cache: CacheDir): Rejection | undefined {
  if (cache.problem) return unrecorded(cache.path, cache.problem);
  const dir = `${cache.path}/used`;
  const path = `${dir}/${fingerprint(JSON.stringify([claims.iss, claims.jti]))}`;
  try {
    Deno.mkdirSync(dir, { recursive: true, mode: 0o700 });
  } catch (error) {
    return unrecorded(dir, reasonOf(error));
  }
  try {
    Deno.openSync(path, { write: true, createNew: true, mode: 0o600 }).close();
    const expiry = new Date(Number(claims.exp) * SECOND);
    Deno.utimeSync(path, expiry, expiry);
  } catch (error) {
    if (!(error instanceof Deno.errors.AlreadyExists)) return unrecorded(dir, reasonOf(error));
    const hint = "under --once the sender needs a new token each time: cursor-id issue --fresh";
    return reject("replayed", "this token has been used before", hint);
  }
  attempt(() => forgetExpired(dir));
}

function unrecorded(dir: string, reason: string): Rejection {
  const hint = "set CURSOR_ID_CACHE_DIR to a writable folder of mode 700";
  return reject("replay_unrecorded", `cannot record the token's use in ${dir}: ${reason}`, hint);
}

function forgetExpired(dir: string): void {
  const ageOf = (path: string) => Date.now() - Deno.lstatSync(path).mtime!.getTime();
  const marker = `${dir}/.swept`;
  if (attempt(() => Math.abs(ageOf(marker)) < SWEEP_INTERVAL_MS)) return;
  Deno.writeTextFileSync(marker, "\n", { mode: 0o600 });
  for (const { name } of Deno.readDirSync(dir)) {
    const path = `${dir}/${name}`;
    attempt(() => ageOf(path) > MAX_ONCE_LEEWAY_MS + MINUTE && Deno.removeSync(path));
  }
}
