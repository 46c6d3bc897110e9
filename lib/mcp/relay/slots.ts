import { outputOf } from "../../system/child.ts";
import { attempt } from "../../system/errors.ts";

/** Open files that are left for the runtime, the sign-in, streams and cancellations. */
const SPARE_FILES = 128;
/** So many calls fit under any limit on open files, and so the limit need not be looked up. */
const FEW_CALLS = 16;
const MAC_FILE_LIMIT = 256;

/** Lets only so many jobs run at once. The others wait, in the order that they came. */
export class Slots {
  #hasRoom: (running: number) => boolean;
  #running = 0;
  #waiting: (() => void)[] = [];

  constructor(hasRoom: (running: number) => boolean) {
    this.#hasRoom = hasRoom;
  }

  /** If there is room, `job` starts before this returns. */
  async run(job: () => Promise<void>): Promise<void> {
    if (this.#hasRoom(this.#running)) this.#running++;
    else await new Promise<void>((resolve) => this.#waiting.push(resolve));
    try {
      await job();
    } finally {
      const next = this.#waiting.shift();
      if (next) next();
      else this.#running--;
    }
  }
}

/** Slots for calls, each of which may hold a socket. With no file left, a refresh would fail too. */
export function callSlots(): Slots {
  let limit: number | undefined;
  return new Slots((running) =>
    running < FEW_CALLS || running < (limit ??= openFileLimit()) - SPARE_FILES
  );
}

/** Deno has no way to ask for this. */
function openFileLimit(): number {
  const text = attempt(() => outputOf(["/bin/sh", "-c", "ulimit -n"]))?.trim();
  return text === "unlimited" ? Infinity : Number(text) || MAC_FILE_LIMIT;
}
