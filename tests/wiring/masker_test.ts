import assert from "node:assert/strict";
import * as fc from "fast-check";
import { Masker } from "../../lib/wiring/masking/masker.ts";
import { property } from "../support/property.ts";

// Two letters make values overlap, contain each other and share beginnings.
const word = (minLength, maxLength) =>
  fc.string({ unit: fc.constantFrom("a", "b"), minLength, maxLength });
const cases = fc.array(word(6, 14), { minLength: 1, maxLength: 4 }).chain((values) =>
  fc.record({
    values: fc.constant(values),
    parts: fc.array(fc.oneof(fc.constantFrom(...values, "\n", " "), word(0, 5)), { maxLength: 12 }),
    sizes: fc.array(fc.integer({ min: 1, max: 20 }), { minLength: 1 }),
  })
);

const maskerOf = (values) => new Masker(new Map(values.map((value, i) => [`V${i}`, value])));
const push = (masker, text) => Buffer.from(masker.push(text && Buffer.from(text))).toString();

/** The rule, stated slowly: at each place the longest value counts, if it hides anything new. */
function expected(values, text) {
  let [result, hiddenUpTo] = ["", 0];
  for (let at = 0; at < text.length; at++) {
    const [longest = ""] = values.filter((value) => value.length >= 8 && text.startsWith(value, at))
      .sort((one, other) => other.length - one.length);
    if (longest && at + longest.length > hiddenUpTo) {
      result += `[REDACTED V${values.indexOf(longest)}]`;
      hiddenUpTo = at + longest.length;
    } else if (at >= hiddenUpTo) result += text[at];
  }
  return result;
}

property("however a stream is cut, the result is the same and no line waits", [cases], (it) => {
  const [text, masker] = [it.parts.join(""), maskerOf(it.values)];
  let shown = "";
  for (let at = 0, turn = 0; at < text.length; turn++) {
    shown += push(masker, text.slice(at, at += it.sizes[turn % it.sizes.length]));
    assert.equal(shown.split("\n").length, text.slice(0, at).split("\n").length);
    assert.ok(masker.held.bytes.length < 14);
  }
  assert.equal(shown + push(masker), expected(it.values, text));
}, 2000);

Deno.test("a value whose first bytes were released has the rest replaced", () => {
  const masker = maskerOf(["abcdefghij"]);
  assert.equal(push(masker, "> ab"), "> ");
  assert.ok(masker.canRelease);
  assert.equal(Buffer.from(masker.release()).toString(), "ab");
  assert.equal(push(masker, "cd"), "");
  assert.ok(!masker.canRelease);
  assert.equal(push(masker, "efghij!"), "[REDACTED V0]!");
});

Deno.test("a value is found inside a JSON string, and whatever its script", () => {
  const values = ['pass"wo\\rd', "пароль", "first line\r\nsecond line"];
  assert.equal(
    push(maskerOf(values), JSON.stringify(values)),
    '["[REDACTED V0]","[REDACTED V1]","[REDACTED V2]"]',
  );
});

const lines = fc.array(word(1, 12), { minLength: 2, maxLength: 6 });
const cuts = fc.array(fc.integer({ min: 1, max: 20 }), { minLength: 1 });

property("every line past a value's eighth byte is hidden, and none waits", [
  lines,
  fc.constantFrom("\n", "\r\n"),
  cuts,
], (lines, end, sizes) => {
  const text = `> ${lines.join(end)}${end}.`;
  const masker = maskerOf([lines.join(end)]);
  let shown = "";
  for (let at = 0, turn = 0; at < text.length; turn++) {
    shown += push(masker, text.slice(at, at += sizes[turn % sizes.length]));
    assert.equal(shown.split("\n").length, text.slice(0, at).split("\n").length);
  }
  shown += push(masker);
  for (const [index, line] of shown.split(end).slice(0, -1).entries()) {
    if (lines.slice(0, index + 1).join(end).length >= 8) assert.doesNotMatch(line, /[ab]/);
  }
}, 2000);

Deno.test("a short line is hidden only within its value, also where lines are joined", () => {
  const masker = maskerOf(["first-line\nxy==\n"]);
  assert.equal(push(masker, "xy==\nfirst-line xy==\n"), "xy==\n[REDACTED V0]\n");
  assert.equal(push(masker, '"first-line\\nxy==\\n"\n'), '"[REDACTED V0]\\n"\n');
});
