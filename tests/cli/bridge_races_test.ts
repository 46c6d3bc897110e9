// Saves and kills at the worst moment of a replacement.
import assert from "node:assert/strict";
import { homeTest, signIn } from "../support/cursor_home.ts";
import { ROOT, test } from "../support/harness.ts";

function runWithInterference(box, command, env) {
  const script = `${ROOT}/tests/support/interfering.js`;
  const words = [Deno.execPath(), "run", "-A", "--no-config", script, ...command.split(" ")];
  return box.spawn(words, { env }).done;
}

/** Leaves a sync with a link to put back in `tree`, a copy in `partial` and a spent source. */
async function beforeSync(home) {
  home.saving = "by rename";
  home.declare("partial", { old: "https://elsewhere.test/mcp" });
  await home.share({ linear: signIn("a"), docs: signIn("d"), old: signIn("o") });
  await home.run("link", "partial");
  home.change("tree", { linear: signIn("a", 1) });
}

const MOMENTS = ["", "before", "after"].flatMap((aside) => [[aside, false], [aside, true]]);

for (const name of ["main", "tree", "partial"]) {
  for (const [ASIDE, isKilled] of MOMENTS) {
    const then = (isKilled ? ", even if the sync is then killed" : "") +
      (ASIDE && ` (as on NFS, ${ASIDE} the file is moved aside)`);
    homeTest(
      `${name}'s save by rename after the last check is collected${then}`,
      async (home, box) => {
        await beforeSync(home);
        const SAVE = box.write("save", { ...home.auth(name), docs: signIn("d", 1) });
        const env = { TARGET: home.authPath(name), SAVE, ASIDE, KILL: isKilled ? "yes" : "" };
        const { status } = await runWithInterference(box, "bridge sync", env);
        assert.deepEqual([status, box.stat(SAVE)], [isKilled ? 137 : 0, undefined]);
        if (isKilled) await home.sync();
        const latest = { linear: signIn("a", 1), docs: signIn("d", 1) };
        for (const [server, entry] of Object.entries(latest)) {
          assert.deepEqual(home.entries(server, "main", "tree", "partial"), Array(3).fill(entry));
        }
        assert.deepEqual(home.leftovers(), []);
      },
    );
  }

  homeTest(`as on NFS, a kill while ${name}'s file is aside loses nothing`, async (home, box) => {
    await beforeSync(home);
    const env = { TARGET: home.authPath(name), ASIDE: "after", KILL: "yes" };
    await runWithInterference(box, "bridge sync", env);
    assert.equal(box.stat(home.authPath(name)), undefined);
    await home.settle();
    assert.deepEqual([home.leftovers(), home.auth("main")], [[], home.master]);
    assert.deepEqual(home.entries("linear", "main", name), Array(2).fill(signIn("a", 1)));
  });

  homeTest(`the next sync clears what a kill leaves beside ${name}'s file`, async (home, box) => {
    await beforeSync(home);
    await runWithInterference(box, "bridge sync", { TARGET: home.authPath(name), KILL: "yes" });
    assert.equal(home.leftovers().length, 1);
    box.write(`${home.projectDir(name)}/.mcp-auth.json.replaced.cursor-id-tmp`, home.auth(name));
    await home.settle();
    assert.deepEqual([home.leftovers(), home.auth(name).linear], [[], signIn("a", 1)]);
  });
}

homeTest("a save at the moment of an unlink is collected", async (home, box) => {
  await home.share();
  home.saving = "by rename";
  home.change("tree", { notion: signIn("n") });
  const SAVE = box.write("save", { linear: signIn("a", 1), notion: signIn("n") });
  await runWithInterference(box, "bridge unlink work/tree", {
    TARGET: home.authPath("tree"),
    SAVE,
  });
  assert.deepEqual([home.auth("main"), home.auth("tree")], [
    { linear: signIn("a", 1) },
    { notion: signIn("n") },
  ]);
});

for (const KILL of ["", "yes"]) {
  test(`an editor's save of a user's file at that moment is kept (killed: ${!!KILL})`, async (box) => {
    const TARGET = box.write("home/.config/cursor-id/config.jsonc", "{}");
    const SAVE = box.write("save", '{ "never_share": ["bank"] }');
    await runWithInterference(box, "bridge disable", { TARGET, SAVE, KILL });
    if (KILL) await box.ok("bridge disable");
    assert.deepEqual(JSON.parse(box.read(TARGET)), {
      never_share: ["bank"],
      profiles: { default: { cursor_mcp_auth_enabled: false } },
    });
    assert.deepEqual(box.list("home/.config/cursor-id"), ["config.jsonc"]);
  });
}

homeTest(
  "a sync leaves alone what was displaced from a file that is not its own",
  async (home, box) => {
    await home.share();
    const others = [`${home.dir}/.mcp.json`, `${home.projectDir("tree")}/.mcp-auth.json.old`]
      .map((prefix) => box.write(`${prefix}.replaced-a-b.cursor-id-tmp`, "a save"));
    await home.sync();
    assert.deepEqual(home.leftovers(), others);
  },
);
