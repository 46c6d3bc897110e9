// Brief, seeded fuzzing of everything that the bridge parses.
import assert from "node:assert/strict";
import * as fc from "fast-check";
import { readAuthFile } from "../../lib/cursor/auth_file.ts";
import { shownEndpoint, toEndpoint } from "../../lib/bridge/endpoint.ts";
import { formatJson, parseExactly } from "../../lib/cursor/exact_json.ts";
import { FolderSearch } from "../../lib/cursor/folder_search.ts";
import { readMcpConfig } from "../../lib/cursor/mcp_config.ts";
import { repositoryOf, slugOf } from "../../lib/cursor/workspace.ts";
import { sync } from "../../lib/bridge/sync.ts";
import { CursorIdError } from "../../lib/system/errors.ts";
import { bridgeIn } from "../support/bridge.ts";
import { TestHome } from "../support/cursor_home.ts";
import { Sandbox, SECRET } from "../support/harness.ts";
import { property } from "../support/property.ts";
import { restoreHome } from "../support/recorded_home.ts";

const inSandbox = (check) => async (...values) => {
  const box = new Sandbox();
  try {
    await check(box, ...values);
  } finally {
    await box.close();
  }
};

const joined = (...parts) =>
  fc.array(fc.constantFrom(...parts), { maxLength: 12 }).map((chosen) => chosen.join(""));

const key = fc.constantFrom(
  ..."tokens clientInfo access_token refresh_token client_id mcpServers url command __proto__"
    .split(" "),
);
const { shape } = fc.letrec((tie) => ({
  shape: fc.oneof(
    { maxDepth: 4 },
    fc.constantFrom(SECRET, 1, null, []),
    fc.dictionary(key, tie("shape")),
  ),
}));

property(
  "a damaged auth file, mcp.json or .git file is a complaint that quotes nothing",
  [fc.array(fc.tuple(shape, fc.nat(), joined(...'{}[]",:\\\0', "gitdir: ", "../")), {
    minLength: 20,
  })],
  inSandbox((box, cases) => {
    for (const [value, at, insert] of cases) {
      const text = JSON.stringify(value);
      const path = box.write(
        ".git",
        text.slice(0, at % text.length) + insert + text.slice(at % text.length),
      );
      const { entries, problem } = readAuthFile(path, { info: box.stat(path), maxBytes: 1e6 });
      assert.ok(entries || problem);
      assert.doesNotMatch(`${problem} ${readMcpConfig(path).problem}`, new RegExp(SECRET));
      assert.ok(repositoryOf(box.dir).startsWith("/"));
    }
  }),
  30,
);

property(
  "numbers come back digit for digit",
  [fc.stringMatching(/^-?[1-9]\d{0,24}(\.\d{1,20})?([eE][+-]?\d{1,3})?$/)],
  (number) =>
    assert.equal(formatJson(parseExactly(`{"n":${number}}`, 2)), `{\n  "n": ${number}\n}\n`),
);

property(
  "neither a query nor a variable's value is ever shown",
  [joined(
    "https://",
    "h.test",
    "/",
    "/${K}",
    "/${env:K}",
    "/${U:-x}",
    "${",
    "}",
    "@",
    ":",
    "\\",
    "#",
    " ",
  )],
  (rest) => {
    const env = (name) => name === "K" ? "hunter" : undefined;
    for (
      const declared of [
        `https://h.test/${rest}?k=${SECRET}`,
        `${rest.replaceAll("K", "U")}?${SECRET}`,
      ]
    ) {
      const shown = shownEndpoint(toEndpoint(declared, { file: "f", env }));
      assert.doesNotMatch(shown, new RegExp(`${SECRET}|hunter`, "i"));
    }
  },
  1000,
);

property(
  "a project's folder is found from its slug, whatever its name",
  [fc.array(joined("a", "b", "-", "_", ". ", "客", "é", "\\").filter(Boolean), {
    minLength: 1,
    maxLength: 3,
  })],
  inSandbox((box, names) => {
    const path = box.path(`work/${names.join("/")}`);
    Deno.mkdirSync(`${path}/.git`, { recursive: true });
    assert.ok(new FolderSearch(box.home).find(slugOf(path)).includes(path));
  }),
  60,
);

/** Replaces the nth value of a JSON tree, or with undefined, removes it. */
function damage(tree, nth, value) {
  const slots = [];
  (function walk(node) {
    for (const [name, child] of Object.entries(node)) {
      slots.push([node, name]);
      if (child && typeof child === "object") walk(child);
    }
  })(tree);
  const [node, name] = slots[nth % slots.length];
  node[name] = value;
}

for (const format of [1, 2]) {
  property(
    `a damaged format ${format} ledger never crashes a sync`,
    [fc.nat(), fc.constantFrom(undefined, null, 0, 7, "", "x", true, [], {})],
    inSandbox(async (box, nth, value) => {
      const home = new TestHome(box);
      restoreHome(box, `format_${format}_everything`);
      const ledger = JSON.parse(box.read(home.ledgerPath));
      damage(ledger, nth, value);
      box.write(home.ledgerPath, ledger);
      await sync(bridgeIn(box)).catch((error) => assert.ok(error instanceof CursorIdError, error));
    }),
    80,
  );
}
