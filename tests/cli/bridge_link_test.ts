import assert from "node:assert/strict";
import { homeTest, registration, signIn } from "../support/cursor_home.ts";
import { assertFails, SECRET, test } from "../support/harness.ts";

test("slug follows Cursor's rule, on the real project root", async (box) => {
  for (
    const [path, slug] of [
      ["/home/me/.cursor/worktrees/shop/fix_1", "home-me-cursor-worktrees-shop-fix-1"],
      ["/srv/My App/naïve", "srv-My-App-na-ve"],
      ["C:\\Users\\Me\\shop.v2", "C-Users-Me-shop-v2"],
    ]
  ) assert.equal(await box.ok(["bridge", "slug", "--raw", path]), `${slug}\n`);
  assertFails(await box.run("bridge slug /"), 1, /slug is empty/);
  await box.sh("mkdir -p 'a\\b/.git' 'a\\b/src/deep' plain; ln -s 'a\\b/src' alias");
  assert.equal((await box.json("bridge slug alias/deep")).workspace, box.path("a\\b"));
  assert.equal(
    (await box.json("bridge slug", { cwd: box.path("plain") })).workspace,
    box.path("plain"),
  );
  assertFails(await box.run("bridge link absent"), 2, /not a folder/);
});

homeTest("link publishes a private master and links to it, once", async (home, box) => {
  await home.share();
  assert.ok(home.isLinked("tree"));
  assert.deepEqual(home.auth("tree"), { linear: signIn("a") });
  assert.deepEqual([box.mode(home.masterPath), box.mode(home.ledgerPath)], [0o600, 0o600]);
  const before = home.snapshot();
  assert.equal((await home.link("tree")).result, "unchanged");
  assert.deepEqual(home.snapshot(), before);
  assert.deepEqual(home.leftovers(), []);
});

test("without a Cursor home nothing is created", async (box) => {
  assert.equal((await box.json("bridge link --allow-empty")).result, "no-cursor-home");
  for (const command of ["sync", "unlink", "unlink --all", "status", "prepare"]) {
    await box.ok(`bridge ${command}`);
  }
  assert.deepEqual(box.list("home"), []);
});

homeTest("CURSOR_DATA_DIR moves the home", async (home, box) => {
  box.write("data/projects/p/mcp-auth.json", { linear: signIn("a") });
  await box.ok("bridge sync", { env: { CURSOR_DATA_DIR: "data" } });
  assert.match(box.read("data/kandev-mcp-auth-unified.json"), /linear/);
  assert.deepEqual(box.list(home.dir), ["projects"]);
});

homeTest(
  "with no source there is no master and no link, unless --allow-empty",
  async (home, box) => {
    const { result, message } = await home.link("tree");
    assert.equal(result, "nothing-to-share");
    for (const text of [message, await box.ok("bridge sync")]) {
      assert.ok(text.includes(`${home.dir}/projects`) && /editor .* elsewhere/.test(text), text);
    }
    assert.deepEqual([box.stat(home.masterPath), box.stat(home.projectDir("tree"))], [
      undefined,
      undefined,
    ]);
    assert.equal((await home.link("tree", "--allow-empty")).result, "linked");
    assert.deepEqual(home.auth("tree"), {});
  },
);

homeTest(
  "a valid empty source gives an empty master, but an old master alone does not",
  async (home) => {
    await home.share({});
    assert.deepEqual(home.master, {});
    Deno.removeSync(home.authPath("main"));
    assert.equal((await home.link("next")).result, "nothing-to-share");
  },
);

homeTest("--dry-run changes nothing, not even a lock file", async (home, box) => {
  home.save("main", { linear: signIn("a") });
  let before = home.snapshot();
  assert.equal((await home.link("tree", "--dry-run")).result, "linked");
  assert.deepEqual(home.snapshot(), before);
  await home.link("tree");
  home.workspace("main");
  home.change("tree", { linear: signIn("a", 1) });
  before = home.snapshot();
  for (
    const command of [
      "sync",
      "unlink --all",
      "forget linear",
      "prepare",
      "disable",
      "link work/main --adopt",
    ]
  ) {
    assert.match(await box.ok(`bridge ${command} --dry-run`), /dry run/);
  }
  await box.ok("bridge status");
  assert.deepEqual(home.snapshot(), before);
  assert.deepEqual(box.list("home"), [".cursor"]);
});

