// Cursor processes and a provider that rotates refresh tokens, played against `decide` in
// memory. An oracle that knows which grant each token is of says what each place should hold.
import assert from "node:assert/strict";
import * as fc from "fast-check";
import { toEntry } from "../../lib/cursor/entry.ts";
import { decide } from "../../lib/bridge/decide/decide.ts";
import { ledgerAfter } from "../../lib/bridge/decide/ledger_after.ts";
import { markEntry, markName } from "../../lib/bridge/decide/marks.ts";
import { MEANINGS } from "../../lib/bridge/decide/meaning.ts";
import { emptyLedger, MASTER } from "../../lib/bridge/store/ledger.ts";
import { deeplyFrozen } from "../support/bridge.ts";
import { withoutMarks } from "../support/cursor_home.ts";
import { property } from "../support/property.ts";

const SERVERS = ["linear", "slack"];
/** Its entries hold only tokens. */
const FIXED = "slack";

const PROJECTS = {
  one: { role: "source", repository: "one", url: "production" },
  two: { role: "source", repository: "two", url: "production" },
  staging: { role: "source", repository: "staging", url: "staging" },
  "one-a": { role: "member", repository: "one", url: "production" },
  "one-b": { role: "member", repository: "one", url: "production" },
  "two-a": { role: "member", repository: "two", url: "production" },
  stranger: { role: "member", repository: "stranger", url: "production" },
  tester: { role: "member", repository: "tester", url: "staging" },
  client: { role: "member", repository: "client", url: "production", exclusion: "user" },
};

function entryOf({ id, server, generation }) {
  const tokens = { access_token: `a${id}.${generation}`, refresh_token: `r${id}.${generation}` };
  return server === FIXED ? { tokens } : { tokens, clientInfo: { client_id: `client${id}` } };
}

/** The truth, kept by grant rather than worked out from files. */
class Oracle {
  grants = [];
  shared = {};
  /** The grant that each source was last signed in to, by project and server. */
  #own = {};

  signIn(project, server) {
    const grant = { id: this.grants.length, server, generation: 0, project, ...PROJECTS[project] };
    this.grants.push(grant);
    if (grant.role === "source") this.replaceOwn(project, server, grant);
    if (!grant.exclusion) this.shared[server] = grant;
    return grant;
  }

  /** A source's sign-in goes with its entry, unless a member has the only live token. */
  replaceOwn(project, server, grant) {
    const previous = this.#own[`${project} ${server}`];
    if (previous && !previous.refreshedInMember) previous.isGone = true;
    this.#own[`${project} ${server}`] = grant;
    if (this.shared[server]?.isGone && !this.shared[server].signedOutAt) {
      this.shared[server] = this.#offered(server).find((it) => !it.signedOutAt);
    }
  }

  signOut(grant) {
    grant.signedOutAt ??= this.grants.length;
  }

  grantOf(entry) {
    return this.grants[/^r(\d+)/.exec(entry?.tokens?.refresh_token)?.[1]];
  }

  #offered(server) {
    return this.grants.toReversed()
      .filter((it) => it.server === server && !it.exclusion && (it.signedOutAt || !it.isGone));
  }

  /** The grant that a place should hold. */
  expected(key, server) {
    if (key === MASTER) return this.shared[server]?.signedOutAt ? undefined : this.shared[server];
    const { role, repository, url, exclusion } = PROJECTS[key];
    if (role === "source") return this.#own[`${key} ${server}`];
    const safe = this.#offered(server)
      .filter((it) => it.url === url && !(exclusion && server === FIXED));
    let order = [
      ...this.grants.toReversed().filter((it) =>
        it.server === server && it.exclusion && it.project === key
      ),
      ...safe.filter((it) => it.repository === repository),
      ...safe.filter((it) => it === this.shared[server]),
      ...safe,
    ];
    while (order[0]?.signedOutAt) {
      const [{ signedOutAt }, ...rest] = order;
      order = rest.filter(({ id }) => id >= signedOutAt);
    }
    return order[0];
  }
}

/** The files and the ledger, in memory. */
class Home {
  files = Object.fromEntries([MASTER, ...Object.keys(PROJECTS)].map((key) => [key, {}]));
  times = {};
  #ledger = emptyLedger();
  #clock = 0;
  #bootedAtMs = 0;

