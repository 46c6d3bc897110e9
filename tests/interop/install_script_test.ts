import assert from "node:assert/strict";
import { assertFails, ROOT } from "../support/harness.ts";
import { documented, interopTest } from "../support/programs.ts";

const NAME = `cursor-id-${Deno.build.target}`;
const BINARY = `#!/bin/sh\necho 9.9.9\n${"#".repeat(100_000)}\n`;

/** Makes a release as the workflow does, and serves it. `tamper` answers in the server's place. */
async function publish(box, binary = BINARY) {
  const release = { tamper: () => undefined };
  release.url = box.serve((request) => {
    const name = new URL(request.url).pathname.slice(1);
    return release.tamper(name) ?? new Response(Deno.readFileSync(box.path(`release/${name}`)));
  });
  box.write(`release/${NAME}`, binary);
  box.write("release/cursor-id-other-unknown-target", "another machine's");
  box.write("package/package.json", { name: "cursor-id", version: "9.9.9" });
  await box.sh("tar -czf release/cursor-id-9.9.9.tgz package");
  const notes = await box.sh(`sh '${ROOT}/tools/release.sh' release ${release.url}`);
  release.line = /```sh\n(.*)\n/.exec(notes)[1];
  release.install = () => box.spawn(["sh", "-c", `${release.line} 'my bin'`]).done;
  return release;
}

interopTest("the line in a release's notes installs the compiled binary", async (box) => {
  await new Deno.Command(Deno.execPath(), { args: ["task", "compile:offline"], cwd: ROOT })
    .output();
  assert.equal(box.mode(`${ROOT}/dist/cursor-id`), 0o755);
  const release = await publish(box, Deno.readFileSync(`${ROOT}/dist/cursor-id`));
  const { status, stdout, stderr } = await release.install();
  assert.equal(status, 0, stderr);
  assert.match(stdout, /installed cursor-id \d+\.\d+\.\d+ at my bin\/cursor-id/);
  assert.deepEqual([box.list("my bin"), box.mode("my bin/cursor-id")], [["cursor-id"], 0o755]);
  await box.sh("PATH=$PWD/my\\ bin:/bin; cursor-id emulate -- cursor-id issue --aud a");
  await box.sh("cd release; sha256sum -c SHA256SUMS | grep tgz");

  const general = release.line.replace(release.url, "RELEASE").replace(/[0-9a-f]{64}/, "SHA256");
  assert.equal(documented("docs/install.md", "sha256sum").trim(), general);
});

const cutOff = (headers) =>
  new Response(ReadableStream.from([Buffer.from(BINARY.slice(0, 50_000))]), { headers });

for (
  const [fault, file, respond, complaint] of [
    ["a replaced binary", NAME, () => new Response("#!/bin/sh\ntouch ran\n"), /SHA-256/],
    ["another machine's binary", NAME, () => new Response("another machine's"), /SHA-256/],
    ["a download cut off", NAME, () => cutOff({ "Content-Length": BINARY.length }), /download/],
    ["a download cut off unannounced", NAME, () => cutOff({}), /SHA-256/],
    ["a missing binary", NAME, () => new Response("", { status: 404 }), /cannot download/],
    ["a replaced script", "install.sh", () => new Response("touch ran\n"), /wrong SHA-256/],
  ]
) {
  interopTest(`${fault} runs nothing and keeps what was installed`, async (box) => {
    const release = await publish(box);
    box.write("my bin/cursor-id", "old");
    release.tamper = (name) => name === file ? respond() : undefined;
    const { status, stderr } = await release.install();
    assert.equal(status, 1);
    assert.match(stderr, complaint);
    assert.deepEqual([box.list("my bin"), box.read("my bin/cursor-id")], [["cursor-id"], "old"]);
    assert.equal(box.stat("ran"), undefined);
  });
}

interopTest(
  "on a stock Mac it installs in the user's home, and says how to find it",
  async (box) => {
    box.env.HOME = box.write("o'dd home/.profile", "").replace(/\/[^/]*$/, "");
    box.write("release/cursor-id-aarch64-apple-darwin", BINARY);
    const release = await publish(box);
    await box.sh(`mkdir mac; ln -s /bin/bash mac/sh
    for name in curl grep install mkdir mktemp mv rm sed shasum; do ln -s "$(command -v $name)" mac; done`);
    box.write("mac/uname", '#!/bin/sh\n[ "$1" = -s ] && echo Darwin || echo arm64\n', 0o755);
    await box.dropRoot();
    await box.sh("! test -w /usr/local/bin");
    const onMac = (script) =>
      box.spawn(["/bin/zsh", "-fc", script], { env: { PATH: box.path("mac") } }).done;
    for (const checksum of ["", /[0-9a-f]{32}/.exec(release.line)[0]]) {
      assertFails(await onMac(release.line.replace(/[0-9a-f]{64}/, checksum)), 1, /wrong SHA-256/);
    }
    const { status, stdout, stderr } = await onMac(release.line);
    assert.equal(status, 0, stderr);
    assert.match(stdout, /at .*home\/.local\/bin\/cursor-id\nyour PATH/);
    assert.equal((await onMac(`${/export .*/.exec(stdout)[0]}; cursor-id`)).stdout, "9.9.9\n");
  },
);

interopTest("a checksum program that prints nothing installs nothing", async (box) => {
  await publish(box);
  box.write("bin/shasum", "#!/bin/sh\n", 0o755);
  assertFails(await box.spawn(["sh", "release/install.sh", "my bin"]).done, 1, /SHA-256/);
  assert.deepEqual(box.list("my bin"), []);
});

interopTest("a folder that cannot be written is named, with what to do", async (box) => {
  const release = await publish(box);
  await box.sh(
    "mkdir 'my bin'; chmod 555 'my bin'; printf '#!/bin/sh\\nexit 1' >bin/sudo; chmod +x bin/sudo",
  );
  await box.dropRoot();
  assert.match((await release.install()).stderr, /cannot write to my bin\n.*hint: /);
});

interopTest("the workflow and the scripts pass actionlint and ShellCheck", async (box) => {
  await box.sh(`cd '${ROOT}'; actionlint .github/workflows/*.yml
    shellcheck --severity=warning tools/install.sh tools/release.sh tools/pack_library.sh \\
      tools/cursor-id tools/test_*.sh`);
});
