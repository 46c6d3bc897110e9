import { MINUTE, SECOND } from "../system/duration.ts";

export interface Rate {
  perMinute: number;
  burst: number;
}

/** A token bucket. Each call takes a turn and gives 0, or gives the seconds until there is one. */
export function rateLimit({ perMinute, burst }: Rate): () => number {
  let turns = burst;
  let countedAt = performance.now();
  return () => {
    const now = performance.now();
    turns = Math.min(burst, turns + (now - countedAt) * perMinute / MINUTE);
    countedAt = now;
    if (turns < 1) return Math.ceil((1 - turns) * MINUTE / perMinute / SECOND);
    turns--;
    return 0;
  };
}
