import assert from "node:assert/strict";
import { Ajv } from "ajv";
import * as fc from "fast-check";
import { fromByteText, toByteText } from "../../lib/system/byte_text.ts";
import { CursorIdError } from "../../lib/system/errors.ts";
import { parseJsonc } from "../../lib/system/jsonc.ts";
import { hasCredentials, parseProfiles, settingLines } from "../../lib/wiring/aws/profiles.ts";
import { withRegistries } from "../../lib/wiring/docker/config.ts";
import { targetForGit } from "../../lib/wiring/git/places.ts";
import { withBlock } from "../../lib/wiring/setup/block.ts";
import { readTargetsFiles } from "../../lib/wiring/targets_file/read.ts";
import { targetsSchema } from "../../tools/build_schema.ts";
import { ROOT, test } from "../support/harness.ts";
import { property } from "../support/property.ts";
import { everyKind, writeTargets } from "../support/targets.ts";

const SCHEMA = JSON.parse(Deno.readTextFileSync(`${ROOT}/schema/identity.schema.json`));

const textOf = (...pieces) =>
  fc.array(fc.constantFrom(...pieces), { maxLength: 30, size: "max" }).map((all) => all.join(""));

const iniText = textOf(
  ...["\n", "\n", "\r\n", " ", "\t", "#", "=", "[", "]", "'", "\xe9", "\xa0", "x"],
  ...["[default]", "[profile a]", "region", "s3 =", "role_arn = r", "AWS_Access_Key_Id:"],
);

property("byte text gives back any text", [fc.string({ unit: "grapheme" })], (text) => {
  assert.equal(fromByteText(toByteText(`a${text}`)), `a${text}`);
});

property(
  "a block goes in, changes and goes out, and the rest stays",
  [iniText, iniText],
  (text, later) => {
    const [first, second] = [["[profile a]", "k = 1", "j = 1"], [
      "[profile a]",
      "k = 2",
      "[b]",
      "k = 3",
    ]];
    const once = withBlock(text, { written: [], wanted: first });
    assert.ok(once.startsWith(text));
    const twice = withBlock(once + later, { written: first, wanted: second });
    assert.equal(twice, withBlock(text, { written: [], wanted: second }) + later);
    const gap = text && later && !text.endsWith("\n") ? "\n" : "";
    assert.equal(withBlock(twice, { written: second, wanted: [] }), text + gap + later);
  },
);

property(
  "a profile's settings survive a copy, and its credentials do not",
  [iniText, iniText],
  (config, credentials) => {
    for (const profile of parseProfiles(config, credentials).values()) {
      const lines = settingLines(profile);
      const copy = parseProfiles(`${config}\n[profile copy]\n${lines.join("\n")}`, "").get("copy");
      assert.deepEqual([hasCredentials(copy), settingLines(copy)], [false, lines]);
    }
  },
);

const dockerConfig = fc.tuple(
  fc.record({
    auths: fc.constant({ "a.test": {} }),
    credHelpers: fc.dictionary(fc.constantFrom("x.test", "y.test"), fc.constant("theirs")),
    other: fc.jsonValue({ maxDepth: 2 }),
  }, { requiredKeys: [] }),
  fc.constantFrom("", " ", "\t"),
  fc.constantFrom("\n", "\r\n"),
).map(([config, indent, end]) =>
  toByteText(`${JSON.stringify(config, null, indent)}\n`.replaceAll("\n", end))
);
const registries = fc.shuffledSubarray(["a", "b", "c:5000"]);

property("docker's config gets exactly our registries, and every byte back", [
  dockerConfig,
  registries,
  registries,
], (text, first, second) => {
  const edited = withRegistries(withRegistries(text, first), second);
  const { credHelpers = {} } = JSON.parse(edited);
  assert.deepEqual(credHelpers, {
    ...JSON.parse(text).credHelpers,
    ...Object.fromEntries(second.map((server) => [server, "cursor-id"])),
  });
  assert.equal(withRegistries(edited, []), text);
});

property("git gets a token only under a listed place", [
  textOf("acme", "/", "/", "..", ".", "%2e", "%2f", "\\", "?", "#", "x", ".git"),
], (rest) => {
  const path = `acme${rest}`;
  const request = `protocol=https\nhost=git.test\npath=${path}\n`;
  if (!targetForGit([{ git: ["https://git.test/acme"] }], request)) return;
  const parts = [];
  for (const part of path.split("/")) {
    part === ".." ? parts.pop() : part === "." || parts.push(part);
  }
  assert.match(parts[0], /^acme(\.git)?$/);
}, 2000);

Deno.test("the JSON Schema is the one that `deno task schema` writes", async () => {
  assert.deepEqual(SCHEMA, await targetsSchema());
});

test("a damaged target is refused with its line, and an accepted one fits the schema", async (box) => {
  const fits = new Ajv({ strict: false }).compile(SCHEMA);
  assert.ok(fits(parseJsonc(box.read(`${ROOT}/examples/.cursor/identity.jsonc`))));
  const keys = [...new Set(Object.values(everyKind()).flatMap(Object.keys)), "mount", "x"];
  const damage = fc.tuple(
    fc.constantFrom(...keys),
    fc.option(fc.jsonValue({ maxDepth: 1 }), { nil: undefined }),
  );
  const outcomes = new Set();
  const check = async (target, [key, value]) => {
    const path = writeTargets(box, { a: { ...target, [key]: value } });
    const error = await readTargetsFiles([path]).then(() => undefined, (error) => error);
    outcomes.add(!error);
    if (!error) return assert.ok(fits(JSON.parse(box.read(path))), JSON.stringify(fits.errors));
    assert.ok(error instanceof CursorIdError);
    assert.match(error.message, /identity.jsonc line \d+: /);
  };
  await fc.assert(fc.asyncProperty(fc.constantFrom(...Object.values(everyKind())), damage, check), {
    seed: 20270102,
    numRuns: 1000,
  });
  assert.equal(outcomes.size, 2);
});
