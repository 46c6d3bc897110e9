import assert from "node:assert/strict";
import * as fc from "fast-check";
import { parseDuration } from "../../lib/system/duration.ts";
import { property } from "../support/property.ts";

const unit = fc.constantFrom(["ms", 1], ["s", 1e3], ["", 1e3], ["M", 6e4], ["h", 36e5]);
const space = fc.constantFrom("", " ", "\r", "\t");

property(
  "a duration is its number times its unit",
  [fc.nat(168), unit, space],
  (n, [name, ms], pad) => {
    assert.equal(parseDuration(`${pad}${n}${name}${pad}`), n * ms);
  },
);

property("text with a stray character is not a duration", [
  fc.nat(99),
  fc.constantFrom(..."-+e,xd:"),
  unit,
], (n, stray, [name]) => {
  assert.throws(() => parseDuration(`${n}${stray}1${name}`), /not a duration/);
});

Deno.test("a duration that would overflow a timer is refused", () => {
  assert.throws(() => parseDuration("999999h"), /limit/);
});
