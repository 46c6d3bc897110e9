import assert from "node:assert/strict";
import { claimsOf, ROOT } from "../support/harness.ts";
import { interopTest } from "../support/programs.ts";

// Installing needs the package registry, so these steps alone keep the developer's environment.
async function withRegistry(box, script) {
  const { success, stderr } = await new Deno.Command("sh", { args: ["-ec", script], cwd: box.dir })
    .output();
  assert.ok(success, Buffer.from(stderr).toString());
}

/** The files as they are now, in a repository of their own. */
function snapshot(box) {
  return box.sh(
    `mkdir repo; (cd '${ROOT}'; git -c safe.directory='*' ls-files -zco --exclude-standard | tar -c --null -T -) | tar -x -C repo
    cd repo; git init -q; git add .; git -c user.name=t -c user.email=t@example.com commit -qm snapshot`,
  );
}

async function assertWorks(box, program) {
  // A project's own Deno settings must not reach into the tool.
  const cwd = box.write("project/deno.json", "{ broken").replace("/deno.json", "");
  const token = await box.sh(`${program} emulate -- ${program} issue --aud installed`, { cwd });
  assert.equal(claimsOf(token).aud, "installed");
  assert.deepEqual(box.list(cwd), ["deno.json"]);
}

interopTest("a tarball installs globally, and works through a further link too", async (box) => {
  await snapshot(box);
  await withRegistry(
    box,
    "(cd repo; npm pack --pack-destination ..); rm -r repo; npm install -g --prefix prefix ./cursor-id-*.tgz",
  );
  await assertWorks(box, box.path("prefix/bin/cursor-id"));
  Deno.symlinkSync("../prefix/bin/cursor-id", box.path("tmp/alias"));
  await assertWorks(box, box.path("tmp/alias"));
});

interopTest("a git URL installs globally", async (box) => {
  await snapshot(box);
  await withRegistry(
    box,
    `npm install -g --prefix prefix --install-links git+file://${box.path("repo")}; rm -rf repo`,
  );
  await assertWorks(box, box.path("prefix/bin/cursor-id"));
});

interopTest("the compiled binary works alone", async (box) => {
  await withRegistry(box, `cd '${ROOT}'; '${Deno.execPath()}' task compile:offline`);
  Deno.copyFileSync(`${ROOT}/dist/cursor-id`, box.path("tmp/cursor-id"));
  await assertWorks(box, box.path("tmp/cursor-id"));
});

interopTest("the release workflow passes actionlint", async (box) => {
  await box.sh(`actionlint '${ROOT}/.github/workflows/release.yml'`);
});
