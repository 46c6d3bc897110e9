import assert from "node:assert/strict";
import { agentTest } from "../support/agent_home.ts";
import { assertFails, claimsOf, test } from "../support/harness.ts";
import { everyKind, snapshot, writeTargets } from "../support/targets.ts";

agentTest("--file may be repeated, and no file replaces what another says", async (box) => {
  await box.emulator();
  const { api, code } = everyKind();
  const files = [writeTargets(box, { code }, "company"), writeTargets(box, { api }, "repo")];
  const flags = files.flatMap((file) => ["--file", file]);
  assert.equal(claimsOf(await box.ok(["token", "api", ...flags])).aud, api.aud);
  const report = await box.json(["setup", ...flags, "--file", files[0]]);
  assert.deepEqual([report.files, report.targets.map(({ name }) => name)], [files, [
    "code",
    "api",
  ]]);

  writeTargets(box, { api: { ...api, aud: "changed" } }, "repo");
  const { findings } = JSON.parse((await box.run("doctor --json --timeout 2s")).stdout);
  await box.sh(findings.find(({ message }) => /has changed/.test(message)).fix);
  assert.equal(claimsOf(await box.ok("token api")).aud, "changed");

  const before = snapshot(box);
  writeTargets(box, { code: api }, "repo");
  assertFails(
    await box.run(["setup", ...flags]),
    2,
    /repo.* line 3: "targets.code" is in an earlier/,
  );
  writeTargets(box, { other: code }, "repo");
  assertFails(await box.run(["setup", ...flags]), 2, /repo.*listed twice/);
  assert.deepEqual(snapshot(box), before);
});

if (Deno.uid() === 0) {
  test("another user's targets file above the current folder is not trusted", async (box) => {
    await box.emulator();
    const file = writeTargets(box, { api: everyKind().api });
    Deno.mkdirSync(box.path("below"));
    await box.dropRoot();
    const below = { cwd: box.path("below") };
    await box.ok("setup --dry-run", below);
    Deno.chmodSync(file, 0o644);
    Deno.chownSync(file, 4242, 4242);
    for (const command of ["setup", "token api", "exec --target api -- true"]) {
      assertFails(await box.run(command, below), 2, /has no .cursor\/identity.jsonc/);
    }
    assert.deepEqual(box.list("home"), []);
  });
} else Deno.test.ignore("another user's targets file: only root can make one", () => {});
