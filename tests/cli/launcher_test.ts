// The npm package's launcher, under Debian's sh and under the one of a Mac or of Fedora.
import assert from "node:assert/strict";
import { assertFails, BINARY, linuxTest, SECRET, test } from "../support/harness.ts";
import { testIssuer } from "../support/issuer.ts";

const VERIFY = "verify --aud api --team 123 token";

/** The environment of a command run directly and of one run through the launcher, as bytes. */
async function bothEnvironments(box, shell, variables, cwd = ".") {
  const list = "/usr/bin/env -0 | LC_ALL=C sort -z | grep -azv ^CURSOR_ID_TOKEN_FILE= | od -c";
  const through = (words) => box.sh(`cd ${cwd}; env ${variables} ${words} ${list}`);
  return [await through(""), await through(`${shell} ${box.program} exec --aud a --`)];
}

for (const shell of BINARY ? [] : ["sh", "bash --posix"]) {
  for (
    const [what, variables] of [
      ["the launcher's own names", "_cid_name=1 _cid_deno=2"],
      ["shell options", "SHELLOPTS=allexport:errexit:noglob:nounset BASHOPTS=extglob LINENO=7"],
      ["200 KB of functions", `$(printf 'BASH_FUNC_%s%%%%=%0100000d ' f 0 g 0)`],
    ]
  ) {
    linuxTest(`under ${shell}, a child inherits ${what} unchanged`, async (box) => {
      await box.emulator();
      box.write("home/.npmrc", "");
      const [direct, launched] = await bothEnvironments(box, shell, variables);
      assert.ok(launched === direct);
    });
  }

  linuxTest(`under ${shell}, exec works in a folder whose name is not UTF-8`, async (box) => {
    await box.emulator();
    await box.sh(`mkdir "$(printf 'caf\\351')"`);
    const [direct, launched] = await bothEnvironments(box, shell, "", "caf*");
    assert.equal(launched, direct);
    await box.sh(`cd caf*; cd ..; export OLDPWD; ${shell} ${box.program} exec --aud a -- true`);
  });

  test(`under ${shell}, a caller's exported trace prints no variable`, async (box) => {
    const env = { SHELLOPTS: "xtrace", NODE_AUTH_TOKEN: SECRET };
    const command = [...shell.split(" "), box.program, "--version"];
    assertFails(await box.spawn(command, { env }).done, 0, /^$/);
  });
}

test("a variable that is not UTF-8 is named where it matters, and never shown", async (box) => {
  box.write("token", await (await testIssuer(box)).sign());
  const withBytes = (name, command) =>
    box.spawn(["sh", "-c", `${name}=$(printf '${SECRET}\\351') cursor-id ${command}`]).done;
  assertFails(await withBytes("NODE_DEBUG", VERIFY), 0, /^$/);
  assertFails(await withBytes("CURSOR_ID_ISSUER", VERIFY), 2, /CURSOR_ID_ISSUER is not UTF-8/);
});

test("the user's .npmrc changes no verdict, and HOME is still theirs", async (box) => {
  box.write("token", await (await testIssuer(box)).sign());
  for (const content of [Buffer.from("# café\n", "latin1"), "@acme:registry=npm.acme.example\n"]) {
    box.write("home/.npmrc", content);
    await box.ok(VERIFY);
  }
  assert.ok((await box.run("helper git get")).stderr.includes(box.home));
});

if (!BINARY) {
  test("compiled code is cached only in a folder of the user's own", async (box) => {
    delete box.env.DENO_DIR;
    await box.ok("--version", { env: { XDG_CACHE_HOME: "relative" } });
    assert.equal(box.stat("relative"), undefined);
    // Root makes another user's folder. Anyone else has one in /tmp.
    const foreign = Deno.uid() === 0 ? box.path("foreign") : "/tmp";
    if (Deno.uid() === 0) await box.sh("mkdir foreign; chown 65534 foreign");
    const cache = `${foreign}/${box.dir.split("/").at(-1)}-cache`;
    await box.ok("--version", { env: { XDG_CACHE_HOME: cache } });
    assert.equal(box.stat(cache), undefined);

    await box.ok("--version");
    assert.ok(box.stat("home/.cache/cursor-id/program"));
    await box.dropRoot();
    await box.sh("chmod -R a-w home");
    await box.ok("--version");
  });

  test("when the runtime itself cannot go on, it says why", async (box) => {
    const pkg = "lib/node_modules/cursor-id";
    await box.sh(`rm ${pkg}/dist`);
    box.write(`${pkg}/dist/program/main.js`, 'import "./lost.js";');
    assert.match((await box.spawn([box.program]).done).stderr, /lost\.js/);
  });
}
