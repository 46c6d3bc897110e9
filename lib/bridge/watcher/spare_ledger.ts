import { Deadline } from "../../system/deadline.ts";
import { SECOND } from "../../system/duration.ts";
import { attempt } from "../../system/errors.ts";
import { isStill } from "../../system/file_version.ts";
import { lstatIfExists } from "../../system/read.ts";
import { writeAtomic } from "../../system/write.ts";
import { locked } from "../bridge.ts";
import type { BridgeHome } from "../home.ts";
import { moveAside } from "../store/backups.ts";
import { MAX_LEDGER_BYTES, readLedger } from "../store/ledger_file.ts";

const LOCK_LIMIT_MS = 30 * SECOND;
/** A file that is being overwritten may be seen twice before a sync finds it damaged. */
const MAX_COPIES = 3;

/**
 * The ledger's last versions, in the watcher's memory. Without a ledger, no sync knows the members.
 * They are not parsed, which would double the watcher's size: the next sync tells if one is good.
 */
export class SpareLedger {
  #copies: { info: Deno.FileInfo; bytes: Uint8Array<ArrayBuffer> }[] = [];

  constructor(private readonly home: BridgeHome) {}

  update(): void {
    const { ledger } = this.home;
    const [info, last] = [attempt(() => Deno.lstatSync(ledger)), this.#copies.at(-1)];
    if (!info?.isFile || info.size > MAX_LEDGER_BYTES) return;
    if (last && isStill(ledger, { info: last.info })) return;
    const bytes = attempt(() => Deno.readFileSync(ledger));
    if (bytes) this.#copies.push({ info, bytes });
    // This frees the oldest now. V8 would let tens of megabytes of them pile up.
    if (this.#copies.length > MAX_COPIES) this.#copies.shift()?.bytes.buffer.transfer(0);
  }

  /** Puts one in the place of a lost ledger. Says how that was lost, or nothing if there is no spare. */
  restore(): Promise<"damaged" | "deleted" | undefined> {
    const { home } = this;
    return locked({ home, deadline: new Deadline(LOCK_LIMIT_MS) }, () => {
      const others = this.#copies.filter((copy) => !isStill(home.ledger, copy));
      // A command that came first has started a new ledger, which may already say more.
      const isNew = others.length === this.#copies.length;
      if (isNew && attempt(() => readLedger(home).text)) return "damaged";
      const spare = others.pop();
      this.#copies = others;
      if (!spare) return undefined;
      const isDamaged = !!lstatIfExists(home.ledger);
      if (isDamaged) moveAside(home.ledger);
      writeAtomic(home.ledger, spare.bytes, { durable: true });
      return isDamaged ? "damaged" : "deleted";
    });
  }
}