homeTest(
  "the project's own file, a folder and a FIFO are kept; other links are replaced",
  async (home, box) => {
    await home.share();
    home.save("own", { notion: signIn("n") });
    const text = box.read(home.authPath("own"));
    assert.match((await home.run("link", "own")).stdout, /kept this project's own file[^]*--adopt/);
    assert.equal(box.read(home.authPath("own")), text);

    Deno.mkdirSync(home.authPath("folder"), { recursive: true });
    await box.sh(`mkdir ${home.projectDir("fifo")}; mkfifo ${home.authPath("fifo")}`);
    for (const name of ["folder", "fifo"]) {
      assert.equal(
        JSON.parse((await home.run("link", name, "--adopt", "--json")).stdout).result,
        "kept",
      );
      assert.ok(!box.stat(home.authPath(name)).isSymlink);
    }

    home.symlink("other", box.write("elsewhere.json", "{}"));
    Deno.chmodSync(home.projectDir("other"), 0o700);
    assert.equal((await home.run("link", "other")).status, 0);
    assert.ok(home.isLinked("other"));
    assert.deepEqual([box.read("elsewhere.json"), box.mode(home.projectDir("other"))], [
      "{}",
      0o700,
    ]);
  },
);

homeTest("a linked project folder, projects root or master is refused", async (home, box) => {
  home.save("main", { linear: signIn("a") });
  await box.sh(`mkdir away; ln -s ${box.path("away")} ${home.projectDir("tree")}`);
  assertFails(await home.run("link", "tree"), 1, /not a real folder/);
  assert.deepEqual(box.list("away"), []);

  for (const make of [`ln -s ${box.write("victim", "mine")}`, "mkdir", "mkfifo"]) {
    await box.sh(`rm -rf ${home.masterPath}; ${make} ${home.masterPath}`);
    assertFails(await home.run("link", "next"), 1, /not a regular file/);
  }
  assert.deepEqual([box.read("victim"), box.stat(home.authPath("next"))], ["mine", undefined]);

  await box.sh(`cd ${home.dir}; rm ${home.masterPath}; mv projects real; ln -s real projects`);
  assertFails(await home.run("link", "next"), 1, /symbolic link/);
});

homeTest(
  "a failed publication makes no link to the old master and leaves no litter",
  async (home, box) => {
    await home.share();
    home.change("main", { notion: signIn("n") });
    home.workspace("next");
    await box.dropRoot();
    Deno.chmodSync(home.dir, 0o500);
    assertFails(await home.run("link", "next"), 1, /cannot write .*permission denied/, /hint: /);
    assert.deepEqual([box.stat(home.authPath("next")), home.leftovers()], [undefined, []]);
    Deno.chmodSync(home.dir, 0o700);
    await home.link("next");
    assert.deepEqual(Object.keys(home.auth("next")), ["linear", "notion"]);
  },
);

homeTest("--adopt merges the file, backs it up at 0600 and links", async (home, box) => {
  await home.share();
  const own = { linear: registration("r"), notion: signIn("n") };
  home.save("own", own);
  Deno.chmodSync(home.authPath("own"), 0o644);
  const { backups: [backup] } = await home.link("own", "--adopt");
  assert.ok(home.isLinked("own"));
  assert.deepEqual([JSON.parse(box.read(backup)), box.mode(backup)], [own, 0o600]);
  Deno.removeSync(home.projectDir("own"), { recursive: true });
  Deno.removeSync(home.projectDir("main"), { recursive: true });
  assert.equal((await home.link("next")).result, "linked");
  assert.deepEqual(home.master, { notion: signIn("n") });
});

homeTest("adopting a source keeps the latest refresh, wherever it was made", async (home) => {
  await home.share({ linear: signIn("a"), notion: signIn("n") });
  home.change("tree", { linear: signIn("a", 1) });
  home.change("main", { notion: signIn("n", 1) });
  await home.link("main", "--adopt");
  await home.sync();
  assert.deepEqual(home.auth("main"), { linear: signIn("a", 1), notion: signIn("n", 1) });
});

homeTest("--adopt refuses to guess at a broken file", async (home, box) => {
  await home.share();
  home.save("own", `{"linear": "${SECRET}`);
  const text = box.read(home.authPath("own"));
  assertFails(await home.run("link", "own", "--adopt"), 1, /not valid JSON/);
  assert.equal(box.read(home.authPath("own")), text);
  assert.deepEqual(home.master, { linear: signIn("a") });
});

homeTest("unlink removes only links to the master, however they are spelled", async (home, box) => {
  await home.share();
  home.symlink("relative", "../../kandev-mcp-auth-unified.json");
  home.symlink("foreign", box.write("elsewhere.json", "{}"));
  home.change("main", { notion: signIn("n") });
  home.config("{ broken");
  for (const name of ["tree", "tree", "main", "foreign", "never"]) {
    await box.ok(["bridge", "unlink", home.workspace(name)]);
  }
  assert.deepEqual([box.stat(home.authPath("tree")), box.stat(home.projectDir("never"))], [
    undefined,
    undefined,
  ]);
  assert.deepEqual((await box.json("bridge unlink --all")).removed, [home.authPath("relative")]);
  assert.ok(box.stat(home.authPath("foreign")).isSymlink && box.stat(home.authPath("main")).isFile);
  assert.deepEqual(home.master, { linear: signIn("a") });
});

homeTest("status shows each server, where it came from and the links", async (home, box) => {
  await home.share({ linear: signIn("a"), "x\x1b[2J\n好": registration("r"), old: signIn("o") });
  await box.ok("bridge forget old");
  home.change("main", { notion: signIn("n") });
  const shown = await box.ok("bridge status");
  assert.match(shown, /linear +has tokens, from .*work-main\n/);
  assert.match(
    shown,
    /notion +has tokens, from \S+ \(at the next sync\)\n +old +signed out\n/,
  );
  assert.match(shown, /x\\u001b\[2J\\u000a好 +no tokens/);
  assert.match(shown, /Only the provider knows/);
  assert.doesNotMatch(shown, /signed in/);
  assert.equal((await box.json("bridge status")).links[0].workspace, home.workspace("tree"));
});

homeTest("24 processes at once all link, and lose nothing", async (home, box) => {
  await home.share();
  home.change("tree", { linear: signIn("a", 1) });
  const names = Array.from({ length: 24 }, (_, i) => `w${i}`);
  await Promise.all(names.map((name) => home.link(name)));
  for (const name of [...names, "main"]) {
    assert.deepEqual(home.auth(name), { linear: signIn("a", 1) });
  }
  assert.equal(JSON.parse(box.read(home.ledgerPath)).members.length, 25);
  assert.deepEqual(home.leftovers(), []);
});

homeTest("the wait for the lock has a deadline", async (home) => {
  await home.share();
  using lock = Deno.openSync(`${home.dir}/kandev-mcp-auth.lock`, { write: true });
  lock.lockSync(true);
  assertFails(await home.run("link", "next", "--timeout", "200ms"), 75, /still holds/);
});

homeTest(
  "unlinking a deleted worktree leaves the repository around it linked",
  async (home, box) => {
    await home.share();
    await home.link("tree/.trees/x");
    Deno.removeSync(box.path("work/tree/.trees"), { recursive: true });
    await box.ok("bridge unlink work/tree/.trees/x");
    assert.deepEqual([home.isLinked("tree"), home.isLinked("tree/.trees/x")], [true, false]);
  },
);
