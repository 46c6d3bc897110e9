import assert from "node:assert/strict";
import * as fc from "fast-check";
import { workspaceAt } from "../../lib/cursor/workspace.ts";
import { apply } from "../../lib/bridge/apply.ts";
import { decide } from "../../lib/bridge/decide/decide.ts";
import { observe } from "../../lib/bridge/observe/observe.ts";
import { link } from "../../lib/bridge/link.ts";
import { sync } from "../../lib/bridge/sync.ts";
import { bridgeIn } from "../support/bridge.ts";
import { registration, signIn, TestHome } from "../support/cursor_home.ts";
import { Sandbox } from "../support/harness.ts";
import { property } from "../support/property.ts";

const SOURCES = ["s0", "s1", "s2", "s3"];
const MEMBERS = ["tree", "s0-tree"];

const step = fc.record({
  action: fc.constantFrom(..."login refresh logout copy register delete move exclude".split(" ")),
  name: fc.constantFrom(...SOURCES, ...MEMBERS),
  other: fc.constantFrom(...SOURCES),
  server: fc.constantFrom("linear", "notion"),
});

/** Plays the steps on real files, and returns what every file held after each. */
async function play(steps, { isThorough }) {
  const box = new Sandbox();
  try {
    const home = Object.assign(new TestHome(box), { saving: "by rename" });
    const read = (name) => box.stat(home.authPath(name)) ? home.auth(name) : {};
    home.worktree("s0-tree", "s0");
    for (const name of SOURCES) {
      home.declare(name, { linear: `https://${name === "s1" ? "staging" : "mcp"}.test/` });
      home.save(name, { linear: signIn(`l${name}`), notion: signIn(`n${name}`) });
    }
    for (const name of MEMBERS) await link(bridgeIn(box), workspaceAt(home.workspace(name)));
    assert.match(box.read(home.ledgerPath), /"idle":/);

    const history = [];
    for (const [i, { action, name, other, server }] of steps.entries()) {
      const client = read(name)[server]?.clientInfo.client_id;
      const entries = {
        login: signIn(`c${i}`),
        refresh: client && signIn(client, i + 1),
        logout: undefined,
        copy: read(other)[server],
        register: registration(`r${i}`),
      };
      if (action in entries) home.save(name, { ...read(name), [server]: entries[action] });
      if (action === "delete") await Deno.remove(home.authPath(name)).catch(() => {});
      if (action === "move") {
        home.declare(name, { linear: `https://${i % 2 ? "staging" : "mcp"}.test/` });
      }
      if (action === "exclude") home.config({ exclude_roots: [home.workspace(other)] });
      if (isThorough) {
        apply(decide(observe(bridgeIn(box), { kind: "sync" }, "full"), { kind: "sync" }));
      } else await sync(bridgeIn(box));
      history.push([home.master, ...[...SOURCES, ...MEMBERS].map(read)]);
    }
    return history;
  } finally {
    await box.close();
  }
}

property(
  "leaving idle projects' records packed never changes what a sync does",
  [fc.array(step, { minLength: 8, maxLength: 14 })],
  async (steps) =>
    assert.deepEqual(
      await play(steps, { isThorough: false }),
      await play(steps, { isThorough: true }),
    ),
  25,
);
