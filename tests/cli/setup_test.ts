import assert from "node:assert/strict";
import { agentTest } from "../support/agent_home.ts";
import { assertFails, caps, claimsOf, ROOT, SECRET } from "../support/harness.ts";
import { ROLE } from "../support/sts.ts";
import { everyKind, SETUP, snapshot, writeTargets } from "../support/targets.ts";

const latin1 = (text) => Buffer.from(text, "latin1");

/** Files as people keep them: comments, CRLF, Latin-1, a BOM, and no last line break. */
const THEIRS = {
  "home/.aws/config": latin1("# caf\xe9\r\n[profile mine]\r\nregion = us-west-2 ; why\r\n"),
  "home/.aws/credentials": `[mine]\naws_access_key_id = a\naws_secret_access_key = ${SECRET}`,
  "home/.gitconfig": "[user]\n\tname = Zoë\n[credential]\n\thelper = store\n",
  "home/.docker/config.json": '\ufeff{\n\t"auths": {},\n\t"credHelpers": { "a.test": "x" }\n}',
  "home/.kube/config": "# mine\ncontexts:\n  - name: mine\ncurrent-context: mine\n",
  "home/.vault": `${SECRET}-for-ansible\n`,
  "home/.bashrc": "alias l=ls\n\n\n",
  "home/.bash_profile": "",
};

function inShell(box, script, options) {
  return box.sh(`. "$HOME/.profile"; ${script}`, options);
}

agentTest(
  "setup needs no socket, says what it changed, repeats, and undoes to the byte",
  async (box) => {
    for (const files of [{}, THEIRS]) {
      for (const [path, content] of Object.entries(files)) box.write(path, content, 0o640);
      writeTargets(box, everyKind());
      const before = snapshot(box);
      const planned = await box.json("setup --dry-run");
      assert.deepEqual(snapshot(box), before);
      assert.deepEqual((await box.json("setup")).changes, planned.changes);

      const after = snapshot(box);
      const changed = Object.keys(after).filter((path) =>
        after[path] !== before[path] && after[path] !== "folder" && !path.endsWith("record.json")
      );
      assert.deepEqual(
        planned.changes.map(({ path }) => path).sort(),
        changed.map((path) => box.path(path)).sort(),
      );
      for (const path of Object.keys(files).filter((path) => !path.includes("docker"))) {
        assert.ok(after[path].startsWith(before[path]), path);
      }
      assert.equal(after["home/.vault"], before["home/.vault"]);
      assert.match(await box.ok("setup"), /^Already set up: 7 targets, dev \(aws\)/);
      assert.match(await box.ok("setup --undo --dry-run"), /Would remove ~\/.local.*targets.json/);
      assert.deepEqual(snapshot(box), after);
      assert.match(
        await box.ok("setup --undo", { cwd: "/" }),
        /^(Updated|Removed) ~\/.aws\/config$/m,
      );
      assert.deepEqual(snapshot(box), before);
      assert.equal(await box.ok("setup --undo"), "There is nothing to undo.\n");
    }
  },
);

agentTest("a removed target leaves what a setup without it would have made", async (box) => {
  const { api, dev } = everyKind();
  writeTargets(box, { api, dev });
  await box.ok("setup");
  const withoutRecord = () => ({ ...snapshot(box), [`${SETUP}/record.json`]: "" });
  const expected = withoutRecord();
  writeTargets(box, { prod: { ...dev, role: `${ROLE}2` }, ...everyKind() });
  await box.ok("setup");
  writeTargets(box, { api, dev });
  await box.ok("setup");
  assert.deepEqual(withoutRecord(), expected);
});

agentTest("what the user adds after setup stays, also inside our sections", async (box) => {
  writeTargets(box, everyKind());
  const gitconfig = box.read("home/.gitconfig");
  await box.ok("setup");
  const config = "home/.aws/config";
  box.write(
    config,
    `${box.read(config).replace("[default]\n", "[default]\noutput = text\n")}[profile b]\n`,
  );
  await box.sh("git config --global credential.helper store");
  box.write("home/.kube/config", "contexts: []\n");
  await box.ok("setup");
  assert.match(
    box.read(config),
    /\[default\]\nregion = .*\ncredential_process = .*\noutput = text\n/,
  );
  assert.match(box.read("home/.gitconfig"), /helper = store\n[^]*\[include\]\n/);
  await box.ok("setup --undo");
  assert.deepEqual([config, "home/.gitconfig", "home/.kube/config"].map((path) => box.read(path)), [
    "[default]\noutput = text\n[profile b]\n",
    `${gitconfig}[credential]\n\thelper = store\n`,
    "contexts: []\n",
  ]);
});

