import assert from "node:assert/strict";
import * as fc from "fast-check";
import { withValue } from "../../lib/system/json_edits.ts";
import { parseJsonc } from "../../lib/system/jsonc.ts";
import { property } from "../support/property.ts";

const objectOf = (value) => fc.dictionary(fc.constantFrom("a", "b", "c"), value);

property("setting a value only adds text, and changes no other value", [
  objectOf(objectOf(objectOf(fc.integer()))),
  fc.constantFrom("", "  ", "\t"),
  fc.constantFrom("\n", "\r\n", " // note\n"),
], (config, indent, end) => {
  const text = JSON.stringify(config, null, indent).replaceAll("\n", end);
  const edited = withValue(text, { path: ["a", "b", "new"], value: true });
  const expected = { ...config, a: { ...config.a, b: { ...config.a?.b, new: true } } };
  assert.deepEqual(structuredClone(parseJsonc(edited)), structuredClone(expected));
  const same = [...text].findIndex((letter, index) => letter !== edited[index]);
  assert.ok(edited.endsWith(text.slice(same)), edited);
});

Deno.test("a file with no value gets one after its comments", () => {
  assert.equal(
    withValue("// mine", { path: ["a", "b"], value: 1 }),
    '// mine\n{\n  "a": {\n    "b": 1\n  }\n}\n',
  );
});
