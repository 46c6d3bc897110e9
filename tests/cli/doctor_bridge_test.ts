import assert from "node:assert/strict";
import { homeTest, registration, signIn } from "../support/cursor_home.ts";
import { assertFails, SECRET } from "../support/harness.ts";

async function doctor(box, flags = "") {
  const { status, stdout } = await box.run(`doctor --only bridge --json ${flags}`.trim());
  const report = JSON.parse(stdout);
  // The sandbox turns the watcher off; tests/cli/bridge_watch_test.ts covers its findings.
  const findings = report.findings.filter(({ id }) => id !== "watcher-off");
  return { status, ...report, findings, ids: findings.map(({ id }) => id) };
}

const GOOD = { linear: "https://good.test/mcp" };

// The id; its level; how it is repaired; the fault, planted in a home where `tree` shares `main`.
const FAULTS = [
  ["master-missing", "error", "--fix", (home) => Deno.removeSync(home.masterPath)],
  ["master-invalid", "error", "--fix", (home) => home.save("tree", `{"linear":"${SECRET}`)],
  [
    "master-invalid",
    "error",
    "--fix",
    (home) => home.save("tree", `\uFEFF${JSON.stringify(home.master)}`),
  ],
  [
    "master-not-regular",
    "error",
    "its fix",
    (home) => home.box.sh(`rm ${home.masterPath}; mkfifo ${home.masterPath}`),
  ],
  ["master-mode", "error", "--fix", (home) => Deno.chmodSync(home.masterPath, 0o644)],
  ["master-mode", "error", "--fix", (home) => Deno.chmodSync(home.ledgerPath, 0o644)],
  ["master-stale", "warning", "--fix", (home) => home.change("main", { notion: signIn("n") })],
  ["endpoint-mismatch", "error", "--fix", (home) => {
    home.declare(undefined, { linear: "https://evil.test/mcp" });
  }],
  [
    "projects-symlink",
    "error",
    "its fix",
    (home) => home.box.sh(`cd ${home.dir}; mv projects ../p; ln -s ../p projects`),
  ],
  ["config-invalid", "error", "by hand", (home) => home.config(`{"never_share": "${SECRET}"}`)],
  [
    "ledger-invalid",
    "error",
    "its fix",
    (home) => (home.trust("tree"), home.box.write(home.ledgerPath, SECRET)),
  ],
  [
    "link-dangling",
    "warning",
    "its fix",
    (home) => (home.symlink("x", "/nowhere"), home.trust("x")),
  ],
  ["link-foreign", "warning", "its fix", (home) => {
    const name = 'it\'s "odd" $(touch injected)\n\x1b[2J好';
    home.symlink(name, home.authPath("main"));
    home.trust(name);
  }],
  ["link-replaced", "warning", "--fix", (home) => {
    home.saving = "by rename";
    home.change("tree", {});
  }],
  ["link-stale", "warning", "--fix", (home) => Deno.removeSync(home.authPath("tree"))],
  ["link-unchecked", "info", "by hand", (home) => home.symlink("nowhere", home.masterPath)],
  ["server-declared-twice", "warning", "by hand", (home) => home.declare("main", GOOD)],
  ["exclusion-unmatched", "warning", "by hand", (home) => home.config({ never_share: ["liner"] })],
  ["exclusion-unmatched", "warning", "by hand", (home) => home.config({ exclude_roots: ["~/x"] })],
  ["exclusion-unmatched", "warning", "its fix", (home) => home.sync("--exclude-root", "wrok")],
  [
    "link-orphaned",
    "warning",
    "--fix",
    (home) => Deno.removeSync(home.workspace("tree"), { recursive: true }),
  ],
  [
    "link-misnamed",
    "warning",
    "--fix",
    (home) =>
      home.box.sh(
        `cd ${home.dir}/projects; mkdir a--b; ln -s ${home.masterPath} a--b/mcp-auth.json`,
      ),
  ],
  ["source-invalid", "warning", "its fix", (home) => home.save("x", `[${SECRET}`)],
  [
    "source-invalid",
    "warning",
    "its fix",
    (home) => home.box.sh(`mkdir ${home.projectDir("x")}; mkfifo ${home.authPath("x")}`),
  ],
  ["source-mode", "warning", "--fix", (home) => Deno.chmodSync(home.authPath("main"), 0o644)],
  ["source-spent", "warning", "--fix", (home) => home.change("tree", { linear: signIn("a", 1) })],
  [
    "source-unsigned",
    "warning",
    "its fix",
    (home) => (home.save("x", { linear: registration("r") }), home.trust("x")),
  ],
  ["slug-collision", "warning", "by hand", (home) => home.link("tree_")],
  ["server-unapproved", "warning", "by hand", (home) => {
    home.declare(undefined, {});
    home.declare("tree", GOOD);
  }],
  [
    "temp-leftover",
    "warning",
    "--fix",
    (home) => home.box.write(`${home.projectDir("main")}/.x.cursor-id-tmp`, SECRET),
  ],
  [
    "source-conflict",
    "info",
    "by hand",
    async (home) => (home.save("x", { linear: signIn("b") }), await home.sync()),
  ],
];