agentTest(
  "login and interactive shells get the variables, once, and keep their own",
  async (box) => {
    box.env.HOME = box.write("o'dd home/.bash_profile", "").replace(/\/[^/]*$/, "");
    writeTargets(box, everyKind());
    assertFails(await box.run("setup --print-env"), 2, /first run: cursor-id setup/);
    assert.match(await box.ok("setup"), /eval "\$\(cursor-id setup --print-env\)"/);
    const printed = await box.json("setup --print-env");
    assert.deepEqual(Object.keys(printed).sort(), [
      "AWS_SDK_LOAD_CONFIG",
      "CLOUDSDK_AUTH_CREDENTIAL_FILE_OVERRIDE",
      "CLOUDSDK_CORE_DISABLE_FILE_LOGGING",
      "CLOUDSDK_CORE_PROJECT",
      "GIT_CONFIG_PARAMETERS",
      "GOOGLE_APPLICATION_CREDENTIALS",
      "GOOGLE_CLOUD_PROJECT",
      "GOOGLE_EXTERNAL_ACCOUNT_ALLOW_EXECUTABLES",
      "KUBECONFIG",
      "PATH",
      "VAULT_ADDR",
      "VAULT_CONFIG_PATH",
    ]);
    const show = `printenv ${Object.keys(printed).join(" ")}`;
    const expected = `${Object.values(printed).join("\n")}\n`;
    assert.equal(await box.sh(`eval "$(cursor-id setup --print-env)"; ${show}`), expected);
    assert.equal(await inShell(box, `set -u; . "$HOME/.bashrc"; ${show}`), expected);
    assert.doesNotMatch(await inShell(box, "cursor-id setup"), /print-env/);
    for (const shell of ["bash -lc", "bash -ic", "sh -lc"]) {
      assert.equal(
        await box.sh(`${shell} 'echo $VAULT_ADDR' 2>/dev/null | tail -1`),
        "http://127.0.0.1:2\n",
      );
    }
    const env = { GOOGLE_APPLICATION_CREDENTIALS: "mine", KUBECONFIG: "/mine" };
    const theirs = 'echo "$GOOGLE_APPLICATION_CREDENTIALS,$GOOGLE_CLOUD_PROJECT,${KUBECONFIG%%:*}"';
    assert.equal(await inShell(box, theirs, { env }), "mine,,/mine\n");
    assert.equal(
      await box.sh(`eval "$(cursor-id setup --print-env)"; ${theirs}`, { env }),
      "mine,,/mine\n",
    );
  },
);

agentTest("a default that the user has stays the default", async (box) => {
  box.write("home/.aws/credentials", "[default]\naws_access_key_id = a\n");
  box.write("home/.config/gcloud/configurations/config_default", "[core]\naccount = me@a.test\n");
  box.write("home/.config/gcloud/application_default_credentials.json", "{}");
  writeTargets(box, everyKind());
  const { notes } = await box.json("setup");
  assert.equal(notes.filter((note) => note.includes(" stays; ")).length, 3);
  assert.doesNotMatch(box.read("home/.aws/config"), /default/);
  assert.doesNotMatch(await box.ok("setup --print-env"), /CREDENTIAL|PROJECT/);
  assert.equal(box.stat("home/.config/gcloud/access_tokens.db"), undefined);
});

agentTest("a clash is refused by name, and nothing changes", async (box) => {
  writeTargets(box, everyKind());
  for (
    const [path, content, pattern] of [
      [".aws/config", "  [profile 'dev']\n", /profile named dev/],
      [".aws/credentials", "[dev]\n", /profile named dev/],
      [".vault", 'token_helper = "/x"', /token_helper/],
      [".kube/config", '{"contexts":[{"name":"cluster"}]}', /context named cluster/],
      [".kube/config", `a: [${SECRET}`, /is not a kubeconfig/],
      [
        ".gitconfig",
        '[credential "https://git.test/acme/"]\nhelper = x',
        /helper for https:..git.test.acme/,
      ],
      [".docker/config.json", '{"credHelpers":{"registry.test":"x"}}', /helper for registry.test/],
      [
        ".docker/config.json",
        `{"auths":{"https://registry.test":{"auth":"${SECRET}"}}}`,
        /login for/,
      ],
      [".docker/config.json", `{${SECRET}`, /config.json is not valid JSON/],
    ]
  ) {
    box.write(`home/${path}`, content);
    const before = snapshot(box);
    assertFails(await box.run("setup"), 2, pattern);
    assert.deepEqual(snapshot(box), before);
    Deno.removeSync(box.path(`home/${path}`));
  }
});

