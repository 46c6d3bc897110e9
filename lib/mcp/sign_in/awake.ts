import { sleep } from "../../system/deadline.ts";
import { SECOND } from "../../system/duration.ts";

/**
 * A timeout that counts only the time for which this process runs. After a laptop's sleep, an
 * ordinary one fires before the process has read the reply that is waiting for it.
 */
export function awakeTimeout(ms: number): AbortSignal {
  const timeout = new AbortController();
  (async () => {
    for (let leftMs = ms; leftMs > 0; leftMs -= SECOND) await sleep(SECOND);
    timeout.abort();
  })();
  return timeout.signal;
}
