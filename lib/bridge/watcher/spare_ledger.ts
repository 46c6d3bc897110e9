import { Deadline } from "../../system/deadline.ts";
import { SECOND } from "../../system/duration.ts";
import { attempt } from "../../system/errors.ts";
import { type FileVersion, isStill } from "../../system/file_version.ts";
import { lstatIfExists } from "../../system/read.ts";
import { writeAtomic } from "../../system/write.ts";
import { locked } from "../bridge.ts";
import type { BridgeHome } from "../home.ts";
import { moveAside } from "../store/backups.ts";
import { readLedger } from "../store/ledger_file.ts";

const LOCK_LIMIT_MS = 30 * SECOND;

/** The last good ledger, in the watcher's memory. Without one, no sync knows the members. */
export class SpareLedger {
  #home: BridgeHome;
  #text?: string;
  /** The file as it was last read, so that it is parsed only once. */
  #version?: FileVersion;

  constructor(home: BridgeHome) {
    this.#home = home;
  }

  update(): void {
    const info = attempt(() => Deno.lstatSync(this.#home.ledger));
    if (!info || isStill(this.#home.ledger, this.#version)) return;
    this.#version = { info };
    this.#text = this.#stored() ?? this.#text;
  }

  /** Puts it in the place of a lost ledger. Says how that was lost, or nothing if there is no spare. */
  restore(): Promise<"damaged" | "deleted" | undefined> {
    const home = this.#home;
    return locked({ home, deadline: new Deadline(LOCK_LIMIT_MS) }, () => {
      const text = this.#text;
      if (!text || text === this.#stored()) return undefined;
      // A command that came first has started a new ledger, which may already say more.
      if (this.#stored()) return "damaged";
      const isDamaged = !!lstatIfExists(home.ledger);
      if (isDamaged) moveAside(home.ledger);
      writeAtomic(home.ledger, text, { durable: true });
      return isDamaged ? "damaged" : "deleted";
    });
  }

  #stored(): string | undefined {
    return attempt(() => readLedger(this.#home).text);
  }
}
