import assert from "node:assert/strict";
import { agentTest, CURSOR_TOKEN, cursorGitRules } from "../support/agent_home.ts";
import { SECRET } from "../support/harness.ts";
import { everyKind, fakeClouds, SETUP, snapshot, writeTargets } from "../support/targets.ts";

const TARGETS_TOKEN = `${SECRET}-123-1`;

async function setUp(box, git) {
  await box.emulator({ claims: { repo_urls: ["github.com/acme/shop", "github.com/acme/second"] } });
  writeTargets(box, { code: { ...everyKind(fakeClouds(box).url).code, git } });
  await box.ok("setup");
}

/** The password that git would send for an address, or "ssh". No server is called. */
async function loginFor(box, address) {
  const url = (await box.sh(`git ls-remote --get-url '${address}'`)).trim();
  if (!url.startsWith("http")) return "ssh";
  const options = { stdin: `url=${url}\n`, env: { GIT_TERMINAL_PROMPT: "0" } };
  const { stdout } = await box.spawn(["git", "credential", "fill"], options).done;
  return /^password=(.*)/m.exec(stdout)?.[1];
}

async function assertLogins(box, expected) {
  const found = {};
  for (const address of Object.keys(expected)) found[address] = await loginFor(box, address);
  assert.deepEqual(found, expected);
}

const ON_CURSOR = {
  "git@github.com:acme/lib": TARGETS_TOKEN,
  "ssh://git@github.com/aCme/LIB.git": TARGETS_TOKEN,
  "https://GitHub.com/Acme/Lib": TARGETS_TOKEN,
  "https://gIthub.cOM/ACME/lib.git": TARGETS_TOKEN,
  "git@github.com:acme/library": CURSOR_TOKEN,
  "https://github.com/acme/shop": CURSOR_TOKEN,
  "https://github.com/acme/second.git": CURSOR_TOKEN,
  "https://GitHub.com.other.test/acme/lib": undefined,
};
const PLACES = ["lib", "shop", "second"].map((name) => `https://github.com/acme/${name}`);

agentTest("each address gets its own token, and Cursor's is never copied", async (box) => {
  box.write("home/.ssh/id_ed25519", "");
  await setUp(box, PLACES);
  await assertLogins(box, ON_CURSOR);
  const printed = await box.sh("cursor-id setup --json; cursor-id doctor --json --verbose 2>&1");
  const written = [snapshot(box, SETUP), snapshot(box, "cache")];
  assert.ok(!JSON.stringify([printed, written]).includes(CURSOR_TOKEN));
});

agentTest("the same holds if Cursor writes its rules after setup", async (box) => {
  box.write("home/.gitconfig", "");
  await setUp(box, PLACES);
  for (const [key, value] of cursorGitRules()) {
    await box.sh(`git config --global --add '${key}' '${value}'`);
  }
  await assertLogins(box, ON_CURSOR);
});

for (const host of ["github.com", "git.test"]) {
  agentTest(`an SSH key still serves the neighbours of a place on ${host}`, async (box) => {
    box.write("home/.gitconfig", `[url "git@${host}:"]\ninsteadOf = https://${host}/\n`);
    if (host === "github.com") box.write("home/.ssh/id_ed25519", "");
    await setUp(box, [`https://${host}/acme/lib`, `https://${host}/team`, `https://${host}/a/a`]);
    await assertLogins(box, {
      [`git@${host}:acme/lib.git`]: TARGETS_TOKEN,
      [`ssh://git@${host}/Team/a`]: TARGETS_TOKEN,
      [`git@${host}:acme/library.git`]: "ssh",
      [`git@${host}:a/a.github.io`]: "ssh",
      [`git@${host}:Teams/a`]: "ssh",
      [`https://${host}/acme/library`]: "ssh",
    });
  });
}

for (
  const [sign, give] of Object.entries({
    "an SSH agent": (box) => box.env.SSH_AUTH_SOCK = box.path("ssh-agent"),
    "GIT_SSH_COMMAND": (box) => box.env.GIT_SSH_COMMAND = "false",
    "core.sshCommand": (box) => box.sh("git config --global core.sshCommand false"),
  })
) {
  agentTest(`with ${sign} and no ~/.ssh, a place's neighbours stay on SSH`, async (box) => {
    box.write("home/.gitconfig", "");
    await give(box);
    await setUp(box, PLACES);
    await assertLogins(box, {
      "git@github.com:acme/lib.git": TARGETS_TOKEN,
      "git@github.com:acme/library.git": "ssh",
    });
  });
}

agentTest("doctor asks for a new setup when an SSH key comes later", async (box) => {
  box.write("home/.gitconfig", "");
  await setUp(box, PLACES);
  box.write("home/.ssh/id_ed25519", "");
  assert.match((await box.run("doctor --only targets --json")).stdout, /wiring-stale/);
  await box.ok("setup");
  await assertLogins(box, { "git@github.com:acme/library.git": "ssh" });
});

agentTest("shells with and without an SSH agent agree about the wiring", async (box) => {
  box.write("home/.gitconfig", "");
  const withAgent = { env: { SSH_AUTH_SOCK: box.path("ssh-agent") } };
  const report = async (options) => (await box.run("doctor --only targets --json", options)).stdout;
  await setUp(box, PLACES);
  assert.doesNotMatch(await report(withAgent), /wiring-stale/);
  await box.ok("setup", withAgent);
  assert.doesNotMatch(await report(), /wiring-stale/);
  await box.ok("setup");
  await assertLogins(box, { "git@github.com:acme/library.git": "ssh" });
});

agentTest("a long list gives git few sections to compare, and the same tokens", async (box) => {
  const many = Array.from({ length: 490 }, (_, n) => `https://github.com/acme/r${n}-service-name`);
  await setUp(box, [...PLACES, ...many]);
  assert.ok(box.read(`${SETUP}/gitconfig`).match(/^\[url/gm).length < 1200);
  await assertLogins(box, {
    ...ON_CURSOR,
    [many[400].toUpperCase().replace("HTTPS", "https")]: TARGETS_TOKEN,
  });
});

agentTest("a rule's login goes only to its own server, and only as one line", async (box) => {
  await setUp(box, PLACES);
  const original = box.read("home/.gitconfig");
  const answer = (username) =>
    box.sh("cursor-id helper git get", {
      stdin: `protocol=https\nhost=github.com\npath=acme/library\nusername=${username}\n`,
      env: { GIT_TERMINAL_PROMPT: "0" },
    });
  assert.equal(await answer("other"), "");
  for (
    const [base, expected] of [
      ["https://me:mine@mirror.test/", ""],
      ["http://me:mine@github.com/", ""],
      ["https://me:a%0Aurl=b@github.com/", ""],
      ["https://me:100%@github.com/", "username=me\npassword=100%\n"],
    ]
  ) {
    box.write("home/.gitconfig", `${original}[url "${base}"]\ninsteadOf = https://github.com/a\n`);
    assert.equal(await answer("cursor-id"), expected, base);
  }
});
