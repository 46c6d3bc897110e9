import type { CredentialSlot } from "../identity/cached_credential.ts";
import { type Expiring, remainingMs } from "../system/cache.ts";
import { within } from "../system/deadline.ts";
import { processNow } from "./timing.ts";

/** A cache for one process. Node cannot take the kernel lock that the commands' cache relies on. */
export class MemoryCache<T> {
  #entries = new Map<string, Expiring<T>>();
  /** For each key, what ends when the last caller in its queue has had its turn. */
  #queues = new Map<string, Promise<unknown>>();

  slotOf(parts: unknown[]): CredentialSlot<T> {
    const key = JSON.stringify(parts);
    return {
      read: () => this.#read(key),
      write: (entry) => {
        // Reading drops an entry that has expired.
        for (const other of this.#entries.keys()) this.#read(other);
        this.#entries.set(key, entry);
      },
      exclusively: (deadline, work) => {
        const ahead = this.#queues.get(key);
        // The queue only saves work, so a caller keeps enough time to do that work itself.
        const result = ahead ? within(deadline.remainingMs * 2 / 3, ahead).then(work) : work();
        const turn = result.catch(() => {}).finally(() => {
          if (this.#queues.get(key) === turn) this.#queues.delete(key);
        });
        this.#queues.set(key, turn);
        return result;
      },
    };
  }

  #read(key: string): Expiring<T> | undefined {
    const entry = this.#entries.get(key);
    if (entry && remainingMs(entry, processNow()) > 0) return entry;
    this.#entries.delete(key);
  }
}
