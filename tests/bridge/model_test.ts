// Cursor processes and a provider that rotates refresh tokens, played against the pure merge in
// memory. An oracle that knows which grant each token is of says what each place should hold.
import assert from "node:assert/strict";
import * as fc from "fast-check";
import { toEntry } from "../../lib/cursor/entry.ts";
import { merge } from "../../lib/bridge/merge/merge.ts";
import { TABLE } from "../../lib/bridge/merge/table.ts";
import { MASTER } from "../../lib/bridge/merge/types.ts";
import { remember } from "../../lib/bridge/store/remember.ts";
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
    return this.grants[/^r(\d+)/.exec(entry?.tokens.refresh_token)?.[1]];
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
  #changed = new Set();
  #records = "[]";
  #clock = 0;

  get text() {
    return JSON.stringify(this.files) + this.#records;
  }

  save(key, content) {
    this.files[key] = structuredClone(content);
    this.times[key] = ++this.#clock;
    this.#changed.add(key);
  }

  sync({ isParked = false } = {}) {
    const read = ({ key }) =>
      new Map(Object.entries(this.files[key]).map(([name, value]) => [name, toEntry(value)]));
    const places = Object.keys(this.files).map((key) => {
      const { role = "master", repository, exclusion } = PROJECTS[key] ?? {};
      const isRead = role !== "source" || this.#changed.has(key);
      return [key, {
        key,
        role,
        exclusion,
        maker: key,
        gets: role === "source" ? undefined : "shared",
        entries: isRead ? read({ key }) : undefined,
        modifiedAt: this.times[key] ?? 0,
        repositories: repository ? [repository] : [],
      }];
    });
    const fits = ({ key }, _, made) => key === MASTER || made?.url === PROJECTS[key].url;
    const world = {
      places: new Map(places),
      read,
      endpointAt: ({ key }) => ({ url: PROJECTS[key]?.url, file: key }),
      fits,
      isElsewhere: (...args) => !fits(...args),
      isNeverShared: () => false,
      isExcluded: () => false,
      hasMemory: true,
      isParked,
      nowMs: this.#clock,
    };
    const records = JSON.parse(this.#records);
    const merged = merge(records, world);
    assert.equal(JSON.stringify(records), this.#records, "the merge changed its argument");

    this.#changed.clear();
    for (const { slug, server, signIn } of merged.writeBacks) {
      this.files[slug][server] = signIn.entry;
    }
    for (const [key, gifts] of merged.gifts) {
      this.files[key] = Object.fromEntries([...gifts].map(([name, { entry }]) => [name, entry]));
    }
    const progress = {
      settled: new Set(merged.gifts.keys()),
      writtenBack: new Set(merged.writeBacks),
    };
    this.#records = JSON.stringify(remember(merged, world, progress));
    return merged;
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
    home.sync({ isParked: true });
    const held = Object.values(home.files).flatMap(Object.values).map((it) => oracle.grantOf(it));
    assert.equal(new Set(held).size, held.length, "a refresh token has two holders");
  },
};

function play(steps) {
  const [home, oracle] = [new Home(), new Oracle()];
  for (const { action, project, server } of steps) {
    ACTIONS[action]({ home, oracle, project, server });
    home.sync();
    for (const key of Object.keys(home.files)) {
      const grants = SERVERS.flatMap((server) => oracle.expected(key, server) ?? []);
      const expected = Object.fromEntries(grants.map((grant) => [grant.server, entryOf(grant)]));
      assert.deepEqual(home.files[key], expected, `${key} after ${action} in ${project}`);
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

for (const [index, row] of [...TABLE].entries()) {
  Deno.test(`the model fails without row ${index + 1} of the table (${row.name})`, async () => {
    TABLE.splice(index, 1);
    try {
      await assert.rejects(
        check({ endOnFailure: true }),
        ({ cause }) => / after /.test(cause.message),
      );
    } finally {
      TABLE.splice(index, 0, row);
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
