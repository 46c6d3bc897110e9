// Plain commands under "for", as they are typed in a shell after setup.
import assert from "node:assert/strict";
import { agentTest } from "../support/agent_home.ts";
import { assertFails, BINARY, linuxTest, SECRET, test, until } from "../support/harness.ts";
import { fakeStores, withVariables, writeEnv } from "../support/secret_stores.ts";
import { SETUP, snapshot } from "../support/targets.ts";

const SHOW = 'echo "${0##*/} ${V_A-none} ${V_B-none}"';

function install(box, name, script, folder = "bin") {
  return box.write(`${folder}/${name}`, `#!/bin/sh\n${script}\n`, 0o755);
}

/** `one` is listed for V_A and `two` for V_B. Each shows what it has, and then runs its arguments. */
async function twoCommands(box) {
  const lists = { V_A: { for: ["one"] }, V_B: { for: ["two"] } };
  const stores = await withVariables(box, { V_A: "a", V_B: "b", V_C: SECRET }, lists);
  for (const name of ["one", "two"]) install(box, name, `${SHOW}; exec "$@"`);
  await box.ok("setup");
  return stores;
}

const typed = (box, script, options) =>
  box.spawn(["sh", "-c", `. ~/.profile; ${script}`], options).done;

async function lines(box, script, options) {
  const result = await typed(box, script, options);
  assertFails(result, 0, /^$/);
  return result.stdout.trim().split("\n");
}

agentTest("each command has just its own variables, and the shell has none", async (box) => {
  const before = snapshot(box);
  const { reads } = await twoCommands(box);
  assert.deepEqual(reads, []);
  assert.deepEqual(await lines(box, `one; two; ${SHOW}; one printenv V_C || echo $?`), [
    "one a none",
    "two none b",
    "sh none none",
    "one a none",
    "1",
  ]);
  assert.ok(!reads.some(({ name }) => name === "V_C"));
  assert.match(await box.ok("setup"), /Already set up/);
  await box.ok("setup --undo");
  assert.deepEqual(snapshot(box), before);
});

test("a nested command gets its own variables, and what was chosen for it stays", async (box) => {
  await twoCommands(box);
  assert.deepEqual(await lines(box, "one two one"), ["one a none", "two none b", "one a none"]);
  assert.deepEqual(await lines(box, "one env V_A=test one one two"), [
    "one a none",
    "one test none",
    "one test none",
    "two test b",
  ]);
  assert.deepEqual(await lines(box, "cursor-id exec --env V_B -- one two"), [
    "one a b",
    "two none b",
  ]);
});

test("a value of the caller's is replaced with a warning, unless it is from Cursor's store", async (box) => {
  await twoCommands(box);
  const result = await typed(box, `V_A=${SECRET} one`);
  assertFails(result, 0, /warning: your own V_A was replaced; to keep it, run \S+\/bin\/one\n/);
  assert.equal(result.stdout, "one a none\n");
  const env = { V_A: "old", CLOUD_AGENT_INJECTED_SECRET_NAMES: "OTHER,V_A" };
  assert.deepEqual(await lines(box, "one", { env }), ["one a none"]);
});

test("arguments, input, signals and the status pass through, and output is masked", async (box) => {
  await withVariables(box, { KEY: `${SECRET}-long` }, { KEY: { for: ["tool"] } });
  install(box, "tool", 'exec "$@"');
  await box.ok("setup");
  const odd = `tool printf '[%s]' '' 'a  b' --help -- '$x' "'"; echo`;
  assert.deepEqual(await lines(box, `${odd}; echo in | tool cat; tool sh -c 'exit 7'; echo $?`), [
    "[][a  b][--help][--][$x][']",
    "in",
    "7",
  ]);
  assert.deepEqual(
    await lines(box, "tool printenv KEY; cursor-id exec --no-mask -- tool printenv KEY"),
    ["[REDACTED KEY]", `${SECRET}-long`],
  );
  box.write("wait", "trap 'echo bye; exit 9' TERM; echo up; while :; do sleep 0.1; done");
  const running = box.spawn(["sh", "-c", ". ~/.profile; exec tool sh wait"]);
  await until(() => running.stdout);
  running.kill("SIGTERM");
  assert.deepEqual(await running.done, { status: 9, stdout: "up\nbye\n", stderr: "" });
});

linuxTest("variables with odd names pass through", async (box) => {
  await withVariables(box, { KEY: "k" }, { KEY: { for: ["printenv"] } });
  await box.ok("setup");
  const name = "npm_config_@acme:registry";
  assert.deepEqual(await lines(box, `env ${name}=1 printenv ${name} 2>&1`), ["1"]);
});

// A compiled program's runtime stops at such an argument before any of our code runs.
const packageTest = BINARY ? Deno.test.ignore : linuxTest;

packageTest("the npm package passes on arguments that are not UTF-8", async (box) => {
  await withVariables(box, { KEY: "k" }, { KEY: { for: ["printf"] } });
  await box.ok("setup");
  const words = `'%s|' "$(printf "caf\\351 '\\$x")" é`;
  const [direct, wrapped] = await lines(
    box,
    `printf ${words} | od -An -tx1 -w99; env printf ${words} | od -An -tx1 -w99`,
  );
  assert.equal(wrapped.trim(), direct.trim());
});

