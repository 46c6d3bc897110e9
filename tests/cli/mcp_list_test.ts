// The one table, and the commands that have to agree with it.
import assert from "node:assert/strict";
import { registration, signIn } from "../support/cursor_home.ts";
import { assertFails, SECRET } from "../support/harness.ts";
import { laptopTest, statesIn, USER_FILE } from "../support/laptop.ts";
import { scriptedServer, status } from "../support/relay.ts";

const findingsOf = async (box) =>
  JSON.parse((await box.run("doctor --json")).stdout).findings.map(({ id }) => id)
    .filter((id) => id !== "socket-unreachable");

laptopTest("list --check asks at once, and renews only the relay's token", async (laptop, box) => {
  const [linear, docs] = [laptop.provider(), laptop.provider()];
  laptop.declare(undefined, { linear: linear.url });
  const cwd = await laptop.repository("shop", { docs: { url: docs.url } });
  const tokens = { access_token: `${SECRET}-access-1`, refresh_token: SECRET };
  laptop.save("shop", { docs: { tokens } });
  await laptop.setup([], { cwd });
  const check = async () => {
    const { status, stdout } = await box.run("mcp list --check --json --timeout 50s");
    return [status, ...JSON.parse(stdout).servers.map(({ check }) => check.result)];
  };

  // Neither answers until both have been asked.
  const asked = [linear, docs].map((provider) =>
    new Promise((resolve) =>
      provider.replies["/mcp"] = () => (resolve(), Promise.all(asked).then(() => {}))
    )
  );
  assert.deepEqual(await check(), [0, "accepted", "accepted"]);
  linear.expire();
  docs.oldestAccepted = 2;
  assert.deepEqual(await check(), [0, "accepted", "expired"]);
  assert.deepEqual([linear.forms("/token").length, docs.forms("/token").length], [2, 0]);
  linear.expire();
  linear.replies["/token"] = () => Response.json({ error: "invalid_grant" }, { status: 400 });
  docs.replies["/mcp"] = () => status(503);
  assert.deepEqual(await check(), [1, "refused", "failed"]);
  assert.match(
    await box.ok("mcp list"),
    /linear +~\/\.cursor\/mcp\.json +the relay +sign-in ended/,
  );
});

laptopTest("logout signs the linked projects out too", async (laptop, box) => {
  laptop.plugin("chat", { mcpServers: { api: { url: laptop.provider().url } } });
  const cwd = await laptop.repository("shop");
  await laptop.addWorktree("fix", "shop");
  laptop.save("shop", { "plugin-chat-api": signIn("a") });
  await laptop.setup([], { cwd });
  assert.match(await box.ok("bridge status"), /^Shared servers\n +plugin-chat-api +has tokens/);
  assert.match(await box.ok("mcp logout api"), /Signed 2 linked projects out/);
  assert.deepEqual(laptop.entries("plugin-chat-api", "shop", "fix"), [undefined, undefined]);
  assert.deepEqual(statesIn(await box.json("mcp list")), { "plugin-chat-api": "link signed-out" });
  assert.ok((await findingsOf(box)).includes("mcp-signed-out"));
  assertFails(await box.run("mcp login api"), 2, /agent mcp login plugin-chat-api/);
});

laptopTest(
  "logout leaves a server of the same name at another URL signed in",
  async (laptop, box) => {
    const folders = {};
    for (const name of ["blog", "shop"]) {
      folders[name] = await laptop.repository(name, { api: { url: laptop.provider().url } });
      await laptop.addWorktree(`${name}-fix`, name);
      laptop.save(name, { api: signIn(name) });
    }
    await laptop.setup(Object.values(folders));
    const kept = laptop.entries("api", "blog", "blog-fix");
    assert.ok(kept.every(Boolean));
    await box.ok("mcp logout api", { cwd: folders.shop });
    await box.ok("bridge sync");
    assert.deepEqual(laptop.entries("api", "shop", "shop-fix"), [undefined, undefined]);
    assert.deepEqual(laptop.entries("api", "blog", "blog-fix"), kept);
  },
);

