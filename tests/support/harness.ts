// The one way tests run the product: a temporary HOME, loopback endpoints and nothing inherited.
import assert from "node:assert/strict";
import { cpSync, lchownSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { startEmulator } from "../../lib/emulator/emulator.ts";
import { attempt } from "../../lib/system/errors.ts";

export const ROOT = fileURLToPath(new URL("../..", import.meta.url)).replace(/\/$/, "");

/** Part of every planted secret. No run may show it in a diagnostic. */
export const SECRET = "S3CRET";

export const BINARY = Deno.env.has("CURSOR_ID_TEST_BINARY") &&
  Deno.realPathSync(Deno.env.get("CURSOR_ID_TEST_BINARY"));
const NOBODY = 65534;

export function test(name, body) {
  // Servers and children outlive single steps on purpose; the sandbox ends them.
  Deno.test({ name, sanitizeOps: false, sanitizeResources: false }, async () => {
    const box = new Sandbox();
    try {
      await body(box);
    } finally {
      await box.close();
    }
  });
}

/**
 * A test of ignored signals. Deno overrides them half a second after it starts, so on a busy machine
 * one start can be too slow to see them. A fault of ours fails every try.
 */
export function quickStartTest(name, body) {
  test(name, async (box) => {
    for (let tries = 1; tries < 5; tries++) {
      const trial = new Sandbox();
      try {
        return await body(trial);
      } catch (error) {
        console.log(`try ${tries} of 5 failed: ${error.message}`);
      } finally {
        await trial.close();
      }
    }
    await body(box);
  });
}

/** A test of what only Linux can do. Elsewhere the output lists it as ignored. */
export function linuxTest(name, body) {
  if (Deno.build.os === "linux") test(`on Linux, ${name}`, body);
  else Deno.test.ignore(`on Linux alone, ${name}`, () => {});
}

/** Shell commands that stop a runaway. A Mac refuses a cap on memory, so there only time is capped. */
export function caps({ seconds, megabytes }) {
  const memory = Deno.build.os === "linux" ? `ulimit -d ${megabytes * 1000};` : "";
  return `ulimit -t ${seconds}; ${memory}`;
}

/** Waits for a condition, and returns its value. The limit only stops a broken test. */
export async function until(condition, what = String(condition)) {
  for (const end = Date.now() + 60_000; Date.now() < end;) {
    const value = await condition();
    if (value) return value;
    await new Promise((resolve) => setTimeout(resolve, 20));
  }
  assert.fail(`never happened: ${what}`);
}

export function claimsOf(token) {
  return JSON.parse(Buffer.from(token.trim().split(".")[1], "base64url").toString());
}

export function freePort() {
  const listener = Deno.listen({ hostname: "127.0.0.1", port: 0 });
  listener.close();
  return listener.addr.port;
}

/** Asserts the exit status and that standard error matches each pattern. */
export function assertFails(result, status, ...patterns) {
  assert.equal(result.status, status, result.stderr || result.stdout);
  assertClean(result.stderr);
  for (const pattern of patterns) assert.match(result.stderr, pattern);
}

export class Sandbox {
  // Under /tmp because a socket's path must be short.
  dir = Deno.realPathSync(Deno.makeTempDirSync({ dir: "/tmp", prefix: "cid-" }));
  home = `${this.dir}/home`;
  program = `${this.dir}/bin/cursor-id`;
  env = {
    PATH: `${this.dir}/bin:${Deno.env.get("PATH")}`,
    HOME: this.home,
    TMPDIR: `${this.dir}/tmp`,
    CURSOR_AGENT_SOCKET: `${this.dir}/api.sock`,
    CURSOR_ID_ISSUER: "http://127.0.0.1:2",
    CURSOR_ID_CACHE_DIR: `${this.dir}/cache`,
    BROWSER: "true",
    CURSOR_ID_WATCH: "off",
    AWS_ENDPOINT_URL: "http://127.0.0.1:2",
    AZURE_AUTHORITY_HOST: "http://127.0.0.1:2",
    CLOUDSDK_API_ENDPOINT_OVERRIDES_STS: "http://127.0.0.1:2/",
    CLOUDSDK_API_ENDPOINT_OVERRIDES_IAMCREDENTIALS: "http://127.0.0.1:2/",
    CLOUDSDK_API_ENDPOINT_OVERRIDES_SECRETMANAGER: "http://127.0.0.1:2/",
    AWS_EC2_METADATA_DISABLED: "true",
    METADATA_SERVER_DETECTION: "none",
    DENO_DIR: `${this.dir}/deno-cache`,
    DENO_NO_UPDATE_CHECK: "1",
  };
  #cleanups = [];
  #user = {};
  #givesAll = false;

  constructor() {
    for (const dir of [this.home, this.env.TMPDIR]) Deno.mkdirSync(dir);
    this.#install(Deno.symlinkSync);
    // No test may reach the machine's own service manager.
    for (const name of ["systemctl", "launchctl"]) {
      this.write(`bin/${name}`, "#!/bin/sh\nexit 1\n", 0o755);
    }
  }

  /** Puts cursor-id on the PATH: the binary under test, or else the launcher as npm installs it. */
  #install(place) {
    const pkg = this.path("lib/node_modules/cursor-id");
    for (const dir of [this.path("bin"), `${pkg}/node_modules/@deno/host`]) {
      Deno.mkdirSync(dir, { recursive: true });
    }
    if (BINARY) return place(BINARY, this.program);
    Deno.symlinkSync(`${pkg}/tools/cursor-id`, this.program);
    place(Deno.execPath(), `${pkg}/node_modules/@deno/host/deno`);
    for (const name of ["tools", "dist", "package.json"]) {
      place(`${ROOT}/${name}`, `${pkg}/${name}`);
    }
  }

  /** From here on commands run as a user who is not root and who owns what exists so far. */
  async dropRoot({ alsoLaterFiles = false } = {}) {
    if (Deno.uid() !== 0) return;
    // The originals may be in folders that only root can enter.
    await this.sh("rm -r lib bin/cursor-id");
    const filter = (path) => path !== `${ROOT}/dist/cursor-id` || BINARY;
    this.#install((from, to) => cpSync(from, to, { recursive: true, filter }));
    await this.sh(`chown -hR ${NOBODY}:${NOBODY} .`);
    this.#user = { uid: NOBODY, gid: NOBODY };
    this.#givesAll = alsoLaterFiles;
  }

  /** Hands the user whatever the test itself has made as root, such as files and sockets. */
  #giveAway(path) {
    // A running command may remove things meanwhile.
    attempt(() => {
      const { uid, isDirectory } = Deno.lstatSync(path);
      if (uid === 0) lchownSync(path, NOBODY, NOBODY);
      if (!isDirectory || path === this.path("lib")) return;
      for (const { name } of Deno.readDirSync(path)) this.#giveAway(`${path}/${name}`);
    });
  }

  path(name) {
    return name.startsWith("/") ? name : `${this.dir}/${name}`;
  }

  write(name, content, mode = 0o600) {
    const path = this.path(name);
    Deno.mkdirSync(path.replace(/\/[^/]*$/, ""), { recursive: true });
    if (content instanceof Uint8Array) Deno.writeFileSync(path, content, { mode });
    else if (typeof content === "string") Deno.writeTextFileSync(path, content, { mode });
    else Deno.writeTextFileSync(path, JSON.stringify(content, null, 2), { mode });
    return path;
  }

  read(name) {
    return Deno.readTextFileSync(this.path(name));
  }

  stat(name) {
    try {
      return Deno.lstatSync(this.path(name));
    } catch (error) {
      if (!(error instanceof Deno.errors.NotFound)) throw error;
    }
  }

  mode(name) {
    return this.stat(name).mode & 0o777;
  }

  list(name) {
    return [...Deno.readDirSync(this.path(name))].map((entry) => entry.name).sort();
  }

  defer(cleanup) {
    this.#cleanups.push(cleanup);
  }

  /** Starts the emulator at this sandbox's socket. `mints()` counts the tokens it has made. */
  async emulator(options = {}) {
    const requests = [];
    const emulator = await startEmulator({
      socketPath: this.env.CURSOR_AGENT_SOCKET,
      log: (line) => requests.push(line),
      ...options,
    });
    this.env.CURSOR_ID_ISSUER = emulator.issuer;
    let closed;
    const close = () => closed ??= emulator.close();
    this.defer(close);
    const mints = () => requests.filter((line) => /^POST.*: 200$/.test(line)).length;
    return { ...emulator, close, requests, mints };
  }

  /** Serves HTTP on loopback and returns the URL. */
  serve(handler, tls = undefined) {
    const stop = new AbortController();
    const options = { hostname: "127.0.0.1", port: 0, signal: stop.signal, onListen() {}, ...tls };
    const { addr } = Deno.serve(options, handler);
    this.defer(() => stop.abort());
    return `${tls ? "https" : "http"}://127.0.0.1:${addr.port}`;
  }

  /** Starts any program. Its `stdout` and `stderr` grow as it runs; `done` gives the result. */
  spawn([program, ...args], { env = {}, cwd = this.dir, stdin = undefined } = {}) {
    if (this.#givesAll) this.#giveAway(this.dir);
    const child = new Deno.Command(program, {
      args,
      cwd,
      clearEnv: true,
      env: { ...this.env, ...env },
      stdin: stdin === undefined ? "null" : "piped",
      stdout: "piped",
      stderr: "piped",
      ...this.#user,
    }).spawn();
    const running = {
      pid: child.pid,
      stdout: "",
      stderr: "",
      input: stdin === undefined ? undefined : child.stdin.getWriter(),
      // It may have ended by itself.
      kill: (signal) => attempt(() => child.kill(signal)),
    };
    if (stdin !== undefined && stdin !== "open") {
      const bytes = typeof stdin === "string" ? new TextEncoder().encode(stdin) : stdin;
      // The program may refuse its input before it has read it all.
      running.input.write(bytes).then(() => running.input.close()).catch(() => {});
    }
    const collect = async (name) => {
      for await (const text of child[name].pipeThrough(new TextDecoderStream())) {
        running[name] += text;
      }
    };
    running.done = Promise.all([child.status, collect("stdout"), collect("stderr")])
      .then(([{ code }]) => ({ status: code, stdout: running.stdout, stderr: running.stderr }));
    this.defer(() => (running.kill("SIGKILL"), child.status));
    return running;
  }

  /** Starts cursor-id. Whatever the test is about, no secret or stack trace may show. */
  start(args, { printsSecrets = false, ...options } = {}) {
    const running = this.spawn([this.program, ...wordsOf(args)], options);
    running.done = running.done.then((result) => {
      assertClean(result.stderr);
      if (!printsSecrets) assert.ok(!result.stdout.includes(SECRET), result.stdout);
      return result;
    });
    return running;
  }

  run(args, options = {}) {
    return this.start(args, options).done;
  }

  /** Runs cursor-id, which must succeed in silence, and returns its output. */
  async ok(args, options = {}) {
    const { status, stdout, stderr } = await this.run(args, options);
    assert.deepEqual({ status, stderr }, { status: 0, stderr: "" }, `${args}: ${stdout}${stderr}`);
    return stdout;
  }

  async json(args, options = {}) {
    return JSON.parse(await this.ok([...wordsOf(args), "--json"], options));
  }

  /** Runs a shell script, which must succeed, with cursor-id on its PATH. */
  async sh(script, options = {}) {
    const result = await this.spawn(["/bin/sh", "-ec", script], options).done;
    assert.equal(result.status, 0, `${script}\n${result.stdout}${result.stderr}`);
    assertClean(result.stderr);
    return result.stdout;
  }

  async close() {
    for (const cleanup of this.#cleanups.reverse()) await cleanup();
    await until(() => this.#killDetached(), `the processes in ${this.dir} ended`);
    await new Deno.Command("chmod", { args: ["-R", "u+rwX", this.dir] }).output();
    Deno.removeSync(this.dir, { recursive: true });
  }

  /**
   * The product detaches helpers that end a moment after their caller, and may write here meanwhile.
   * They are known by the DENO_DIR that they inherit. Says whether there were none.
   */
  async #killDetached() {
    const args = ["axeww", "-o", "pid=,command="];
    const { success, stdout } = await new Deno.Command("ps", { args }).output();
    assert.ok(success, "ps failed");
    const lines = new TextDecoder().decode(stdout).split("\n")
      .filter((line) => line.includes(`DENO_DIR=${this.dir}/`));
    for (const line of lines) attempt(() => Deno.kill(parseInt(line), "SIGKILL"));
    return lines.length === 0;
  }
}

function wordsOf(args) {
  return typeof args === "string" ? args.split(" ") : args;
}

function assertClean(diagnostics) {
  assert.ok(!diagnostics.includes(SECRET), `a secret leaked: ${diagnostics}`);
  assert.doesNotMatch(diagnostics, /eyJ[\w-]+\.[\w-]+/, "a token leaked");
  assert.doesNotMatch(diagnostics, /^\s+at .*:\d+:\d+|Uncaught/m, "a stack trace showed");
  assert.ok(!diagnostics.includes("\x1b"), `an escape code got through: ${diagnostics}`);
}