test("the wrappers work from a home and a program whose paths have spaces", async (box) => {
  box.env.HOME = box.path("my 'home'");
  await box.sh(`mkdir "$HOME" 'my bin'; ln -s "$PWD/bin/cursor-id" 'my bin/cursor-id'`);
  box.program = box.path("my bin/cursor-id");
  await twoCommands(box);
  assert.deepEqual(await lines(box, 'one; ln -s "$(command -v two)" link; ./link'), [
    "one a none",
    "two none b",
  ]);
});

test("a stand-in that looks for the program on the PATH does not go round for ever", async (box) => {
  await twoCommands(box);
  install(
    box,
    "one",
    'IFS=:; for dir in $PATH; do [ "$dir/one" != "$0" ] && [ -x "$dir/one" ] && exec "$dir/one"; done',
    "shims",
  );
  const env = { PATH: `${box.path("shims")}:${box.env.PATH}` };
  assert.deepEqual(await lines(box, "one", { env }), ["one a none"]);

  // This one adds an argument each time. It gives up, so that a failure here is not endless.
  const script = box.read("shims/one").replace("IFS=:", "[ $# -lt 12 ] || exit 9; IFS=:");
  box.write("shims/one", script.replace('exec "$dir/one"', 'exec "$dir/one" env "$@"'), 0o755);
  assert.deepEqual(await lines(box, "one true", { env }), ["one a none"]);
});

test("a wrapper says why its program did not start, and how to do without it", async (box) => {
  const { targets } = await fakeStores(box);
  writeEnv(box, { KEY: { target: "dev", secret: "absent", for: ["one", "uninstalled"] } }, targets);
  install(box, "one", "touch started");
  await box.ok("setup");
  assertFails(await typed(box, "one"), 2, /error: KEY: /, /variables, run \S+\/bin\/one\n/);
  assertFails(await typed(box, "uninstalled"), 127, /uninstalled: command not found/);
  assert.equal(box.stat("started"), undefined);
});

test("a target's commands get it as under exec, unless exec has chosen another", async (box) => {
  const { targets: { entra } } = await fakeStores(box);
  writeEnv(box, {}, { entra: { ...entra, for: ["tofu"] }, prod: { ...entra, client: "prod" } });
  install(box, "tofu", 'echo "$ARM_CLIENT_ID $ARM_USE_OIDC"');
  assert.doesNotMatch(await box.ok("setup"), /need a wrapper/);
  assert.deepEqual(await lines(box, "tofu; cursor-id exec --target prod -- tofu"), [
    "app true",
    "prod true",
  ]);
});

test("a later checkout changes nothing until setup, which drops what is no longer listed", async (box) => {
  const { targets } = await twoCommands(box);
  writeEnv(box, { V_A: { target: "dev", secret: "V_B", for: ["one"] } }, targets);
  assert.deepEqual(await lines(box, "one"), ["one a none"]);
  await box.ok("setup");
  assert.deepEqual(await lines(box, "one; two"), ["one b none", "two none none"]);
  assert.deepEqual(box.list(`${SETUP}/commands`), ["one"]);
});

test("a login shell has the wrappers ahead of what its own files put first", async (box) => {
  box.write("home/.bashrc", "");
  box.write("home/.profile", `. ~/.bashrc\nPATH=${box.path("bin")}:$PATH\n`);
  await twoCommands(box);
  assert.deepEqual(await lines(box, "one"), ["one a none"]);
  assert.equal(await box.sh('eval "$(cursor-id setup --print-env)"; one'), "one a none\n");
});

test("doctor tries each variable, finds a hidden command and lists Cursor's store", async (box) => {
  const { reads, targets } = await twoCommands(box);
  async function findings(before = ":", env = {}) {
    const { stdout } = await typed(box, `${before}; cursor-id doctor --json`, { env });
    assert.ok(!stdout.includes(SECRET));
    return Object.fromEntries(JSON.parse(stdout).findings.map((it) => [it.id, it]));
  }
  assert.deepEqual([await findings(), reads.length], [{}, 3]);

  const hide = `PATH=${box.path("bin")}:$PATH`;
  const env = { CLOUD_AGENT_INJECTED_SECRET_NAMES: "V_C,SLACK", SLACK: SECRET };
  const found = await findings(hide, env);
  assert.deepEqual(Object.keys(found).sort(), ["command-hidden", "secrets-stored"]);
  assert.match(found["secrets-stored"].message, /2 secrets: V_C, SLACK$/);
  assert.match(found["secrets-stored"].fix, /^delete V_C in/);
  assert.deepEqual(await lines(box, `${hide}; ${found["command-hidden"].fix}; one`), [
    "one a none",
  ]);

  writeEnv(box, { KEY: { target: "dev", secret: "absent", for: ["uninstalled"] } }, targets);
  await box.ok("setup");
  const { "variable-failed": failed, ...others } = await findings();
  assert.deepEqual([failed.path, failed.level, Object.keys(others)], ["$KEY", "error", [
    "command-absent",
  ]]);
  assert.match(failed.message, /^Secrets Manager answered ResourceNotFoundException/);
});
