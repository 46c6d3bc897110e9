import { ageMs, type Instant } from "./clock.ts";
import type { Deadline } from "./deadline.ts";
import { MINUTE, SECOND } from "./duration.ts";
import { attempt } from "./errors.ts";
import { fingerprint } from "./fingerprint.ts";
import { isTemporaryName } from "./leftovers.ts";
import { acquireLock } from "./lock.ts";
import { readFoundFile } from "./read.ts";
import { MIB } from "./text.ts";
import { writeAtomic } from "./write.ts";

/** A value that is good for a known time from a moment on this machine. */
export interface Expiring<T> {
  value: T;
  obtainedAt: Instant;
  lifetimeMs: number;
}

export function remainingMs(entry: Expiring<unknown>, at?: Instant): number {
  return entry.lifetimeMs - ageMs(entry.obtainedAt, at);
}

type Stored<T> = Expiring<T> & { key: string };

const MAX_ENTRY_BYTES = 4 * MIB;
const LEFTOVER_AGE_MS = 10 * MINUTE;
const SWEEP_INTERVAL_MS = SECOND;

const nextSweepAt = new Map<string, number>();

/** One entry in the private cache that processes share. Nothing here throws: trouble is a miss. */
export class CacheSlot<T> {
  #dir: string;
  #key: string;
  #stem: string;

  constructor(dir: string, key: unknown[]) {
    this.#dir = dir;
    this.#key = JSON.stringify(key);
    this.#stem = `${dir}/${fingerprint(this.#key)}`;
  }

  read(): Expiring<T> | undefined {
    const entry = readLiving<T>(`${this.#stem}.json`);
    return entry?.key === this.#key ? entry : undefined;
  }

  write(entry: Expiring<T>): void {
    attempt(() => writeAtomic(`${this.#stem}.json`, JSON.stringify({ ...entry, key: this.#key })));
    // A sweep reads every entry, so a command that writes many entries must not sweep for each.
    if (performance.now() < (nextSweepAt.get(this.#dir) ?? 0)) return;
    nextSweepAt.set(this.#dir, performance.now() + SWEEP_INTERVAL_MS);
    attempt(() => removeExpired(this.#dir));
  }

  /** Runs `work` while other processes wait. The lock only saves work, so it runs regardless. */
  async exclusively<R>(deadline: Deadline, work: () => Promise<R>): Promise<R> {
    // Keeps a sweep from taking the lock's file for a leftover, which would let two callers in.
    attempt(() => Deno.utimeSync(`${this.#stem}.lock`, new Date(), new Date()));
    const wait = deadline.atMost(deadline.remainingMs * 2 / 3);
    const release = await acquireLock(`${this.#stem}.lock`, wait).catch(() => undefined);
    try {
      return await work();
    } finally {
      release?.();
    }
  }
}

function readLiving<T>(path: string): Stored<T> | undefined {
  return attempt(() => {
    const entry: Stored<T> = JSON.parse(readFoundFile(path, { maxBytes: MAX_ENTRY_BYTES }));
    return entry.value && remainingMs(entry) > 0 ? entry : undefined;
  });
}

/** Only names that we make are touched: the user may keep other files in this folder. */
function removeExpired(dir: string): void {
  for (const { name } of Deno.readDirSync(dir)) {
    const path = `${dir}/${name}`;
    const kind = /^[0-9a-z]{14}\.(json|lock)$/.exec(name)?.[1];
    if (!kind && !isTemporaryName(name)) continue;
    attempt(() => {
      const isExpired = kind === "json"
        ? !readLiving(path)
        : Date.now() - Deno.lstatSync(path).mtime!.getTime() > LEFTOVER_AGE_MS;
      if (isExpired) Deno.removeSync(path);
    });
  }
}
