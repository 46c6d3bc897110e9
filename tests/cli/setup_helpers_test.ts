import assert from "node:assert/strict";
import { assertFails, SECRET, test } from "../support/harness.ts";
import { fakeSts } from "../support/sts.ts";
import { everyKind, fakeClouds, writeTargets } from "../support/targets.ts";

const CHAIN = "printf '[profile chained]\\nsource_profile = dev\\n' >> ~/.aws/config";

async function setUp(box, more = () => ({})) {
  await box.emulator({ burst: 99 });
  const clouds = fakeClouds(box);
  writeTargets(box, { ...everyKind(clouds.url), ...more(clouds.url) });
  await box.ok("setup");
  const helper = (words, options) =>
    box.run(`helper ${words}`, { printsSecrets: true, ...options });
  return { ...clouds, helper };
}

test("git gets a token for exactly the listed places, and never stores it", async (box) => {
  const { calls, replies, helper } = await setUp(box, (url) => ({
    shop: {
      ...everyKind(url).code,
      git: ["https://git.test/acme/shop.git"],
      docker: [],
      username: "s",
    },
  }));
  async function git(action, request) {
    const script = `. ~/.profile; git credential ${action}`;
    const env = { GIT_TERMINAL_PROMPT: "0" };
    return await box.spawn(["sh", "-c", script], { stdin: `${request}\n`, env }).done;
  }
  const userFor = async (url) =>
    /username=(.*)/.exec((await git("fill", `url=${url}`)).stdout)?.[1];
  for (const path of ["acme/lib.git", "acme/shopping"]) {
    assert.equal(await userFor(`https://git.test/${path}`), "x-access-token");
  }
  for (const path of ["acme/shop", "acme/shop.git"]) {
    assert.equal(await userFor(`https://git.test/${path}`), "s");
  }
  const others = [
    ["https", "git.test", "acme-2/a"],
    ["https", "git.test", "acme/../other/a"],
    ["https", "git.test", ""],
    ["http", "git.test", "acme/a"],
    ["https", "git.test:8443", "acme/a"],
    ["https", "git.test.other.test", "acme/a"],
  ];
  for (const [protocol, host, path] of others) {
    assert.equal(await userFor(`${protocol}://${host}/${path}`), undefined);
    const stdin = `protocol=${protocol}\nhost=${host}\npath=${path}\n`;
    assert.deepEqual(await helper("git get", { stdin }), { status: 0, stdout: "", stderr: "" });
  }

  await box.sh("git config --global credential.helper store");
  const { stdout: filled } = await git("fill", "url=https://git.test/acme/lib");
  await git("approve", filled);
  assert.deepEqual([box.stat("home/.git-credentials"), calls.length], [undefined, 2]);
  await git("reject", filled);
  assert.match((await git("fill", "url=https://git.test/acme/lib")).stdout, /password=.*-3\n/);

  Deno.removeSync(box.path("cache"), { recursive: true });
  replies.push(() => Response.json({ error: "access_denied" }, { status: 403 }));
  assertFails(await git("fill", "url=https://git.test/acme/lib"), 128, /access_denied/, /quit/);
});

test("docker gets a token for a listed registry, and its own words for any other", async (box) => {
  const { helper, replies } = await setUp(box, (url) => ({
    hub: { ...everyKind(url).code, git: [], docker: ["docker.io"] },
  }));
  const get = "echo https://registry.test | docker-credential-cursor-id get";
  assert.deepEqual(JSON.parse(await box.sh(`. ~/.profile; ${get}`)), {
    ServerURL: "https://registry.test",
    Username: "x-access-token",
    Secret: `${SECRET}-123-1`,
  });
  assert.deepEqual(await helper("docker get", { stdin: "registry.test:5000" }), {
    status: 1,
    stdout: "credentials not found in native keychain\n",
    stderr: "",
  });
  const hub = "https://index.docker.io/v1/";
  assert.deepEqual(Object.keys(JSON.parse((await helper("docker list")).stdout)), [
    "registry.test",
    hub,
  ]);
  assertFails(await helper("docker store", { stdin: `{"Secret":"${SECRET}"}` }), 0);
  replies.push(() => Response.json({ error: "access_denied" }, { status: 403 }));
  const refused = await helper("docker get", { stdin: hub });
  assert.deepEqual([refused.status, /access_denied/.test(refused.stdout)], [77, true]);
});

