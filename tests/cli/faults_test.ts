import assert from "node:assert/strict";
import * as fc from "fast-check";
import { homeTest, signIn } from "../support/cursor_home.ts";
import { assertFails, caps, claimsOf, SECRET, test } from "../support/harness.ts";

/** Kills runs of a command at seeded points of the time that a whole one takes. */
async function killAtRandom(box, { prepare, check }) {
  // The first run compiles the bundle, and so would be no guide.
  await box.run(prepare(0));
  const started = performance.now();
  await box.run(prepare(0));
  const wholeMs = performance.now() - started;
  let killed = 0;
  const percents = fc.sample(fc.integer({ min: 20, max: 110 }), {
    seed: 8,
    numRuns: 20,
    unbiased: true,
  });
  for (const [index, percent] of (await Array.fromAsync(await percents)).entries()) {
    const running = box.start(prepare(index + 1));
    setTimeout(() => running.kill("SIGKILL"), wholeMs * percent / 100);
    if ((await running.done).status === 137) killed++;
    await check(index + 1);
  }
  assert.ok(killed > 0, "every run ended before its kill");
}

function assertNothingExposed(files) {
  const exposed = files.filter(([, mode, , text]) => text && text.includes(SECRET) && mode & 0o077);
  assert.deepEqual(exposed.map(([path]) => path), []);
}

for (const name of ["bridge link --adopt", "doctor --fix"]) {
  homeTest(`${name}, killed at any moment, loses and exposes nothing`, async (home, box) => {
    await home.share();
    const command = (round) =>
      name === "doctor --fix" ? `${name} --only bridge` : `${name} ${home.workspace(`w${round}`)}`;
    await killAtRandom(box, {
      prepare(round) {
        if (round === 0 && home.isLinked("w0")) return command(round);
        home.change("tree", { linear: signIn("a", round + 1) });
        home.save(`w${round}`, { [`server${round}`]: signIn(`c${round}`) });
        return command(round);
      },
      async check(round) {
        assertNothingExposed(home.snapshot());
        await box.ok(command(round));
        assert.equal(Object.keys(home.master).length, round + 2);
        assert.deepEqual(
          [home.master.linear, home.auth("main").linear],
          Array(2).fill(signIn("a", round + 1)),
        );
        assert.deepEqual(home.leftovers(), []);
      },
    });
  });
}

test("issue, killed at any moment, leaves a whole file and a working cache", async (box) => {
  await box.emulator({ burst: 999 });
  Deno.mkdirSync(box.path("out"));
  await killAtRandom(box, {
    prepare: () => "issue --aud a --fresh --output out/token",
    async check() {
      assert.equal(claimsOf(box.read("out/token")).aud, "a");
      assert.equal(claimsOf(await box.ok("issue --aud a")).aud, "a");
      for (const dir of ["out", "cache"]) {
        for (const name of box.list(dir)) assert.equal(box.mode(`${dir}/${name}`), 0o600);
      }
    },
  });
});

homeTest(
  "when no more can be written, issue still works and the bridge loses nothing",
  async (home, box) => {
    await box.emulator();
    await home.share();
    home.change("tree", { linear: signIn("a", 1) });
    box.write("token", "old");
    // A file size limit of zero fails every write as a full disk does, and needs no root.
    const cramped = (command) =>
      box.spawn(["sh", "-c", `trap '' XFSZ; ulimit -f 0; exec cursor-id ${command}`], {
        env: { DENO_DIR: box.path("tmp") },
      }).done;
    assert.equal(claimsOf((await cramped("issue --aud a")).stdout).aud, "a");
    assertFails(
      await cramped("issue --aud a --output token"),
      1,
      /cannot write token/,
      /free space/,
    );
    assertFails(await cramped("bridge sync"), 1, /cannot write/);
    assert.deepEqual([
      box.read("token"),
      home.leftovers(),
      box.list("cache").filter((it) => !it.endsWith(".lock")),
    ], ["old", [], []]);
    await home.sync();
    assert.deepEqual(home.auth("main"), { linear: signIn("a", 1) });
  },
);

homeTest("in a read-only home, reading works and writing says why it cannot", async (home, box) => {
  await box.emulator();
  await home.share();
  await box.dropRoot();
  await box.sh("chmod -R a-w home");
  for (const command of ["issue --aud a", "bridge status", "bridge unlink"]) {
    await box.ok(command);
  }
  assert.match((await box.run("doctor")).stdout, /master-mode[^]*read-only/);
  for (const command of ["bridge sync", "bridge disable", "doctor --fix"]) {
    assertFails(await box.run(command), 1, /cannot write .*permission denied/, /hint: /);
  }
});

homeTest(
  "endless and enormous inputs are refused under a cap on memory and time",
  async (home, box) => {
    home.save("main", { linear: signIn("a") });
    home.save("huge", "");
    await home.link("tree", "--exclude-root", "work/huge");
    const enormous = (path) => (Deno.truncateSync(box.write(path, ""), 2 ** 33), path);
    const capped = (command) =>
      box.spawn(["sh", "-c", `${caps({ seconds: 10, megabytes: 2000 })} exec cursor-id ${command}`])
        .done;
    for (
      const flags of ["--policy /dev/zero", "--jwks /dev/zero", "--ca-file /dev/zero", "</dev/zero"]
    ) {
      assertFails(await capped(`verify --aud a --team 1 ${flags}`), 2, /larger than the limit/);
    }
    enormous(home.authPath("huge"));
    assertFails(
      await capped("bridge sync --include-root work/huge"),
      0,
      /skipped .*limit of 1 MiB/,
    );
    for (const path of [home.masterPath, home.ledgerPath]) {
      enormous(path);
      assertFails(await capped("bridge sync"), 0);
      assert.deepEqual(home.master, { linear: signIn("a") });
    }
    enormous(home.declare("tree", {}));
    assertFails(await capped("bridge link work/tree"), 1, /limit of 1 MiB/);
    enormous(home.config(""));
    assertFails(await capped("bridge sync"), 2, /limit of 1 MiB/);
  },
);
