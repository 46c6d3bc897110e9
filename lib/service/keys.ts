import { CacheSlot } from "../system/cache.ts";
import { now } from "../system/clock.ts";
import { httpRequest } from "../system/http_client.ts";
import { readFoundFile, readNamedFile } from "../system/read.ts";
import { type KeyAccess, keySource, MAX_KEY_SET_BYTES } from "../verify/key_source.ts";
import {
  type KeyState,
  KeyStore,
  type KeyStoreOptions,
  type SharedKeys,
  USABLE_MS,
} from "../verify/key_store.ts";
import { canReread } from "./file_changes.ts";

export interface OpenKeysOptions extends Omit<KeyStoreOptions, "now" | "cache"> {
  /** A key set's file or URL, instead of discovery. */
  jwks?: string;
  /** PEM certificates to trust besides the system's. */
  certificates?: string;
  /** Where to share the keys with other processes. */
  cacheDir?: string;
}

/** An issuer's keys, as the commands get and keep them. */
export function openKeys(issuer: string, options: OpenKeysOptions): KeyStore {
  const { jwks, certificates, cacheDir } = options;
  const access: KeyAccess = {
    get: (url, limitMs) => httpRequest(url, { limitMs, certificates }),
    open: openKeyFile,
  };
  const source = keySource(issuer, access, jwks);
  const cache = cacheDir
    ? sharedThrough(new CacheSlot(cacheDir, ["keys", source.name, certificates]))
    : undefined;
  return new KeyStore(source, { ...options, now, cache });
}

/** A file is read again at each refresh, so that a server sees it change. */
export function openKeyFile(path: string): () => string {
  if (canReread(path)) return () => readFoundFile(path, { maxBytes: MAX_KEY_SET_BYTES });
  const text = readNamedFile(path, MAX_KEY_SET_BYTES);
  return () => text;
}

function sharedThrough(slot: CacheSlot<KeyState>): SharedKeys {
  return {
    read: () => slot.read()?.value,
    write: (value) => slot.write({ value, obtainedAt: value.fetched!.at, lifetimeMs: USABLE_MS }),
    exclusively: (deadline, work) => slot.exclusively(deadline, work),
  };
}