agentTest(
  "a mistake in the file gets its line and the nearest key, and changes nothing",
  async (box) => {
    const before = snapshot(box);
    assertFails(await box.run("setup"), 2, /no .cursor\/identity.jsonc/);
    const exchange = '"type": "exchange", "aud": "a", "url": "https://a.test"';
    for (
      const [target, pattern] of [
        [`"a": { "type": "aws", "rol": "${ROLE}" }`, /"targets.a.rol" .* nearest is "role"/],
        ['"a": { "type": "aws" }', /lacks the key "role"/],
        ['"a": { "type": "oidc" }', /lacks the key "aud"/],
        ['"a": { "type": "k8s" }', /not a known type/],
        ['"a": { "type": "valt" }', /nearest is "vault"/],
        ['"a": { "typ": "aws" }', /"targets.a.typ" .* nearest is "type"/],
        ['"a": { "aud": "a" }', /lacks the key "type"/],
        ['"a": []', /must be an object/],
        ['"a": { "type": "aws", "role": "dev" }', /not a role's ARN; write it like/],
        ['"a": { "type": "oidc", "aud": 1 }', /must be a string/],
        ['"a": { "type": "oidc", "aud": "a", "ca_file": "ca.pem" }', /no file .*\.cursor\/ca.pem/],
        ['"a]\\n[b": { "type": "oidc", "aud": "a" }', /not a usable name/],
        ['"ok": {}', /appears twice/],
        ['"a": { "type": "vault", "address": "http://a.test" }', /must use HTTPS/],
        [`"a": { ${exchange}, "git": "https://a.test" }`, /must be a list/],
        [`"a": { ${exchange}, "git": ["https://a.test/*"] }`, /\* is not allowed/],
        [`"a": { ${exchange}, "docker": ["a.test/acme"] }`, /drop any path/],
        [
          `"a": { ${exchange}, "docker": ["a.test"] }, "b": { ${exchange}, "docker": ["A.test"] }`,
          /listed twice/,
        ],
        [`"a": { ${exchange}, "git": ["https://a.test${"/".repeat(1e5)}a"] }`, /limit of 2048/],
        [
          `"a": { ${exchange}, "docker": ${JSON.stringify([...Array(501).keys()].map(String))} }`,
          /over 500/,
        ],
        ['"a": { "type" "oidc" }', /not valid JSON/],
      ]
    ) {
      const text = `{ "targets": {\n"ok": { "type": "oidc", "aud": "a" },\n${target}\n} }`;
      box.write(".cursor/identity.jsonc", text);
      assertFails(await box.run("setup"), 2, /identity.jsonc line 3: /, pattern);
    }
    box.write(".cursor/identity.jsonc", `// ${"x".repeat(2e6)}`);
    assertFails(await box.run("setup"), 2, /limit of 1 MiB/);
    assert.deepEqual(snapshot(box), before);
  },
);

agentTest(
  "the file is found from a subfolder, and a BOM, CRLF and spaces change nothing",
  async (box) => {
    const example = box.read(`${ROOT}/examples/.cursor/identity.jsonc`);
    box.write("repo/.cursor/identity.jsonc", example);
    box.write("repo/src/deep/file", "");
    box.write("repo/vendor/.git", "");
    await box.ok("setup", { cwd: box.path("repo/src/deep") });
    assertFails(await box.run("setup", { cwd: box.path("repo/vendor") }), 2, /has no/);
    const messy = example.replaceAll("\n", "\r\n").replace("eu-west-1", " EU-West-1 ")
      .replace("vault.example", "Vault.example/").replace('example" }', 'example", },');
    box.write("repo/.cursor/identity.jsonc", `\ufeff${messy}`);
    assert.deepEqual((await box.json("setup --file repo/.cursor/identity.jsonc")).changes, []);
  },
);

agentTest(
  "a dotfile behind a link stays behind it, and setup refuses to run under exec",
  async (box) => {
    await box.emulator();
    writeTargets(box, everyKind());
    Deno.removeSync(box.path("home/.bashrc"));
    Deno.symlinkSync(box.write("dotfiles/bashrc", "# mine\n"), box.path("home/.bashrc"));
    assertFails(await box.run("exec --target dev -- cursor-id setup"), 2, /outside exec/);
    await box.ok("setup");
    assert.ok(box.stat("home/.bashrc").isSymlink);
    assert.match(box.read("dotfiles/bashrc"), /^# mine\n[^]*env.sh/);
  },
);

agentTest("a run that cannot finish can be undone or finished", async (box) => {
  writeTargets(box, everyKind());
  Deno.mkdirSync(box.path("home/.docker"), { mode: 0o500 });
  const before = snapshot(box);
  assertFails(await box.run("setup"), 1, /cannot write .*config.json/);
  await box.ok("setup --undo");
  assert.deepEqual(snapshot(box), before);
});

agentTest(
  "what the first format stored is used and undone, and a later one is refused",
  async (box) => {
    await box.emulator();
    await box.sh("rm -r home; mkdir home");
    const files = JSON.parse(
      box.read(`${ROOT}/tests/fixtures/setup_v1.json`).replaceAll("/HOME", box.home),
    );
    for (const [path, content] of Object.entries(files)) box.write(path, content);
    assert.match(await box.ok("token api"), /^eyJ/);
    await box.ok("setup --undo");
    assert.deepEqual(snapshot(box), {
      "home/.aws": "folder",
      "home/.aws/config": "600 [profile mine]\n",
    });
    box.write(`${SETUP}/targets.json`, { version: 2, targets: [] });
    assertFails(await box.run("token api"), 2, /later release/);
  },
);

agentTest("a tool's file that is too large is refused quickly", async (box) => {
  writeTargets(box, everyKind());
  const cases = [
    [".aws/config", "", 2 ** 32, /config is larger than the limit/],
    [".kube/config", "", 5e6, /config is larger than the limit/],
    [".kube/config", "[", 4e6, /config is nested more than/],
    [".kube/config", "- a\n", 1e6, /config has more than \d+ YAML tokens/],
  ];
  for (const [name, filler, bytes, reason] of cases) {
    const path = box.write(`home/${name}`, filler && filler.repeat(bytes));
    Deno.truncateSync(path, bytes);
    const capped = ["sh", "-c", `${caps({ seconds: 30, megabytes: 1000 })} exec cursor-id setup`];
    assertFails(await box.spawn(capped).done, 2, reason);
    Deno.removeSync(path);
  }
});

agentTest(
  "a script that reads .bashrc gets the variables, though that returns early",
  async (box) => {
    writeTargets(box, everyKind());
    for (
      const guard of [
        "case $- in\n    *i*) ;;\n      *) return;;\nesac",
        '[ -z "$PS1" ] && return',
        "[[ $- != *i* ]] && return",
        "[ -t 0 ] || return",
        "if ! tty -s; then\n  return 0\nfi",
      ]
    ) {
      box.write("home/.bashrc", `# mine\n${guard}\nexport KUBECONFIG=/mine`);
      await box.sh("ln -sf .bashrc ~/.bash_profile");
      const before = snapshot(box);
      await box.ok("setup");
      assert.deepEqual((await box.json("setup")).changes, []);
      assert.equal(await box.sh("bash -c '. ~/.bashrc; echo $VAULT_ADDR'"), "http://127.0.0.1:2\n");
      const start = /-t 0|tty/.test(guard) ? `${box.home}/.kube/config` : "/mine";
      for (const flags of ["-ic", "-ilc"]) {
        const shown = await box.sh(`bash ${flags} 'echo $KUBECONFIG' 2>&-`);
        assert.match(shown, new RegExp(`^${start}:[^:]*:[^:]*kubeconfig$`, "m"));
      }
      await box.ok("setup --undo");
      assert.deepEqual(snapshot(box), before);
    }
  },
);

agentTest("undo gives back a docker config that holds nothing", async (box) => {
  writeTargets(box, { code: everyKind().code });
  for (const text of ["{\n}\n", "\n", "\ufeff", "{}"]) {
    box.write("home/.docker/config.json", text);
    const before = snapshot(box);
    await box.ok("setup");
    await box.ok("setup --undo");
    assert.deepEqual(snapshot(box), before);
  }
});

agentTest("undo respects what was done to the files since", async (box) => {
  writeTargets(box, everyKind());
  box.write("home/.aws/config", "[profile mine]\n");
  Deno.removeSync(box.path("home/.gitconfig"));
  await box.ok("setup");
  box.write("home/.aws/config", box.read("home/.aws/config").replaceAll("\n", "\r\n"));
  box.write(
    "home/.zshenv",
    box.read("home/.zshenv").replace("# <<<", "[[ -d a ]] && . b[12]\n# <<<"),
  );
  await box.sh("cd; mv .gitconfig tracked; ln -s tracked .gitconfig; ln -s .profile .bash_profile");
  assert.doesNotMatch(await box.ok("setup"), /aws.config/);
  await box.ok("setup --undo");
  assert.deepEqual(
    [".aws/config", ".zshenv", ".gitconfig"].map((name) => box.read(`home/${name}`)),
    ["[profile mine]\r\n", "[[ -d a ]] && . b[12]\n", ""],
  );
  assert.ok(box.stat("home/.bash_profile").isSymlink);
});

agentTest(
  "a shell with other XDG folders still has the setup, and not the checkout's file",
  async (box) => {
    await box.emulator();
    const before = snapshot(box);
    writeTargets(box, everyKind());
    await box.ok("setup");
    writeTargets(box, { api: { type: "oidc", aud: "changed" } });
    box.env.XDG_STATE_HOME = box.path("state");
    assert.equal(claimsOf(await box.ok("token api")).aud, "https://api.test");
    await box.ok("setup --undo");
    assert.deepEqual(snapshot(box), before);
  },
);
