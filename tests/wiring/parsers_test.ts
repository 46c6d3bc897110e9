import assert from "node:assert/strict";
import { Ajv } from "ajv";
import * as fc from "fast-check";
import { fromByteText, toByteText } from "../../lib/system/byte_text.ts";
import { CursorIdError } from "../../lib/system/errors.ts";
import { parseJsonc } from "../../lib/system/jsonc.ts";
import { hasCredentials, parseProfiles, settingLines } from "../../lib/wiring/aws/profiles.ts";
import { withRegistries } from "../../lib/wiring/docker/config.ts";
import { parseGitRequest, targetForGit } from "../../lib/wiring/git/places.ts";
import { pathPrefixes } from "../../lib/wiring/git/rewrites.ts";
import { parseUserConfig, withCurrentContext } from "../../lib/wiring/kubectl/user_config.ts";
import { describeByPs } from "../../lib/system/processes.ts";
import { flagValues } from "../../lib/wiring/vault/caller.ts";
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

const hook = (name) => `credential_process = id --targets /cursor-id/setup/targets.json -- ${name}`;
const FIRST = ["[profile p]", "region = 1", hook("p"), "[profile q]", hook("q")];
const SECOND = ["[profile q]", "region = 2", hook("q"), "[profile r]", hook("r")];

property(
  "a block goes in, changes and goes out, and the rest stays",
  [iniText, iniText],
  (text, end) => {
    const later = end && `[later]\n${end}`;
    const once = withBlock(text, { written: [], wanted: FIRST });
    assert.ok(once.startsWith(text));
    const twice = withBlock(once + later, { written: FIRST, wanted: SECOND });
    assert.equal(twice, withBlock(text, { written: [], wanted: SECOND }) + later);
    const gap = text && later && !text.endsWith("\n") ? "\n" : "";
    assert.equal(withBlock(twice, { written: SECOND, wanted: [] }), text + gap + later);
  },
);

property("a key that is added anywhere keeps its profile, with or without markers and record", [
  fc.nat(11),
  fc.boolean(),
  fc.boolean(),
  fc.constantFrom([], FIRST, SECOND),
], (at, hasComments, hasRecord, wanted) => {
  const lines = withBlock("[profile prod]\na = 1\n", { written: [], wanted: FIRST }).split("\n");
  lines.splice(at + 1, 0, "endpoint_url = here");
  const text = lines.filter((line) => hasComments || !line.startsWith("#")).join("\n");
  const holders = (text) =>
    [...parseProfiles(text, "")].flatMap(([name, keys]) => keys.has("endpoint_url") ? name : []);
  const result = withBlock(text, { written: hasRecord ? FIRST : [], wanted });
  assert.deepEqual(holders(result), holders(text));
  const ours = (lines) => lines.filter((line) => /^(region|credential)/.test(line));
  assert.deepEqual(ours(result.split("\n")), ours(wanted));
}, 500);

property("git's rules catch a listed path in any letter case", [
  fc.constantFrom("", "a", "acme", "Acme-Corp/my.Lib", `long/${"x".repeat(99)}`),
  fc.array(fc.boolean(), { minLength: 110, maxLength: 110 }),
  fc.constantFrom(1, 2, 4, 8, 64),
], (path, isUpper, length) => {
  const typed = [...`${path && `${path}/`}repo`]
    .map((letter, at) => isUpper[at] ? letter.toUpperCase() : letter.toLowerCase()).join("");
  assert.ok(pathPrefixes(path, length).some((prefix) => prefix && typed.startsWith(prefix)));
}, 500);

Deno.test("a kubeconfig of any shape gets a current context, and gives it back", () => {
  const exact = [
    "",
    "# note",
    "---\n",
    "kind: Config\r\n",
    "---\n  kind: Config",
    'a: 1\ncurrent-context: ""\n',
  ];
  for (const text of [...exact, "{}", '{ "kind": "Config" }', "current-context:\nkind: Config\n"]) {
    const first = withCurrentContext(text, { written: [], wanted: ["a"] });
    const second = withCurrentContext(first, { written: ["a"], wanted: ["b"] });
    const undone = withCurrentContext(second, { written: ["b"] });
    const contexts = [first, second, undone].map((each) => parseUserConfig(each).currentContext);
    assert.deepEqual(contexts, ["a", "b", undefined], text);
    if (exact.includes(text)) assert.equal(undone, text);
  }
});

Deno.test("ps gives a caller's parent and flags, as on a Mac", async () => {
  const args = ["-c", "read _", "sh", "-address=a"];
  const child = new Deno.Command("/bin/sh", { args, stdin: "piped" }).spawn();
  const caller = describeByPs(child.pid);
  await child.stdin.close();
  await child.status;
  assert.deepEqual([caller.parent, caller.args[0], flagValues(caller.args, /address/)], [
    Deno.pid,
    "-c",
    ["a"],
  ]);
});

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
  const { url } = parseGitRequest(request);
  if (!url || !targetForGit([{ git: ["https://git.test/acme"] }], url)) return;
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