test("Vault's helper gives the agent's token only to a target's address", async (box) => {
  const { helper, url, calls } = await setUp(box);
  const at = (VAULT_ADDR) => async (action, stdin) =>
    (await helper(`vault ${action}`, { env: { VAULT_ADDR }, stdin })).stdout;
  const [ours, other] = [at(`${url}/`), at("https://other.test")];
  assert.deepEqual([await other("get"), await at("")("get"), calls.length], ["", "", 0]);
  assert.equal(await ours("get"), `${SECRET}-123-1`);
  await ours("store", "by-hand\n");
  assert.deepEqual([await ours("get"), await other("get")], ["by-hand", ""]);
  assert.equal(box.stat("home/.vault-token"), undefined);
  await ours("erase");
  await other("store", "theirs");
  assert.deepEqual([await ours("get"), await other("get")], [`${SECRET}-123-2`, "theirs"]);
  await other("erase");
  assert.equal(box.stat("home/.vault-token"), undefined);
});

test("a profile's process works with no HOME, from the copy of the targets", async (box) => {
  await setUp(box);
  const forms = fakeSts(box);
  Deno.removeSync(box.path(".cursor"), { recursive: true });
  const process = /credential_process = (.*)/.exec(box.read("home/.aws/config"))[1];
  const { Version, AccessKeyId } = JSON.parse(await box.sh(process, { env: { HOME: "" } }));
  assert.deepEqual([Version, AccessKeyId, forms.length], [1, "0001", 1]);
});

test("the AWS CLI's cache leads into memory, or nowhere, until setup is undone", async (box) => {
  await setUp(box);
  fakeSts(box);
  const cache = "home/.aws/cli/cache";
  const process = /credential_process = (.*)/.exec(box.read("home/.aws/config"))[1];
  await box.sh(process);
  assert.equal(box.stat(cache), undefined);
  await box.sh(CHAIN);
  await Promise.all(Array.from({ length: 4 }, () => box.sh(process)));
  assert.ok(Deno.realPathSync(box.path(cache)).startsWith(box.path("cache/")));
  box.write(`${cache}/keys.json`, "");
  await box.sh(process);
  assert.deepEqual(box.list(cache), ["keys.json"]);
  assert.deepEqual((await box.json("setup")).changes, []);

  Deno.chmodSync(box.path("cache"), 0o777);
  await box.sh(`${process}; ! test -e ${cache}`);
  await box.ok("setup --undo");
  assert.deepEqual(box.list("home/.aws/cli"), []);
});

test("a home that cannot take the link gets keys only if the AWS CLI cannot save any", async (box) => {
  await setUp(box);
  fakeSts(box);
  await box.sh(`${CHAIN}; mkdir -p ~/.aws/cli/cache; chmod 500 ~/.aws/cli`);
  await box.dropRoot();
  const process = /credential_process = (.*)/.exec(box.read("home/.aws/config"))[1];
  assertFails(await box.spawn(["sh", "-c", process]).done, 1, /cannot write .*cli.cache/);
  await box.sh(`chmod 500 ~/.aws/cli/cache; ${process}`);
});

test("Vault's helper finds the flag of a vault that starts it through a shell", async (box) => {
  const { url } = await setUp(box);
  box.write("old-vault", 'sh -c "cursor-id helper vault get; :"; :');
  const get = (address) => box.sh(`sh old-vault -address=${address}`, { env: { VAULT_ADDR: url } });
  assert.deepEqual([await get("http://127.0.0.1:2"), await get(url)], ["", `${SECRET}-123-1`]);
});

test("any target that has a token can serve git and docker", async (box) => {
  const { helper } = await setUp(box, (url) => ({
    secrets: { ...everyKind(url).secrets, docker: ["vault.test"] },
    api: { ...everyKind().api, git: ["https://own.test"], username: "agent" },
  }));
  const stdin = "protocol=https\nhost=own.test\npath=a\n\n";
  assert.match(await box.sh("git credential fill", { stdin }), /username=agent\npassword=eyJ/);
  const { stdout } = await helper("docker get", { stdin: "vault.test" });
  assert.equal(JSON.parse(stdout).Secret, `${SECRET}-123-1`);
  writeTargets(box, { dev: { ...everyKind().dev, git: ["https://own.test"] } });
  assertFails(await box.run("setup"), 2, /"targets.dev.git" is not a known key/);
});
