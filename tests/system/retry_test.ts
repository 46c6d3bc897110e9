import assert from "node:assert/strict";
import * as fc from "fast-check";
import { nextDelayMs, retryAfterMs } from "../../lib/system/retry.ts";
import { property } from "../support/property.ts";

const state = fc.record({
  failures: fc.integer({ min: 1, max: 2000 }),
  remainingMs: fc.nat(120_000),
  jitter: fc.double({ min: 0, max: 0.999, noNaN: true }),
});

property(
  "a delay falls after Retry-After and before the deadline",
  [fc.nat(60_000), state],
  (afterMs, state) => {
    const delay = nextDelayMs({ afterMs }, state);
    if (delay === undefined) assert.ok(afterMs + 100 >= state.remainingMs);
    else assert.ok(delay > afterMs && delay < state.remainingMs);
  },
);

Deno.test("backoff doubles up to 5 s, and jitter spreads it over its upper half", () => {
  const delays = (jitter) =>
    [1, 2, 3, 20].map((failures) => nextDelayMs({}, { failures, remainingMs: 60_000, jitter }));
  assert.deepEqual(delays(0), [50, 100, 200, 2500]);
  assert.deepEqual(delays(1), [100, 200, 400, 5000]);
});

Deno.test("Retry-After may be seconds or a date", () => {
  assert.equal(retryAfterMs("7"), 7000);
  assert.ok(retryAfterMs(new Date(Date.now() + 3600_000).toUTCString()) > 3000_000);
  assert.equal(retryAfterMs("soon"), undefined);
});
