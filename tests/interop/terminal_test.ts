import assert from "node:assert/strict";
import { registration, signIn, TestHome } from "../support/cursor_home.ts";
import { until } from "../support/harness.ts";
import { Laptop } from "../support/laptop.ts";
import { interopTest } from "../support/programs.ts";

/** A real shell in a real terminal of 80 columns. */
async function terminal(box, shell = "bash --norc") {
  const env = { LANG: "C.UTF-8", PS1: "$ ", SHELL: "/bin/sh" };
  const tmux = async (...args) =>
    (await box.spawn(["tmux", "-u", "-S", box.path("tmux"), ...args], { env }).done).stdout;
  await tmux("-f", "/dev/null", "new-session", "-d", "-x", "80", "-y", "70", shell);
  box.defer(() => tmux("kill-server"));
  const screen = (...flags) => tmux("capture-pane", "-p", ...flags);
  let last;
  const shows = (pattern) =>
    until(async () => pattern.test(last = await screen("-J")) && last).catch(() =>
      assert.fail(`no ${pattern} in:\n${last}`)
    );
  await shows(/\S/);
  return { screen, shows, press: (...keys) => tmux("send-keys", ...keys) };
}

interopTest(
  "a terminal gets a newline after the token, and is told about a long wait",
  async (box) => {
    const { press, shows } = await terminal(box);
    await press("cursor-id issue --aud a; echo status $?", "Enter");
    await shows(/cursor-id: attempt \d+: there is no socket/);
    await box.emulator();
    assert.doesNotMatch(await shows(/\neyJ\S+ *\nstatus 0/), /attempt/);
  },
);

interopTest("under exec the command keeps the terminal, and gets Ctrl-C once", async (box) => {
  await box.emulator();
  box.write(
    "child.js",
    `let count = 0;
    // Signals are relayed in order, so a second interrupt would arrive before this one comes back.
    process.on("SIGINT", () => ++count === 1 && process.kill(process.ppid, "SIGUSR2"));
    process.on("SIGUSR2", () => console.log("interrupts:", count));
    process.stdin.once("data", (line) => { console.log("read", String(line).trim(), count); process.exit(3); });
    console.log("terminal:", process.stdin.isTTY);`,
  );
  const { press, shows } = await terminal(box);
  await press("cursor-id exec --aud a -- node child.js; echo status $?", "Enter");
  await shows(/terminal: true/);
  await press("C-c");
  await shows(/interrupts: 1/);
  await press("word", "Enter");
  await shows(/read word 1 *\nstatus 3/);
});

interopTest("doctor's prose fits 80 columns, in colour unless NO_COLOR is set", async (box) => {
  await box.emulator();
  const home = new TestHome(box);
  await home.share();
  home.change("tree", { linear: signIn("a", 1) });
  home.save("new", { linear: registration("r") });
  const { press, shows, screen } = await terminal(box);
  await press("cursor-id doctor", "Enter");
  const lines = (await shows(/2 warnings/)).split("\n");
  assert.deepEqual(
    lines.filter((line) => line.trimEnd().length > 80 && !/^ +(\/|fix: )/.test(line)),
    [],
  );
  assert.ok((await screen("-e")).includes("\x1b[33m"));
  await press("clear; NO_COLOR=1 cursor-id doctor; echo done $?", "Enter");
  await shows(/done 0/);
  assert.ok(!(await screen("-e")).includes("\x1b["));
});

const SHELLS = {
  "bash --norc": 'eval "$(cursor-id completions bash)"',
  "zsh -f": 'autoload -U compinit; compinit -u; eval "$(cursor-id completions zsh)"',
  "fish --no-config": "cursor-id completions fish | source",
};

for (const [shell, setup] of Object.entries(SHELLS)) {
  interopTest(`Tab completes commands, flags, values and files in ${shell}`, async (box) => {
    box.write("unique-policy.jsonc", "");
    const { press, shows } = await terminal(box, shell);
    await press(`${setup}; echo ready:`, "Enter");
    await shows(/^ready:/m);
    for (
      const [typed, completed] of [
        ["bri", "bridge"],
        ["bridge link --tru", "bridge link --trust-endpoints"],
        ["issue --format ku", "issue --format kubectl"],
        ["verify --policy uniq", "verify --policy unique-policy.jsonc"],
      ]
    ) {
      await press(`cursor-id ${typed}`, "Tab");
      await shows(new RegExp(`cursor-id ${completed}`));
      await press("C-u");
    }
  });
}

interopTest("on a terminal with no socket, setup asks first", async (box) => {
  box.write(".cursor/identity.jsonc", { targets: { api: { type: "oidc", aud: "a" } } });
  const { press, shows } = await terminal(box);
  for (const [answer, status] of [["n", 1], ["y", 0]]) {
    assert.equal(box.stat("home/.local"), undefined);
    await press("clear; cursor-id setup; echo status $?", "Enter");
    await shows(/setup --undo\s+Set it up anyway\? \[y\/N\]\s*$/);
    await press(answer, "Enter");
    await shows(new RegExp(`status ${status}`));
  }
  await press("clear; cursor-id setup --undo; cursor-id setup --yes; echo again $?", "Enter");
  await shows(/Set up: 1 target[^]*again 0/);
});

interopTest("mcp setup asks once, and then takes each pasted reply", async (box) => {
  const laptop = new Laptop(box);
  laptop.declare(undefined, { linear: laptop.provider().url, notion: laptop.provider().url });
  const { press, shows } = await terminal(box);
  await press("cursor-id mcp setup; echo status $?", "Enter");
  await shows(/sign in to linear[^]*Go ahead\?/);
  await press("n", "Enter");
  await shows(/nothing was changed *\nstatus 1/);

  await press("clear; cursor-id mcp setup --no-browser; echo status $?", "Enter");
  await shows(/^This will:[^]*Go ahead\? \[y\/N\]\s*$/);
  await press("y", "Enter");
  for (const name of ["linear", "notion"]) {
    const invitation = new RegExp(`To sign in to ${name}[^]*?^(http\\S+)[^]*Paste`, "m");
    const query = new URL(invitation.exec(await shows(invitation))[1]).searchParams;
    await press(`${query.get("redirect_uri")}?code=c&state=${query.get("state")}`, "Enter");
  }
  await shows(/linear .* signed in *\nnotion .* signed in[^]*Restart Cursor[^]*status 0/);
});
