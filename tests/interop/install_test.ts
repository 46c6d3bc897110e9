import assert from "node:assert/strict";
import { assertFails, claimsOf, ROOT } from "../support/harness.ts";
import { CLIENTS, documented, interopTest } from "../support/programs.ts";

// Installing needs the package registry, so these steps alone keep the developer's environment.
async function withNpm(box, version, script) {
  for (const name of ["npm", "npx"]) {
    const cli = `${CLIENTS}/node_modules/npm${version}/bin/${name}-cli.js`;
    box.write(`npm-bin/${name}`, `#!/bin/sh\nexec node '${cli}' "$@"\n`, 0o755);
  }
  const env = {
    PATH: `${box.path("npm-bin")}:${ROOT}/.tools/node-22/bin:${Deno.env.get("PATH")}`,
    npm_config_prefix: box.path("prefix"),
  };
  const options = { args: ["-ec", script], cwd: box.dir, env };
  const { success, stderr } = await new Deno.Command("sh", options).output();
  assert.ok(success, Buffer.from(stderr).toString());
  return Buffer.from(stderr).toString();
}

/** `npm install`, with npm's check of the platform told that this is Windows. */
function onWindows(box) {
  const hook = box.write(
    "windows.cjs",
    `const Module = require("node:module"), load = Module._load;
    Module._load = (name, ...rest) => {
      const loaded = load(name, ...rest);
      if (name !== "npm-install-checks") return loaded;
      return { ...loaded, checkPlatform: (it, force) => loaded.checkPlatform(it, force, { os: "win32" }) };
    };`,
  );
  return `NODE_OPTIONS='-r ${hook}' npm install --prefix windows --ignore-scripts`;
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

const gitLine = (box) =>
  documented("docs/install.md", "git+URL").trim().replace("URL", `file://${box.path("repo")}`);

for (const version of [11, 12]) {
  interopTest(`npm ${version} installs a release's tarball with no scripts`, async (box) => {
    await snapshot(box);
    await withNpm(box, version, "(cd repo; npm pack --pack-destination ..); rm -r repo");
    const url = box.serve((request) =>
      new Response(Deno.readFileSync(box.dir + new URL(request.url).pathname))
    );
    const line = documented("docs/install.md", "-g --allow-remote").trim().replace("RELEASE", url);
    await withNpm(box, version, `${line} --ignore-scripts --noproxy 127.0.0.1`);
    await assertWorks(box, box.path("prefix/bin/cursor-id"));
    assert.match(box.read("prefix/lib/node_modules/cursor-id/dist/LICENSES.txt"), /^## jose@/m);
    const inDeletedFolder =
      `mkdir gone; cd gone; rmdir ../gone; ${box.dir}/prefix/bin/cursor-id verify`;
    assertFails(await box.spawn(["sh", "-c", inDeletedFolder]).done, 69, /has been deleted/);

    await withNpm(box, version, `sh '${ROOT}/tools/pack_library.sh' ./cursor-id-*.tgz`);
    const refusal = await withNpm(box, version, `! ${onWindows(box)} ./cursor-id-[0-9]*.tgz`);
    assert.match(refusal, /Unsupported platform[^]*WSL/);
    await withNpm(box, version, `${onWindows(box)} ./cursor-id-library-*.tgz`);
    Deno.symlinkSync("../prefix/bin/cursor-id", box.path("tmp/alias"));
    await assertWorks(box, box.path("tmp/alias"));
  });

  interopTest(`npm ${version} installs from git`, async (box) => {
    await snapshot(box);
    await withNpm(box, version, `${gitLine(box)}; rm -rf repo`);
    await assertWorks(box, box.path("prefix/bin/cursor-id"));
  });

  interopTest(
    `npm ${version} with --ignore-scripts leaves a launcher that says so`,
    async (box) => {
      await snapshot(box);
      await withNpm(box, version, `${gitLine(box)} --ignore-scripts`);
      const result = await box.spawn([box.path("prefix/bin/cursor-id"), "verify"]).done;
      assertFails(result, 69, /without its build/, /hint: .*--ignore-scripts/);
    },
  );
}
