import assert from "node:assert/strict";
import { agentTest } from "../support/agent_home.ts";
import { assertFails, ROOT, SECRET, test } from "../support/harness.ts";
import { everyKind, SETUP, snapshot, writeTargets } from "../support/targets.ts";

function stripComments(box) {
  for (const name of [".aws/config", ".gitconfig", ".zshenv"]) {
    const text = box.read(`home/${name}`).replace(/^#.*\n/gm, "");
    box.write(`home/${name}`, text.replaceAll("region = ", "region="), box.mode(`home/${name}`));
  }
}

/** Puts in place a home that 0.2.0 set up, and returns what that home held before. */
function restoreFrom020(box) {
  const { before, after } = JSON.parse(
    box.read(`${ROOT}/tests/fixtures/setup_0.2.0.json`).replaceAll("@ROOT@", box.dir),
  );
  const write = (files) => {
    for (const [path, text] of Object.entries(files)) box.write(path, Buffer.from(text, "latin1"));
  };
  write(before);
  const original = snapshot(box);
  write(after);
  return original;
}

agentTest("setup knows its lines without their comments, and without its record", async (box) => {
  writeTargets(box, everyKind());
  const copy = `credential_process = id helper aws --targets ${box.path(SETUP)}/targets.json dev`;
  box.write("home/.aws/config", `[profile copy]\n${copy}\n`);
  const before = snapshot(box);
  for (const lost of ["nothing", `${SETUP}/record.json`, "home/.local"]) {
    for (const isSetUpAgain of [false, true]) {
      await box.ok("setup");
      const expected = box.read("home/.aws/config");
      stripComments(box);
      await box.sh(`rm -rf ${lost}`);
      if (isSetUpAgain) {
        await box.ok("setup");
        assert.equal(box.read("home/.aws/config"), expected);
      }
      assert.match(await box.ok("setup --undo"), /Updated ~\/.aws\/config/);
      assert.deepEqual(snapshot(box), before, lost);
      assert.equal(await box.ok("setup --undo"), "There is nothing to undo.\n");
    }
  }
});

agentTest("a home that 0.2.0 set up is undone to the byte, updated first or not", async (box) => {
  await box.emulator();
  writeTargets(box, everyKind());
  for (const isUpdated of [false, true]) {
    const original = restoreFrom020(box);
    assert.match(await box.ok("token api"), /^eyJ/);
    if (isUpdated) {
      await box.ok("setup");
      assert.equal(box.read("home/.vault"), `${SECRET}-for-ansible\n`);
      const edited = () =>
        [".aws/config", ".gitconfig", ".bashrc", ".kube/config"].map((name) =>
          box.read(`home/${name}`)
        );
      const updated = edited();
      await box.ok("setup --undo");
      await box.ok("setup");
      assert.deepEqual(edited(), updated, "an updated home is like a new one");
    }
    await box.ok("setup --undo");
    assert.deepEqual(snapshot(box), original);
  }
});

agentTest("what 0.2.0 set up is undone without its record, and set up again", async (box) => {
  writeTargets(box, everyKind());
  restoreFrom020(box);
  stripComments(box);
  await box.sh("rm -r home/.local; cursor-id setup --undo");
  assert.equal(box.read("home/.aws/config"), "[profile mine]\nregion=us-west-2\n");
  assert.deepEqual([box.stat("home/.zshenv"), box.stat("home/.docker")], [undefined, undefined]);
  await box.ok("setup");
});

agentTest("without the record, the user's region and empty .bash_profile stay", async (box) => {
  writeTargets(box, { ...everyKind(), dev: { ...everyKind().dev, region: undefined } });
  box.write("home/.bash_profile", "");
  await box.ok("setup");
  const config = "home/.aws/config";
  box.write(config, box.read(config).replace("[default]", "region = mine\n[default]"));
  await box.sh("rm -r home/.local; cursor-id setup --undo");
  assert.deepEqual([box.read(config), box.read("home/.bash_profile")], [
    "[profile dev]\nregion = mine\n",
    "",
  ]);
});

agentTest("without the record, a file that was empty stays", async (box) => {
  writeTargets(box, everyKind());
  for (const name of [".zshenv", ".bashrc", ".gitconfig", ".aws/config"]) {
    box.write(`home/${name}`, "");
  }
  const before = snapshot(box);
  await box.sh("cursor-id setup; cursor-id setup; rm -r home/.local; cursor-id setup --undo");
  assert.deepEqual(snapshot(box), before);
});

for (const release of ["0.2.0", "this release"]) {
  agentTest(`without its record, a region changed after ${release} stays`, async (box) => {
    writeTargets(box, everyKind());
    if (release === "0.2.0") restoreFrom020(box);
    else await box.ok("setup");
    const config = "home/.aws/config";
    box.write(config, box.read(config).replace("eu-west-1", "ap-south-1"));
    await box.sh("rm -r home/.local; cursor-id setup --undo");
    assert.match(box.read(config), /\[profile dev\]\nregion = ap-south-1\n$/);
  });
}

agentTest(
  "the settings that --undo leaves in a profile do not stop the next setup",
  async (box) => {
    writeTargets(box, everyKind());
    await box.ok("setup");
    const config = "home/.aws/config";
    box.write(config, box.read(config).replace("[default]", "output = text\n[default]"));
    await box.ok("setup --undo");
    const undone = snapshot(box);
    await box.ok("setup");
    assert.match(
      box.read("home/.aws/credentials"),
      /\[dev\]\nregion = eu-west-1\ncredential_process = .* dev\n/,
    );
    assert.deepEqual((await box.json("setup")).changes, []);
    await box.ok("setup --undo");
    assert.deepEqual(snapshot(box), undone);

    box.write(config, "[profile dev]\nsso_session = work\n");
    assertFails(await box.run("setup"), 2, /profile named dev/);
  },
);

agentTest(
  "a file that VAULT_CONFIG_PATH names is edited only if it can be Vault's",
  async (box) => {
    writeTargets(box, everyKind());
    box.env.VAULT_CONFIG_PATH = box.write("vault.hcl", SECRET);
    assertFails(await box.run("setup"), 2, /vault.hcl, which holds more than comments/);
    box.write("vault.hcl", "# mine\n");
    await box.ok("setup");
    assert.match(box.read("vault.hcl"), /^token_helper/m);
    await box.ok("setup --undo");
    assert.equal(box.read("vault.hcl"), "# mine\n");
  },
);

if (Deno.uid() === 0) {
  test("under sudo, root's home is set up only with --yes", async (box) => {
    writeTargets(box, everyKind());
    const env = { SUDO_USER: "ubuntu" };
    assertFails(await box.run("setup", { env }), 2, /--yes.*sudo -H -u ubuntu \S+ setup --file/);
    assert.deepEqual(box.list("home"), []);
    await box.ok("setup --yes", { env });
    await box.ok("setup --undo", { env });
    // This is how sudo -E leaves it.
    Deno.chownSync(box.home, 4242, 4242);
    await box.ok("setup", { env });
  });
} else Deno.test.ignore("setup under sudo: the test must run as root", () => {});