  get text() {
    return JSON.stringify([this.files, this.#ledger]);
  }

  save(key, content) {
    this.files[key] = structuredClone(content);
    this.times[key] = ++this.#clock;
  }

  /** No agent outlives this. */
  reboot() {
    this.#bootedAtMs = ++this.#clock;
  }

  sync(kind = "sync") {
    const decision = decide(deeplyFrozen(this.#snapshot()), { kind });
    const { master, members, writeBacks, markings } = decision;
    for (const { source: { slug }, server, mark } of markings) {
      if (mark) this.files[slug][markName(server)] = markEntry(mark);
      else delete this.files[slug][markName(server)];
    }
    for (const { source, server, entry } of writeBacks) this.files[source.slug][server] = entry;
    for (const { slug, contents } of [master, ...members]) {
      this.files[slug] = Object.fromEntries(
        [...contents].map(([name, { entry }]) => [name, entry]),
      );
    }
    const settled = new Set([master, ...members].map(({ slug }) => slug));
    this.#ledger = ledgerAfter(decision, { settled, writtenBack: writeBacks });
    return decision;
  }

  #snapshot() {
    const read = (key) => ({
      info: { mtime: new Date(this.times[key] ?? 0) },
      entries: new Map(Object.entries(this.files[key]).map(([name, it]) => [name, toEntry(it)])),
    });
    const projects = Object.entries(PROJECTS).map(([slug, { role, repository, exclusion }]) => ({
      slug,
      folders: [slug],
      repositories: [repository],
      exclusion,
      member: role === "member" ? { slug, workspaces: [slug] } : undefined,
      destination: "file",
      file: read(slug),
      ...read(slug),
    }));
    const declarations = Object.entries(PROJECTS).map(([file, { url }]) => [file, {
      own: { file, urls: new Map(SERVERS.map((server) => [server, url])) },
      endpoints: new Map(SERVERS.map((server) => [server, { url, file }])),
    }]);
    return {
      home: {},
      ledger: this.#ledger,
      ledgerFile: { text: "{}" },
      master: read(MASTER),
      projects,
      idle: [],
      globalServers: { urls: new Map() },
      declarations: new Map(declarations),
      excludedRoots: [],
      nowMs: this.#clock,
      bootedAtMs: this.#bootedAtMs,
    };
  }
}

/** What can happen between two syncs. Each changes a file as Cursor would, and tells the oracle. */
const ACTIONS = {
  "sign in"({ home, oracle, project, server }) {
    // With a fixed client, a sign-in over another cannot be told from a refresh.
    if (server === FIXED && home.files[project][server]) return;
    const entry = entryOf(oracle.signIn(project, server));
    home.save(project, { ...home.files[project], [server]: entry });
  },
  refresh({ home, oracle, project, server }) {
    const grant = oracle.grantOf(home.files[project][server]);
    if (!grant) return;
    grant.generation++;
    grant.refreshedInMember = PROJECTS[project].role === "member";
    home.save(project, { ...home.files[project], [server]: entryOf(grant) });
  },
  "sign out"({ home, oracle, project, server }) {
    const { [server]: entry, ...rest } = home.files[project];
    if (!entry) return;
    oracle.signOut(oracle.grantOf(entry));
    if (PROJECTS[project].role === "source") oracle.replaceOwn(project, server, undefined);
    home.save(project, rest);
  },
  /** An older process saves tokens that have since been spent, and in a member nothing else. */
  "put back"({ home, oracle, project, server }) {
    const grant = oracle.grantOf(home.files[project][server]);
    // The bridge keeps no copy of a sign-in that it gives to nobody.
    const holders = Object.values(home.files).filter((it) => oracle.grantOf(it[server]) === grant);
    if (!grant?.generation || holders.length < 2) return;
    const isWhole = PROJECTS[project].role === "source" || PROJECTS[project].exclusion;
    const spent = entryOf({ ...grant, generation: grant.generation - 1 });
    home.save(project, { ...isWhole ? home.files[project] : {}, [server]: spent });
  },
  /** Someone copies a source's live entry into a member's file by hand. */
  copy({ home, project, server }) {
    const entry = home.files.two[server];
    if (!entry || PROJECTS[project].role === "source" || PROJECTS[project].exclusion) return;
    home.save(project, { ...home.files[project], [server]: entry });
  },
  "stop the watcher"({ home, oracle }) {
    home.sync("stop");
    const held = Object.values(home.files).map(withoutMarks).flatMap(Object.values)
      .map((it) => oracle.grantOf(it));
    assert.equal(new Set(held).size, held.length, "a refresh token has two holders");
  },
};

function play(steps) {
  const [home, oracle] = [new Home(), new Oracle()];
  for (const { action, project, server } of steps) {
    // Each action is by an agent that has just started.
    home.reboot();
    ACTIONS[action]({ home, oracle, project, server });
    home.sync();
    for (const key of Object.keys(home.files)) {
      const grants = SERVERS.flatMap((server) => oracle.expected(key, server) ?? []);
      const expected = Object.fromEntries(grants.map((grant) => [grant.server, entryOf(grant)]));
      assert.deepEqual(
        withoutMarks(home.files[key]),
        expected,
        `${key} after ${action} in ${project}`,
      );
    }
  }
  const { changes, writeBacks } = home.sync();
  assert.deepEqual([changes, writeBacks], [[], []]);
}

const step = fc.record({
  action: fc.constantFrom(...Object.keys(ACTIONS), "sign in", "refresh", "refresh"),
  project: fc.constantFrom(...Object.keys(PROJECTS)),
  server: fc.constantFrom(...SERVERS),
});

function check(options = {}) {
  const steps = fc.array(step, { minLength: 30, maxLength: 60 });
  return fc.assert(fc.asyncProperty(steps, play), { seed: 20270102, numRuns: 300, ...options });
}

Deno.test("after each sync, every place holds the sign-in that it should", () => check());

const fixedStep = fc.record({
  action: fc.constantFrom(..."start refresh refresh refresh login login logout".split(" ")),
  project: fc.constantFrom(...Object.keys(PROJECTS)),
});

/** Agents that keep the file as they loaded it, at a fixed client. */
function playFixedClient(steps) {
  const [home, oracle, loaded] = [new Home(), new Oracle(), {}];
  const grantIn = (file) => oracle.grantOf(file[FIXED]);
  for (const { action, project } of steps) {
    const file = home.files[project];
    if (action === "start" || !loaded[project]) loaded[project] = structuredClone(file);
    if (action === "logout") {
      const { [FIXED]: _, ...rest } = file;
      home.save(project, rest);
    }
    if (action === "login" && !file[FIXED]) {
      home.save(project, { ...file, [FIXED]: entryOf(oracle.signIn(project, FIXED)) });
    }
    const grant = grantIn(loaded[project]);
    // In a file without an entry, nothing tells a refresh from a new sign-in.
    if (action === "refresh" && grant && file[FIXED]) {
      grant.generation++;
      home.save(project, Object.assign(loaded[project], { [FIXED]: entryOf(grant) }));
    }
    const before = structuredClone(home.files);
    home.sync();
    for (const [key, { role }] of Object.entries(PROJECTS)) {
      if (role !== "source" && (action !== "refresh" || key === project)) continue;
      const [now, then] = [home.files[key], before[key]].map(grantIn);
      assert.equal(now, then, `${key} after ${action} in ${project}`);
    }
  }
}

function checkFixedClient(options = {}) {
  const steps = fc.array(fixedStep, { minLength: 30, maxLength: 60 });
  const holds = fc.asyncProperty(steps, playFixedClient);
  return fc.assert(holds, { seed: 20270102, numRuns: 100, ...options });
}

Deno.test("at a fixed client, no refresh gives another file another account", () =>
  checkFixedClient());

for (const [index, row] of [...MEANINGS].entries()) {
  Deno.test(`the model fails without row ${index + 1} of the table (${row.name})`, async () => {
    MEANINGS.splice(index, 1);
    try {
      await assert.rejects(
        (row.name === "doubtfulRefresh" ? checkFixedClient : check)({ endOnFailure: true }),
        ({ cause }) => / after /.test(cause.message),
      );
    } finally {
      MEANINGS.splice(index, 0, row);
    }
  });
}

const raceStep = fc.record({
  action: fc.constantFrom(..."start start refresh refresh refresh save login sync sync".split(" ")),
  project: fc.constantFrom(...Object.keys(PROJECTS)),
});

property(
  "processes that never reread their file, and late syncs, send no sign-in to the wrong place",
  [fc.array(raceStep, { minLength: 40, maxLength: 80 })],
  (steps) => {
    const [home, oracle, copies] = [new Home(), new Oracle(), {}];
    for (const { action, project } of [...steps, { action: "sync" }]) {
      if (action === "sync") {
        const before = structuredClone(home.files);
        home.sync();
        for (const [key, { linear }] of Object.entries(home.files)) {
          const [grant, place] = [oracle.grantOf(linear), PROJECTS[key]];
          if (place?.role === "source") assert.equal(grant, oracle.grantOf(before[key].linear));
          if (place && grant) assert.equal(grant.url, place.url);
          if (grant?.exclusion) assert.equal(key, grant.project);
          const replaced = before[key].linear;
          if (!replaced || oracle.grantOf(replaced).exclusion) continue;
          const isLive = replaced.tokens.refresh_token.endsWith(
            `.${oracle.grantOf(replaced).generation}`,
          );
          if (isLive) assert.ok(home.text.includes(`"${replaced.tokens.refresh_token}"`), key);
        }
        continue;
      }
      const copy = copies[project] = action === "start" || !copies[project]
        ? structuredClone(home.files[project])
        : copies[project];
      const grant = oracle.grantOf(copy.linear);
      if (action === "login") copy.linear = entryOf(oracle.signIn(project, "linear"));
      // The provider honours only the latest token.
      if (
        action === "refresh" && grant &&
        copy.linear.tokens.refresh_token === entryOf(grant).tokens.refresh_token
      ) {
        grant.generation++;
        copy.linear = entryOf(grant);
      }
      if (action !== "start" && copy.linear) home.save(project, copy);
    }
  },
);
