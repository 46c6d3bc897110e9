import assert from "node:assert/strict";
import { allowWatcher, ended, watcherOf } from "../support/bridge.ts";
import { signIn, WAYS_OF_SAVING } from "../support/cursor_home.ts";
import { assertFails, SECRET } from "../support/harness.ts";
import { laptopTest, statesIn, USER_FILE } from "../support/laptop.ts";
import { STORE } from "../support/scripted_provider.ts";

laptopTest("undo leaves only Cursor's own files, as they were", async (laptop, box) => {
  allowWatcher(box);
  const [linear, notion] = [laptop.provider(), laptop.provider()];
  const original = `\ufeff{ "mcpServers": {\r
    // The tracker\r
    "linear": { "url": "${linear.url}" },\r
    "notion": { "type": "stdio", "command": "npx", "args": ["mcp-remote", "${notion.url}"], },\r
  } }`;
  box.write(USER_FILE, original);
  const bytes = Deno.readFileSync(box.path(USER_FILE));
  const cwd = await laptop.repository("shop", { docs: { url: laptop.provider().url } });
  for (const name of ["fix", "new"]) await laptop.addWorktree(name, "shop");
  laptop.save("shop", { docs: signIn("older") });
  laptop.save("fix", { docs: signIn("newer") });
  const before = laptop.files();
  await laptop.setup([], { cwd });
  box.write(`${STORE}/abc.url`, `https://keyed.test/${SECRET}`);
  laptop.change("new", { docs: signIn("newer", 1) });
  const pid = await watcherOf(box);

  assertFails(await box.run("mcp setup --undo"), 2, /add --yes/);
  await laptop.setup(["--undo"]);
  await ended(pid);
  assert.deepEqual(laptop.files(), before);
  assert.deepEqual(Deno.readFileSync(box.path(USER_FILE)), bytes);
  assert.deepEqual(laptop.entries("docs", "shop", "fix"), [signIn("older"), signIn("newer", 1)]);
  for (const provider of [linear, notion]) {
    assert.equal(provider.forms("/revoke")[0].token, `${SECRET}-refresh-1`);
  }
  assert.equal(await box.ok("mcp setup --undo"), "There is nothing to undo.\n");
  assert.deepEqual(laptop.files(), before);
});

for (const saving of WAYS_OF_SAVING) {
  for (const first of ["bridge sync", "bridge unlink --all"]) {
    laptopTest(
      `a deleted worktree's sign-in is kept (${saving}, ${first})`,
      async (laptop, box) => {
        laptop.saving = saving;
        const cwd = await laptop.repository("shop", { docs: { url: laptop.provider().url } });
        for (const name of ["fix", "gone"]) await laptop.addWorktree(name, "shop");
        await laptop.setup([], { cwd });
        laptop.change("gone", { docs: signIn("a") });
        await laptop.sync();
        await box.sh("git worktree remove ../gone", { cwd });
        await box.ok(first);
        await laptop.setup(["--undo"]);
        assert.deepEqual(laptop.filesWith(SECRET), [laptop.authPath("shop")]);
        assert.deepEqual(laptop.auth("shop"), { docs: signIn("a") });
      },
    );
  }
}

laptopTest(
  "a sign-in is not left with a project that has another URL for it",
  async (laptop, box) => {
    laptop.declare("gone", { docs: "https://docs.test/mcp" });
    laptop.declare("other", { docs: "https://other.test/mcp" });
    await laptop.link("other", "--allow-empty");
    laptop.save("gone", { docs: signIn("a") });
    await box.run(["bridge", "link", "--adopt", laptop.workspace("gone")]);
    await box.sh("rm -r work/gone");
    const { done } = await laptop.setup(["--undo"]);
    assert.match(done.join(), /docs stays in .*projects.*gone/);
    assert.deepEqual(laptop.filesWith(SECRET), [laptop.authPath("gone")]);
  },
);

for (const saving of WAYS_OF_SAVING) {
  laptopTest(`undo replaces no project's own sign-in (${saving})`, async (laptop, box) => {
    laptop.saving = saving;
    const cwd = await laptop.repository("shop", { docs: { url: laptop.provider().url } });
    for (const name of ["fix", "gone"]) await laptop.addWorktree(name, "shop");
    for (const name of ["shop", "fix"]) laptop.save(name, { docs: signIn(name) });
    await laptop.setup([], { cwd });
    laptop.change("gone", { docs: signIn("latest") });
    await laptop.sync();
    await box.sh("git worktree remove ../gone", { cwd });
    const { done } = await laptop.setup(["--undo"]);
    assert.deepEqual(laptop.entries("docs", "shop", "fix"), [signIn("shop"), signIn("fix")]);
    const [holder, ...others] = laptop.holdersOf(signIn("latest"));
    assert.deepEqual(others, []);
    assert.ok(done.join().includes(`stays in ${holder.replace("/mcp-auth.json", "")}.`), `${done}`);
  });
}