laptopTest("login takes several names, and goes on after a failure", async (laptop, box) => {
  const [a, b, c] = [{}, { "/register": () => status(403) }, {}].map((it) => laptop.provider(it));
  laptop.declare(undefined, { a: a.url, b: b.url, c: c.url });
  assertFails(await box.run("mcp login a nope"), 2, /nope/);
  assertFails(await box.run("mcp login a c --client-id mine"), 2, /one server/);
  const result = await box.run("mcp login a b c --json");
  assertFails(result, 1, /not signed in to b/);
  assert.deepEqual(JSON.parse(result.stdout).map(({ name }) => name), ["a", "c"]);
  assert.deepEqual([a.visits(), c.visits()], [1, 1]);
});

laptopTest("doctor finds no fault with a routed or an open server", async (laptop, box) => {
  laptop.declare(undefined, { linear: laptop.provider().url, open: scriptedServer(box).url });
  laptop.workspace("fix");
  laptop.save("shop", { linear: signIn("a") });
  laptop.save("fix", { linear: registration("b") });
  assert.ok((await findingsOf(box)).includes("source-unsigned"));
  await box.run("mcp route open");
  assert.ok(!(await findingsOf(box)).includes("mcp-signed-out"));
  await laptop.setup();
  assert.deepEqual(await findingsOf(box), []);

  const routed = box.read(USER_FILE);
  box.write(USER_FILE, routed.replaceAll(laptop.program, "/nvm/v20/bin/cursor-id"));
  await box.ok("doctor --fix --only mcp");
  assert.equal(box.read(USER_FILE), routed);
});

laptopTest("bridge status names the folder that a sign-in came from", async (laptop, box) => {
  const main = laptop.workspace("main");
  await laptop.share();
  assert.ok((await box.ok("bridge status")).includes(`has tokens, from ${main}\n`));
});

laptopTest(
  "route converts an mcp-remote entry only if nothing would be lost",
  async (laptop, box) => {
    const { url } = scriptedServer(box);
    const convertible = [
      { command: "npx", args: ["-y", "mcp-remote@0.1.3", url, "3334", "--transport", "sse-only"] },
      { args: ["dlx", "mcp-remote", `${url}?team=1`], env: {}, command: "/usr/bin/pnpm" },
      { command: "mcp-remote", args: [url], disabled: false },
    ];
    for (const entry of convertible) {
      const before = box.read(box.write(USER_FILE, { mcpServers: { s: entry } }));
      await box.run("mcp route s");
      assert.equal(JSON.parse(box.read(USER_FILE)).mcpServers.s.command, laptop.program);
      await box.ok("mcp unroute");
      assert.equal(box.read(USER_FILE), before);
    }
    const kept = [
      [{ args: ["mcp-remote", url, "--ignore-tool", "delete*"] }, /--ignore-tool/],
      [{ args: ["mcp-remote", url, "--header", `X-Key: ${SECRET}`] }, /--header/],
      [{ args: ["mcp-remote", url], env: { MCP_REMOTE_CONFIG_DIR: "/work" } }, /CONFIG_DIR/],
      [{ command: "ssh", args: ["host", "npx", "mcp-remote", url] }, /no remote server/],
    ];
    for (const [entry, reason] of kept) {
      box.write(USER_FILE, { mcpServers: { s: { command: "npx", ...entry } } });
      assertFails(await box.run("mcp route s"), 2, reason);
    }
  },
);

laptopTest(
  "list --check sends no token to another server of the same name",
  async (laptop, box) => {
    const [mine, theirs] = [laptop.provider(), laptop.provider()];
    laptop.declare(undefined, { docs: mine.url });
    const cwd = await laptop.repository("shop", { docs: { url: theirs.url } });
    laptop.save("shop", { docs: signIn("a") });
    await laptop.setup(["--link", "docs"], { cwd });
    await box.run("mcp list --check");
    const gotToken = ({ requests }) => requests.some(({ headers }) => headers.authorization);
    assert.deepEqual([mine, theirs].map(gotToken), [false, true]);
  },
);
