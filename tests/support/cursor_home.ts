// A Cursor home in the sandbox, and the things that Cursor does to one.
import assert from "node:assert/strict";
import { resolve } from "node:path";
import { SECRET, test } from "./harness.ts";

/** An entry for an account. Its tokens change with `generation`, as at a refresh. */
export function signIn(client, generation = 0) {
  const tokens = {
    access_token: `${SECRET}-access-${client}-${generation}`,
    refresh_token: `${SECRET}-refresh-${client}-${generation}`,
  };
  return { tokens, clientInfo: { client_id: client, client_secret: `${SECRET}-client` } };
}

/** The same from a fixed client, whose entries hold only tokens. */
export function tokensOnly(account, generation = 0) {
  return { tokens: signIn(account, generation).tokens };
}

export function registration(client) {
  return { clientInfo: { client_id: client } };
}

export function withoutMarks(file) {
  return Object.fromEntries(
    Object.entries(file).filter(([name]) => !name.startsWith("cursor-id mark: ")),
  );
}

export function homeTest(name, body) {
  test(name, (box) => body(new TestHome(box), box));
}

/** Cursor 1.5.3 renames a new file into place, which replaces a link. 1.2.0 writes through it. */
export const WAYS_OF_SAVING = ["by rename", "in place"];

export function bothWaysTest(name, body) {
  for (const saving of WAYS_OF_SAVING) {
    homeTest(`${name} (${saving})`, (home, box) => body(Object.assign(home, { saving }), box));
  }
}

export class TestHome {
  saving = "in place";
  // In the past and rising, so that each write is later than the one before it.
  #clock = Date.now() / 1000 - 100_000;

  constructor(box) {
    this.box = box;
    this.dir = `${box.home}/.cursor`;
    this.masterPath = `${this.dir}/kandev-mcp-auth-unified.json`;
    this.ledgerPath = `${this.dir}/kandev-mcp-auth-ledger.json`;
    Deno.mkdirSync(`${this.dir}/projects`, { recursive: true });
  }

  /** A project's folder, made on first use. */
  workspace(name) {
    const git = this.box.path(`work/${name}/.git`);
    if (!this.box.stat(git)) Deno.mkdirSync(git, { recursive: true });
    return this.box.path(`work/${name}`);
  }

  slug(name) {
    return resolve(this.box.path(`work/${name}`)).match(/[A-Za-z0-9]+/g).join("-");
  }

  projectDir(name) {
    return `${this.dir}/projects/${this.slug(name)}`;
  }

  authPath(name) {
    return `${this.projectDir(name)}/mcp-auth.json`;
  }

  /** A linked git worktree of the project `of`, laid out as git does it. */
  worktree(name, of) {
    const [path, gitDir] = [this.box.path(`work/${name}`), `${this.workspace(of)}/.git/worktrees`];
    this.box.write(`${gitDir}/${this.slug(name)}/commondir`, "../..\n");
    this.box.write(`${path}/.git`, `gitdir: ${gitDir}/${this.slug(name)}\n`);
  }

  /** Overwrites a project's auth file, as Cursor does. */
  save(name, content, { at = this.#clock += 10 } = {}) {
    const path = this.authPath(name);
    const written = this.box.write(this.saving === "in place" ? path : `${path}.new`, content);
    Deno.utimeSync(written, at, at);
    if (written !== path) Deno.renameSync(written, path);
  }

  /** Changes some entries as a Cursor that has just started would; undefined signs out. */
  change(name, entries) {
    this.startAgent(name)(entries);
  }

  /** An agent that loads the file now. Call the result to have it change entries and save. */
  startAgent(name) {
    const loaded = JSON.parse(this.box.read(this.authPath(name)));
    return (entries) => this.save(name, Object.assign(loaded, entries));
  }

  /** The servers' entries in a project's file. */
  auth(name) {
    return withoutMarks(JSON.parse(this.box.read(this.authPath(name))));
  }

  get master() {
    return JSON.parse(this.box.read(this.masterPath));
  }

  isLinked(name) {
    const path = this.authPath(name);
    return !!this.box.stat(path)?.isSymlink && Deno.readLinkSync(path) === this.masterPath;
  }

  symlink(name, target) {
    Deno.mkdirSync(this.projectDir(name), { recursive: true });
    Deno.symlinkSync(target, this.authPath(name));
  }

  /** Leaves Cursor's note of which folder a slug stands for. */
  trust(name) {
    const note = { workspacePath: this.workspace(name) };
    this.box.write(`${this.projectDir(name)}/.workspace-trusted`, note);
  }

  /** Declares servers by URL in a project's mcp.json, or with no name, in the global one. */
  declare(name, urls) {
    const mcpServers = Object.fromEntries(Object.entries(urls).map(([key, url]) => [key, { url }]));
    return this.box.write(`${name ? this.workspace(name) : this.box.home}/.cursor/mcp.json`, {
      mcpServers,
    });
  }

  config(content) {
    return this.box.write("home/.config/cursor-id/config.jsonc", content);
  }

  run(command, name, ...flags) {
    return this.box.run(["bridge", command, this.workspace(name), ...flags]);
  }

  link(name, ...flags) {
    return this.box.json(["bridge", "link", this.workspace(name), ...flags]);
  }

  /** Syncs, and returns the changes as "server kind". Warnings are allowed. */
  async sync(...flags) {
    const { status, stdout, stderr } = await this.box.run(["bridge", "sync", "--json", ...flags]);
    assert.equal(status, 0, stderr);
    return JSON.parse(stdout).changes.map(({ server, kind }) => `${server} ${kind}`);
  }

  /** Syncs, and checks that a second sync finds nothing to do. */
  async settle() {
    const changes = await this.sync();
    const before = this.snapshot();
    assert.deepEqual([await this.sync(), this.snapshot()], [[], before]);
    return changes;
  }

  /** What each of these projects has for a server. */
  entries(server, ...names) {
    return names.map((name) =>
      this.box.stat(this.authPath(name)) ? this.auth(name)[server] : undefined
    );
  }

  /** The files in the home that hold an entry's refresh token. */
  holdersOf({ tokens }) {
    return this.snapshot().filter(([, , , text]) => text && text.includes(tokens.refresh_token))
      .map(([path]) => path);
  }

  /** The usual start: project `main` is signed in, and worktree `tree` is linked. */
  async share(entries = { linear: signIn("a") }) {
    this.save("main", entries);
    assert.equal((await this.link("tree")).result, "linked");
  }

  /** Every file in the home with its content, mode and time, to show that nothing changed. */
  snapshot(dir = this.dir) {
    return this.box.list(dir).flatMap((name) => {
      const path = `${dir}/${name}`;
      const { isFile, isDirectory, mode, mtime } = this.box.stat(path);
      const self = [path, mode, mtime.getTime(), isFile && this.box.read(path)];
      return isDirectory ? [self, ...this.snapshot(path)] : [self];
    });
  }

  leftovers() {
    return this.snapshot().map(([path]) => path).filter((path) => path.endsWith("-tmp"));
  }
}
