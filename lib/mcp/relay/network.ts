// What this machine can tell about its own connections without sending anything on them.
import { MINUTE } from "../../system/duration.ts";
import { attempt } from "../../system/errors.ts";

/** Connections outlive a shorter sleep, since the other end goes on sending what was missed. */
const LONG_SLEEP_MS = MINUTE;

/** This machine's place on the network, as it was when this was made. */
export class Network {
  #addresses = localAddresses();
  #sleepClock = sleepClock();

  /** Whether a connection that is kept for reuse may have died, or a new one may take another way. */
  hasChanged(): boolean {
    return sleepClock() - this.#sleepClock > LONG_SLEEP_MS || localAddresses() !== this.#addresses;
  }
}

/** A reading that grows by the length of each sleep, in which only the wall clock runs. */
function sleepClock(): number {
  return Date.now() - performance.now();
}

/** Link-local addresses are left out, because one comes and goes with every container. */
function localAddresses(): string | undefined {
  return attempt(() => Deno.networkInterfaces())?.map(({ address }) => address)
    .filter((address) => !address.startsWith("fe80:")).sort().join();
}