for (const [index, [id, level, remedy, plant]] of FAULTS.entries()) {
  homeTest(`${id} (${index}) is found, and repaired: ${remedy}`, async (home, box) => {
    home.trust("main");
    home.declare(undefined, GOOD);
    await home.share();
    await plant(home);
    const before = home.snapshot();
    const { status, findings } = await doctor(box);
    assert.deepEqual(findings.map((found) => [found.id, found.level]), [[id, level]]);
    assert.deepEqual(Object.keys(findings[0]), ["id", "level", "path", "message", "fix"]);
    assert.equal(status, level === "error" ? 1 : 0);
    assert.equal((await doctor(box, "--strict")).status, level === "info" ? 0 : 1);
    const { repairs } = await doctor(box, "--fix --dry-run");
    assert.equal(repairs.length > 0, remedy === "--fix");
    const { stdout } = await box.run("doctor --only bridge");
    assert.ok(
      stdout.includes(`${level} ${id}\n`) && stdout.includes(`fix: ${findings[0].fix}\n`),
      stdout,
    );
    assert.ok(!stdout.includes("\x1b"));
    assert.deepEqual(home.snapshot(), before);

    const fixed = await doctor(box, "--fix");
    if (remedy !== "--fix") assert.deepEqual([fixed.ids, home.snapshot()], [[id], before]);
    if (remedy === "by hand") return;
    if (remedy === "its fix") await box.sh('bash -ec "$FIX"', { env: { FIX: findings[0].fix } });
    assert.deepEqual((await doctor(box)).ids, []);
    const live = signIn("a", id === "source-spent" ? 1 : 0);
    assert.deepEqual([home.master.linear, home.auth("main").linear, box.stat("injected")], [
      live,
      live,
      undefined,
    ]);
  });
}

homeTest("a healthy home is clean, whether or not it uses the bridge", async (home, box) => {
  home.save("main", { linear: signIn("a") });
  Deno.mkdirSync(`${home.dir}/projects/very-long-na-1a2b3c4`);
  const before = home.snapshot();
  assert.deepEqual([(await doctor(box, "--strict")).ids, home.snapshot()], [[], before]);
  await home.link("tree");
  home.config({ never_share: [" LINEAR"], exclude_roots: [box.path("work/main")] });
  await home.sync();
  assert.match(
    await box.ok("doctor --only bridge --strict"),
    /^\[✓] Bridge\n\[✓] Master and ledger\n\[✓] Links\n[^✗!]*\n\n0 errors, 0 warnings.\n$/,
  );
  Deno.removeSync(home.dir, { recursive: true });
  assert.match(await box.ok("doctor --only bridge --fix"), /Bridge: skipped, no Cursor home/);
  assert.deepEqual(box.list("home"), [".config"]);
});

homeTest("many findings of one kind fold into one", async (home, box) => {
  for (let i = 0; i < 30; i++) box.write(home.authPath(`p${i}`), { linear: signIn("a") }, 0o644);
  const count = async (flags) =>
    (await box.ok(`doctor --only bridge${flags}`)).split("source-mode").length - 1;
  assert.deepEqual([await count(""), await count(" --verbose"), (await doctor(box)).ids.length], [
    1,
    30,
    30,
  ]);
  assert.match(
    await box.ok("doctor --only bridge"),
    /and 29 more[^]*fix: cursor-id doctor --fix\n[^]*30 warnings/,
  );
});

homeTest("--fix does not sync while it cannot know what must not be shared", async (home, box) => {
  home.save("private/app", { bank: signIn("b") });
  await home.link("tree", "--allow-empty", "--exclude-root", "work/private");
  box.write(home.ledgerPath, "");
  assert.deepEqual((await doctor(box, "--fix")).repairs, []);
  assert.deepEqual(home.master, {});
});

homeTest("as a user who is not root, unreadable things are findings", async (home, box) => {
  await home.share();
  home.change("tree", { linear: signIn("a", 1) });
  home.save("locked", {});
  await box.dropRoot();
  for (const path of [home.masterPath, home.projectDir("locked")]) Deno.chmodSync(path, 0);
  const { findings, ids } = await doctor(box);
  assert.deepEqual(ids, ["master-mode", "master-invalid", "source-invalid"]);
  await box.sh(findings[2].fix);
  assert.deepEqual((await doctor(box, "--fix")).ids, []);
  assert.deepEqual(home.auth("main"), { linear: signIn("a", 1) });

  Deno.chmodSync(`${home.dir}/projects`, 0);
  assert.deepEqual((await doctor(box)).ids, ["check-failed"]);
  assertFails(await box.run("doctor --dry-run"), 2, /goes with --fix/);
});

homeTest("a token that rotates is reported once several projects use it", async (home, box) => {
  home.declare(undefined, { ...GOOD, steady: "https://steady.test/mcp" });
  await home.share({ linear: signIn("a"), steady: signIn("s") });
  const steady = signIn("s");
  steady.tokens.access_token += "-2";
  home.change("tree", { linear: signIn("a", 1), steady });
  await home.sync();
  assert.deepEqual((await doctor(box)).ids, []);
  await home.link("next");
  assert.deepEqual((await doctor(box)).findings.map(({ id, fix }) => [id, fix]), [
    ["token-rotates", "cursor-id mcp login linear && cursor-id mcp route linear"],
  ]);
  box.write("home/.cursor/mcp.json", { mcpServers: { linear: { command: "cursor-id" } } });
  assert.deepEqual((await doctor(box)).ids, []);
});

homeTest("source-conflict names a folder, not its slug", async (home, box) => {
  home.save("other", { linear: signIn("b") });
  home.trust("main");
  await home.share();
  const { findings } = JSON.parse((await box.run("doctor --only bridge --json")).stdout);
  const { message } = findings.find(({ id }) => id === "source-conflict");
  assert.ok(message.includes(`made in ${home.workspace("main")}.`), message);
});
