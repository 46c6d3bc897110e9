// The checks that keep a token or a value from the wrong variable, command, server or message.
import assert from "node:assert/strict";
import { assertFails, linuxTest, SECRET, test, until } from "../support/harness.ts";
import {
  cacheInMemory,
  fakeStores,
  variablesOf,
  withVariables,
  writeEnv,
} from "../support/secret_stores.ts";
import { everyKind, SETUP } from "../support/targets.ts";

const KEY = `sk_${SECRET}_0123456789`;

linuxTest("two targets' secrets of one name stay apart, and --no-cache reads anew", async (box) => {
  cacheInMemory(box);
  const key = ({ headers }) => headers.authorization.split("/")[2];
  const { reads, targets: { dev } } = await fakeStores(box, { key });
  writeEnv(box, { V_A: { target: "a", secret: "key" }, V_B: { target: "b", secret: "key" } }, {
    a: { ...dev, region: "eu-west-1" },
    b: { ...dev, region: "us-east-2" },
  });
  for (const [flags, count] of [[[], 2], [["--no-cache"], 4]]) {
    assert.deepEqual(await variablesOf(box, flags), { V_A: "eu-west-1", V_B: "us-east-2" });
    assert.equal(reads.length, count);
  }
});

linuxTest("what is cached for one command does not reach another", async (box) => {
  cacheInMemory(box);
  await withVariables(box, { V_A: "a", V_B: "b" });
  assert.deepEqual(await variablesOf(box), { V_A: "a", V_B: "b" });
  assert.deepEqual(await variablesOf(box, ["--env", "V_B"]), { V_B: "b" });
});

test("each store is shown only its own target's token", async (box) => {
  const key = ({ headers }) => JSON.stringify({ token: headers["x-vault-token"] });
  const { clouds, targets: { vault } } = await fakeStores(box, { key });
  const variable = (target) => ({ target, secret: "kv/key", field: "token" });
  writeEnv(box, { V_A: variable("a"), V_B: variable("b") }, {
    a: { ...vault, aud: "a" },
    b: { ...vault, aud: "b" },
  });
  const { V_A, V_B } = await variablesOf(box);
  assert.deepEqual([V_A, V_B].map((token) => clouds.issued.get(token).aud), ["a", "b"]);
});

test("a wrapper gives no other command's target, takes no choices, and records no value", async (box) => {
  const { targets: { dev, entra } } = await fakeStores(box, { key: KEY });
  writeEnv(box, { V_KEY: { target: "dev", secret: "key", for: ["printenv"] } }, {
    dev,
    entra: { ...entra, for: ["tofu"] },
  });
  await box.ok("setup");
  const wrapper = box.path(`${SETUP}/commands/printenv`);
  const all = await box.sh(`CURSOR_ID_MASK=off ${wrapper}`);
  assert.deepEqual(all.match(new RegExp(`^(ARM_|.*${SECRET}).*`, "gm")), [`V_KEY=${KEY}`]);
  assert.equal(await box.sh(`CURSOR_ID_MASK=on ${wrapper} V_KEY`), "[REDACTED V_KEY]\n");
  assertFails(await box.run(`exec --wrapper --target entra -- ${wrapper}`), 2, /nothing else/);
});

test("output to a socket is masked, as Node gives its children one", async (box) => {
  await withVariables(box, { KEY });
  box.write(
    "parent.pl",
    `use Socket; socketpair R, W, AF_UNIX, SOCK_STREAM, 0;
    if (!fork) { open STDOUT, ">&W"; exec @ARGV } close W; print <R>`,
  );
  assert.equal(await box.sh("perl parent.pl cursor-id exec -- printenv KEY"), "[REDACTED KEY]\n");
});

test("no address in the file may take a token over plain HTTP", async (box) => {
  const { code, secrets, entra } = everyKind();
  const url = "http://plain.test";
  for (
    const [env, targets] of [
      [{}, { code: { ...code, url } }],
      [{}, { secrets: { ...secrets, address: url } }],
      [{ A: { target: "entra", secret: `${url}/secrets/a` } }, { entra }],
    ]
  ) {
    writeEnv(box, env, targets);
    assertFails(await box.run("setup --dry-run"), 2, /must use HTTPS/);
  }
});

test("a store that quotes our credential in its refusal does not get it shown", async (box) => {
  const echo = ({ headers }) => {
    const given = headers["x-amz-security-token"] ?? headers["x-vault-token"] ??
      headers.authorization;
    return Response.json({ message: `bad ${given}` }, { status: 403 });
  };
  const { targets } = await fakeStores(box, { echo });
  for (const [target, secret] of [["dev", "echo"], ["data", "echo"], ["vault", "kv/echo"]]) {
    writeEnv(box, { A: { target, secret } }, targets);
    assertFails(await box.run("exec -- true"), 77, /bad (Bearer )?\[token\]/);
  }
});

test("Vault is read only in the target's namespace, and only from a KV engine", async (box) => {
  const { targets: { vault } } = await fakeStores(box);
  const asked = [];
  const address = box.serve(({ url, headers }) => {
    asked.push([url.split("/").at(-3), headers.get("x-vault-namespace")]);
    return Response.json({ auth: { client_token: SECRET }, data: { type: "database" } });
  });
  writeEnv(box, { A: { target: "vault", secret: "db/creds" } }, {
    vault: { ...vault, address, namespace: "shop" },
  });
  assertFails(await box.run("exec -- true"), 2, /not in a KV engine/);
  assert.deepEqual(asked, [["auth", "shop"], ["mounts", "shop"]]);
});

test("a token is not renewed into a folder that is no longer private", async (box) => {
  await box.emulator({ lifetimeMs: 2000, burst: 99 });
  const script = 'chmod 755 "${CURSOR_ID_TOKEN_FILE%/*}"; cat';
  const running = box.start(["exec", "--aud", "a", "--", "sh", "-c", script], { stdin: "open" });
  await until(() => running.stderr.includes("no longer private"));
  await running.input.close();
  assert.equal((await running.done).status, 0);
});
