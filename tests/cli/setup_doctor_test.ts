import assert from "node:assert/strict";
import { agentTest } from "../support/agent_home.ts";
import { SECRET } from "../support/harness.ts";
import { fakeSts, stsError } from "../support/sts.ts";
import { everyKind, fakeClouds, SETUP, writeTargets } from "../support/targets.ts";

async function start(box) {
  await box.emulator({ burst: 99 });
  const clouds = fakeClouds(box);
  const stsReplies = [];
  const forms = fakeSts(box, stsReplies);
  writeTargets(box, everyKind(clouds.url));
  return { ...clouds, forms, stsReplies };
}

async function setUp(box) {
  await box.ok("setup");
  Object.assign(box.env, await box.json("setup --print-env"));
}

async function findings(box, options) {
  const { stdout } = await box.run("doctor --json", options);
  return JSON.parse(stdout).findings;
}

const summary = (found) => found.map(({ id, path }) => `${id} ${path.split("/").pop()}`);

agentTest("doctor makes a fresh exchange for each target, all at once", async (box) => {
  const { calls, forms, replies } = await start(box);
  await setUp(box);
  await box.ok("token code", { printsSecrets: true });
  calls.length = 0;
  // No server answers until all five have been asked.
  const { promise, resolve } = Promise.withResolvers();
  const held = () => {
    if (calls.length === 5) resolve();
    return promise.then(() =>
      Response.json({ access_token: calls[0].presented, auth: { client_token: "a" } })
    );
  };
  replies.push(...Array(5).fill(held));
  assert.match(await box.ok("doctor --strict --timeout 1m"), /\[✓\] Target dev \(aws\)/);
  assert.deepEqual([calls.length, forms.length], [6, 1]);
});

agentTest("a refusal has the cloud's reason, the subject and the next step", async (box) => {
  const { replies, stsReplies, url } = await start(box);
  const { dev, secrets, cluster } = everyKind(url);
  writeTargets(box, { dev, secrets, cluster, down: everyKind().code });
  await setUp(box);
  stsReplies.push(() => stsError("AccessDenied", 403));
  replies.push(
    ...Array(2).fill(() => Response.json({ errors: ["claim mismatch"] }, { status: 401 })),
  );
  const { status, stdout } = await box.run("doctor --json --timeout 3s");
  const found = JSON.parse(stdout).findings;
  assert.deepEqual([status, ...found.map(({ id, path }) => `${id} ${path}`)], [
    1,
    ...["dev", "secrets", "cluster", "down"].map((name) => `target-failed ${name}`),
  ]);
  const expected = [
    [/AccessDenied/, /"sub_claim": "team_id"/],
    [/claim mismatch/, /trust vault/],
    [/claim mismatch/, /trust kubernetes/],
    [/cannot reach/, /is running/],
  ];
  for (const [i, [reason, next]] of expected.entries()) {
    assert.match(found[i].message, reason);
    assert.match(found[i].message, /user:42/);
    assert.match(found[i].fix, next);
  }
});

agentTest("missing and stale wiring is reported, and each fix works", async (box) => {
  const { url } = await start(box);
  async function expect(...expected) {
    const found = await findings(box);
    assert.deepEqual(summary(found), expected);
    await box.sh(found[0].fix);
  }
  await expect("wiring-missing identity.jsonc");
  await expect("wiring-missing $AWS_SDK_LOAD_CONFIG");
  await setUp(box);
  Deno.removeSync(box.path(`${SETUP}/kubeconfig`));
  box.write(
    "home/.aws/config",
    box.read("home/.aws/config").replace(/process = \S+/, "process = /gone"),
  );
  await expect("wiring-stale config", "wiring-missing kubeconfig");
  writeTargets(box, { ...everyKind(url), api: { type: "oidc", aud: "other" } });
  await expect("wiring-stale identity.jsonc");
  assert.deepEqual(await findings(box, { cwd: "/" }), []);
  box.write(".cursor/identity.jsonc", "{");
  assert.deepEqual(summary(await findings(box)), ["targets-invalid identity.jsonc"]);
});

agentTest("variables that would win are reported by name only", async (box) => {
  await start(box);
  const rivals = ["AWS_PROFILE", "VAULT_TOKEN", "GH_TOKEN", "GOOGLE_APPLICATION_CREDENTIALS"];
  await setUp(box);
  const env = Object.fromEntries(rivals.map((name) => [name, SECRET]));
  const [found, ...others] = await findings(box, { env });
  assert.deepEqual([found.id, found.fix, others], [
    "env-override",
    `unset ${rivals.join(" ")}`,
    [],
  ]);
  assert.deepEqual(
    await findings(box, { env: { AWS_PROFILE: "dev", AWS_SDK_LOAD_CONFIG: "true" } }),
    [],
  );
});

agentTest("doctor waits its turn under Cursor's rate limit, however often it runs", async (box) => {
  const { requests } = await box.emulator({ burst: 5 });
  const target = (aud) => [aud, { type: "oidc", aud }];
  writeTargets(box, Object.fromEntries(["a", "b", "c", "d", "e"].map(target)));
  await setUp(box);
  for (let run = 0; run < 2; run++) await box.ok("doctor --strict --timeout 1m");
  assert.ok(requests.some((line) => line.endsWith("429")));
  const only = await box.ok("doctor --only targets");
  assert.deepEqual([/Target e/.test(only), /Identity/.test(only)], [true, false]);
});

agentTest("doctor names each git setting that wins, and never shows its value", async (box) => {
  const { url } = await start(box);
  writeTargets(box, { code: { ...everyKind(url).code, git: ["https://github.com/acme"] } });
  await setUp(box);
  await box.sh("git init -q repo");
  const cwd = box.path("repo");
  const header = `Authorization: basic ${SECRET}`;
  for (
    const [settings, pattern] of [
      [[["http.extraHeader", "X-Trace: 1"], ["http.https://other.test.extraHeader", header]]],
      [[["http.extraHeader", header], ["http.https://github.com/acme.extraHeader", ""]]],
      [[["credential.helper", "store"]]],
      [[["http.https://github.com/.extraHeader", header]], /extraheader/],
      [[["http.https://github.com/acme/lib.git.extraHeader", header]], /acme.lib, an extraheader/],
      [
        [[`url.https://a:${SECRET}@github.com/acme/lib.insteadOf`, "https://github.com/acme/lib"]],
        /an insteadOf/,
      ],
      [[["url.ssh://mirror.test/.pushInsteadOf", "git@github.com:"]], /pushInsteadOf/],
    ]
  ) {
    const original = box.read("repo/.git/config");
    for (const [key, value] of settings) await box.sh(`git config '${key}' '${value}'`, { cwd });
    const found = await findings(box, { cwd });
    assert.deepEqual(summary(found), pattern ? ["git-override config"] : [], String(settings));
    if (pattern) assert.match(found[0].message, pattern);
    box.write("repo/.git/config", original);
  }
  await box.sh("git config credential.helper store", { cwd });
  const found = await findings(box, { cwd, env: { GIT_CONFIG_PARAMETERS: "" } });
  assert.match(found.at(-1).message, /later credential helper/);
});
