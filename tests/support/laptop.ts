// A laptop in the sandbox: git repositories, a browser, and stand-ins for the service managers.
import assert from "node:assert/strict";
import { allowWatcher } from "./bridge.ts";
import { TestHome } from "./cursor_home.ts";
import { BINARY, test } from "./harness.ts";
import { scriptedProvider } from "./scripted_provider.ts";

export const USER_FILE = "home/.cursor/mcp.json";
export const UNIT_FILE = "home/.config/systemd/user/cursor-id-watch.service";
export const PLIST_FILE = "home/Library/LaunchAgents/cursor-id.watch.plist";

/** Each runs the command in the service's file, with next to no variables, as the real one would. */
const MANAGERS = {
  systemctl: (box) =>
    `words() { sed -n 's/^ExecStart=//p' ${box.path(UNIT_FILE)}; }
    case "$*" in
      "--user show "* | "--user daemon-reload") ;;
      "--user is-enabled cursor-id-watch.service") [ -e enabled ] ;;
      "--user enable ${box.path(UNIT_FILE)}") touch enabled ;;
      "--user restart cursor-id-watch.service") stop; start ;;
      "--user disable --now cursor-id-watch.service") stop; rm enabled ;;
      *) other "$@" ;;
    esac`,
  launchctl: (box) =>
    `words() { sed -n 's/.*<array>\\(.*\\)<.array>/\\1/p' ${box.path(PLIST_FILE)} |
      sed 's/<string>/"/g; s/<.string>/" /g'; }
    case "$*" in
      "print gui/$(id -u)" | "enable gui/$(id -u)/cursor-id.watch") ;;
      "print gui/$(id -u)/cursor-id.watch") [ -e enabled ] ;;
      "bootstrap gui/$(id -u) ${
      box.path(PLIST_FILE)
    }") [ ! -e enabled ] && touch enabled && start ;;
      "bootout gui/$(id -u)/cursor-id.watch") stop; rm enabled ;;
      *) other "$@" ;;
    esac`,
};

export function laptopTest(name, body) {
  test(name, (box) => body(new Laptop(box), box));
}

export class Laptop extends TestHome {
  #manager;

  constructor(box) {
    super(box);
    /** The path that cursor-id writes for itself. */
    this.program = BINARY || box.program;
    const browser = '#!/bin/sh\nexec curl -sL --noproxy "*" "$1"\n';
    box.env.BROWSER = box.write("bin/browser", browser, 0o755);
  }

  useManager(name) {
    const { box } = this;
    allowWatcher(box);
    box.write("service/calls", "");
    this.#manager = box.write(
      `bin/${name}`,
      `#!/bin/sh
      cd ${box.path("service")}; echo "$*" >>calls
      start() {
        touch running
        (
          eval "env -i HOME=${box.home} PATH=/usr/bin:/bin DENO_DIR=${box.env.DENO_DIR} $(words) &"
          echo $! >pid; wait; rm -f running pid
        ) >/dev/null 2>&1 </dev/null &
      }
      stop() {
        while [ -e running ] && [ ! -s pid ]; do sleep 0.05; done
        [ ! -e running ] || kill "$(cat pid)"
        while [ -e running ]; do sleep 0.05; done
      }
      other() { case $1 in shutdown) stop ;; boot) [ ! -e enabled ] || start ;; *) exit 2 ;; esac; }
      ${MANAGERS[name](box)}`,
      0o755,
    );
    box.defer(() => this.shutDown());
  }

  shutDown() {
    return this.box.sh(`${this.#manager} shutdown`);
  }

  boot() {
    return this.box.sh(`${this.#manager} boot`);
  }

  /** A provider whose page signs in whoever opens it. */
  provider(replies = {}) {
    const provider = scriptedProvider(this.box, {
      "/authorize": ({ path }) => {
        const query = new URLSearchParams(path.split("?")[1]);
        return Response.redirect(`${query.get("redirect_uri")}?code=c&state=${query.get("state")}`);
      },
      ...replies,
    });
    provider.visits = () =>
      provider.requests.filter(({ path }) => /^\/authorize/.test(path)).length;
    return provider;
  }

  /** A real repository, with these servers in a committed mcp.json. */
  async repository(name, mcpServers = undefined) {
    if (mcpServers) this.box.write(`work/${name}/.cursor/mcp.json`, { mcpServers });
    await this.box.sh(`git init -q work/${name}; cd work/${name}; git add -A
      git -c user.name=t -c user.email=t@example.com commit -q --allow-empty -m start`);
    return this.box.path(`work/${name}`);
  }

  async addWorktree(name, of) {
    await this.box.sh(`git -C work/${of} worktree add -q --detach ../${name}`);
    return this.box.path(`work/${name}`);
  }

  plugin(name, content) {
    return this.box.write(`${this.dir}/plugins/cache/public/${name}/1a2b/mcp.json`, content);
  }

  /** Runs `mcp setup --yes`, and returns its report. */
  async setup(words = [], { status = 0, ...options } = {}) {
    const result = await this.box.run(["mcp", "setup", "--yes", "--json", ...words], options);
    assert.equal(result.status, status, result.stderr + result.stdout);
    return JSON.parse(result.stdout);
  }

  /** The files in the home that hold any of these texts. */
  filesWith(...texts) {
    return this.snapshot(this.box.home)
      .filter(([, , , content]) => content && texts.some((text) => content.includes(text)))
      .map(([path]) => path);
  }

  /** Every file and link in the home. */
  files() {
    return this.snapshot(this.box.home).map(([path]) => path)
      .filter((path) => !this.box.stat(path).isDirectory);
  }
}

/** Each server's way and state, by its name. */
export function statesIn({ servers }) {
  return Object.fromEntries(servers.map(({ name, via, state }) => [name, `${via} ${state}`]));
}
