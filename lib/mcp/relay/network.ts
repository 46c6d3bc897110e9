// What this machine can tell about its own connections without sending anything on them.
import { MINUTE } from "../../system/duration.ts";
import { attempt } from "../../system/errors.ts";

/** Connections outlive a shorter sleep, since the other end goes on sending what was missed. */
const LONG_SLEEP_MS = MINUTE;

/** A reading that grows by the length of each sleep, in which only the wall clock runs. */
export function sleepClock(): number {
  return Date.now() - performance.now();
}

export function hasSleptSince(reading: number): boolean {
  return sleepClock() - reading > LONG_SLEEP_MS;
}

/** This machine's place on the network, as it was when this was made. */
export class Network {
  #addresses = localAddresses();
  #sleepClock = sleepClock();
  #findSource: () => Promise<string | undefined>;
  #source?: Promise<void>;
  #sourceAddress?: string;

  /** `findSource` gives the local address of a new connection to the server. */
  constructor(findSource: () => Promise<string | undefined>) {
    this.#findSource = findSource;
  }

  /** Whether a connection that is kept for reuse may have died, or a new one may take another way. */
  hasChanged(): boolean {
    return hasSleptSince(this.#sleepClock) || String(localAddresses()) !== String(this.#addresses);
  }

  /** Notes the local address that connections use, which `fetch` does not tell. */
  noteSource(): void {
    this.#source ??= this.#findSource().then((address) => {
      this.#sourceAddress = this.#addresses?.find((each) => each === address);
      if (!address) this.#source = undefined;
    });
  }

  hasLostSource(): boolean {
    return !!this.#sourceAddress && localAddresses()?.includes(this.#sourceAddress) === false;
  }
}

/** Link-local addresses are left out, because one comes and goes with every container. */
function localAddresses(): string[] | undefined {
  return attempt(() => Deno.networkInterfaces())?.map(({ address }) => address)
    .filter((address) => !address.startsWith("fe80:")).sort();
}
