import * as fc from "fast-check";

/** A seeded property test, so that a failure comes back on every run. */
export function property(name, arbitraries, check, numRuns = 300) {
  Deno.test(
    name,
    () =>
      fc.assert(
        fc.asyncProperty(...arbitraries, async (...values) => void await check(...values)),
        {
          seed: 20270102,
          numRuns,
        },
      ),
  );
}
