// A Cursor home in the sandbox, and the things that Cursor does to one.
import assert from "node:assert/strict";
import { SECRET, test } from "./harness.ts";

/** An entry for an account. Its tokens change with `generation`, as at a refresh. */
export function signIn(client, generation = 0) {
  const tokens = {
    access_token: `${SECRET}-access-${client}-${generation}`,
    refresh_token: `${SECRET}-refresh-${client}-${generation}`,
  };
  return { tokens, clientInfo: { client_id: client, client_secret: `${SECRET}-client` } };
}

export function registration(client) {
  return { clientInfo: { client_id: client } };
}

export function homeTest(name, body) {
  test(name, (box) => body(new TestHome(box), box));
}

export class TestHome {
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
    Deno.mkdirSync(this.box.path(`work/${name}/.git`), { recursive: true });
    return this.box.path(`work/${name}`);
  }

  slug(name) {
    return this.box.path(`work/${name}`).match(/[A-Za-z0-9]+/g).join("-");
  }

  projectDir(name) {
    return `${this.dir}/projects/${this.slug(name)}`;
  }

  authPath(name) {
    return `${this.projectDir(name)}/mcp-auth.json`;
  }

  /** Overwrites a project's auth file in place, through any link, as Cursor does. */
  save(name, content, { at = this.#clock += 10 } = {}) {
    Deno.utimeSync(this.box.write(this.authPath(name), content), at, at);
  }

  /** Changes some entries as a Cursor that has just started would; undefined signs out. */
  change(name, entries) {
    this.save(name, { ...this.auth(name), ...entries });
  }

  auth(name) {
    return JSON.parse(this.box.read(this.authPath(name)));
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