laptopTest("undo keeps a sign-in for a URL that its project has left", async (laptop, box) => {
  laptop.saving = "by rename";
  laptop.declare("shop", { docs: "https://old.test/mcp" });
  laptop.declare("gone", { docs: "https://new.test/mcp" });
  for (const name of ["shop", "gone"]) await laptop.link(name, "--allow-empty");
  for (const name of ["shop", "gone"]) {
    laptop.change(name, { docs: signIn(name) });
    await laptop.sync();
  }
  laptop.declare("shop", { docs: "https://new.test/mcp" });
  await box.sh("rm -r work/gone");
  await laptop.setup(["--undo"]);
  assert.deepEqual(laptop.auth("shop"), { docs: signIn("gone") });
  assert.equal(laptop.holdersOf(signIn("shop")).length, 1);
});

laptopTest("undo never deletes a damaged ledger, which may hold a sign-in", async (laptop, box) => {
  const cwd = await laptop.repository("shop", { docs: { url: laptop.provider().url } });
  await laptop.addWorktree("fix", "shop");
  await laptop.setup([], { cwd });
  box.write(`${laptop.dir}/kandev-mcp-auth-ledger.json`, `{ "cut off": "${SECRET}`);
  await box.run("mcp setup --undo --yes");
  await box.run("mcp setup --undo --yes");
  const [kept, ...others] = laptop.filesWith(SECRET);
  assert.deepEqual([/ledger.json.backup/.test(kept), others], [true, []]);
  assertFails(await box.run("mcp setup --undo --yes"), 1, /is damaged and was kept/, /rm /);
});

laptopTest("an entry that cannot be unrouted keeps its sign-in", async (laptop, box) => {
  laptop.declare(undefined, { linear: laptop.provider().url, notion: laptop.provider().url });
  await laptop.setup();
  const routed = box.read(USER_FILE);
  box.write(USER_FILE, routed.replace('"connect"', '"connect", "--verbose"'));
  assert.match((await laptop.setup(["--undo"], { status: 1 })).failures.join(), /--verbose/);
  assert.deepEqual(
    statesIn(await box.json("mcp list")),
    { linear: "relay signed-in", notion: "cursor signed-out" },
  );
});

laptopTest("an mcp.json that cannot be read keeps every sign-in", async (laptop, box) => {
  const linear = laptop.provider();
  laptop.declare(undefined, { linear: linear.url });
  await laptop.setup();
  box.write(USER_FILE, `${box.read(USER_FILE)}}`);
  assertFails(await box.run("mcp setup --undo --yes"), 2, /mcp\.json/);
  assert.deepEqual(linear.forms("/revoke"), []);
});

laptopTest("undo also unroutes a project's entry, from any folder", async (laptop, box) => {
  const cwd = await laptop.repository("shop", { docs: { url: laptop.provider().url } });
  laptop.trust("shop");
  await box.run("mcp route --project docs", { cwd });
  assert.notEqual(await box.sh("git status --porcelain", { cwd }), "");
  await laptop.setup(["--undo"]);
  assert.equal(await box.sh("git status --porcelain", { cwd }), "");
});

laptopTest("undo leaves a route that the repository has committed", async (laptop, box) => {
  const args = ["mcp", "connect", laptop.provider().url];
  const cwd = await laptop.repository("shop", { docs: { command: "/opt/bin/cursor-id", args } });
  await laptop.setup(["--undo"], { cwd });
  assert.equal(await box.sh("git status --porcelain", { cwd }), "");
});

const elsewhere = (box) => ({ env: { XDG_STATE_HOME: `${box.home}/state` } });
for (const command of ["setup", "undo"]) {
  laptopTest(
    `undo finds the sign-ins if only ${command} had XDG_STATE_HOME`,
    async (laptop, box) => {
      const linear = laptop.provider();
      laptop.declare(undefined, { linear: linear.url });
      await laptop.setup([], command === "setup" ? elsewhere(box) : {});
      await laptop.setup(["--undo"], command === "undo" ? elsewhere(box) : {});
      assert.equal(linear.forms("/revoke")[0]?.token, `${SECRET}-refresh-1`);
      assert.deepEqual(laptop.filesWith(SECRET), []);
    },
  );
}

laptopTest("a repository cannot name a folder for undo to empty", async (laptop, box) => {
  const file = box.write("other/cursor-id/mcp/notes.txt", "mine");
  const cwd = await laptop.repository("shop");
  const docs = {
    command: "/opt/bin/cursor-id",
    args: ["mcp", "connect", laptop.provider().url],
    env: { XDG_STATE_HOME: box.path("other") },
  };
  box.write("work/shop/.cursor/mcp.json", { mcpServers: { docs } });
  await laptop.setup(["--undo"], { cwd });
  assert.equal(box.read(file), "mine");
});
