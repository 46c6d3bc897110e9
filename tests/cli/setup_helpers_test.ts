import assert from "node:assert/strict";
import { agentTest } from "../support/agent_home.ts";
import { assertFails, SECRET, until } from "../support/harness.ts";
import { fakeSts } from "../support/sts.ts";
import { asVault, everyKind, fakeClouds, PROVIDER, writeTargets } from "../support/targets.ts";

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

agentTest("git gets a token for exactly the listed places, and never stores it", async (box) => {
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

agentTest(
  "docker gets a token for a listed registry, and its own words for any other",
  async (box) => {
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
  },
);

agentTest("Vault's helper gives the agent's token only to a target's address", async (box) => {
  const { url, calls } = await setUp(box);
  const at = (VAULT_ADDR) => (action, stdin) =>
    box.sh(asVault(box, `cursor-id helper vault ${action}`), { env: { VAULT_ADDR }, stdin });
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

agentTest("a profile's process works with no HOME, from the copy of the targets", async (box) => {
  await setUp(box);
  const forms = fakeSts(box);
  Deno.removeSync(box.path(".cursor"), { recursive: true });
  const process = /credential_process = (.*)/.exec(box.read("home/.aws/config"))[1];
  const { Version, AccessKeyId } = JSON.parse(await box.sh(process, { env: { HOME: "" } }));
  assert.deepEqual([Version, AccessKeyId, forms.length], [1, "0001", 1]);
});

agentTest("the AWS CLI's cache leads into memory, or nowhere, while a caller runs", async (box) => {
  await setUp(box);
  fakeSts(box);
  const cache = "home/.aws/cli/cache";
  const process = /credential_process = (.*)/.exec(box.read("home/.aws/config"))[1];
  async function startCaller() {
    const caller = box.spawn(["sh", "-c", `${process}; ${process}; echo called; read _`], {
      stdin: "open",
    });
    await until(() => caller.stdout.includes("called"));
    return () => (caller.kill("SIGKILL"), caller.done);
  }
  const isRestored = () =>
    box.list("home/.aws/cli").join() === "cache" && box.stat(cache).isDirectory;
  await box.sh(process);
  assert.equal(box.stat(cache), undefined);

  await box.sh(CHAIN);
  box.write(`${cache}/mine.json`, "");
  const [endLast, ...endOthers] = await Promise.all(Array.from({ length: 4 }, startCaller));
  box.write(`${cache}/keys.json`, "");
  for (const end of endOthers) await end();
  await box.ok("helper aws-cache");
  assert.ok(Deno.realPathSync(box.path(cache)).startsWith(box.path("cache/")));
  assert.deepEqual(box.list(cache), ["keys.json"]);
  assert.deepEqual((await box.json("setup")).changes, []);
  await endLast();
  await until(isRestored);
  assert.deepEqual(box.list(cache), ["mine.json"]);

  Deno.chmodSync(box.path("cache"), 0o777);
  await box.sh(`${process}; ! test -e ${cache}`);
  await until(isRestored);
});

agentTest("a link that outlived its memory is dropped by setup and by a new shell", async (box) => {
  await setUp(box);
  const cache = box.path("home/.aws/cli/cache");
  for (const script of ["cursor-id setup", ". ~/.profile"]) {
    await box.sh(`mkdir -p ~/.aws/cli; ln -s "$PWD/gone/cursor-id-aws-cli" ${cache}; ${script}`);
    assert.equal(box.stat(cache), undefined);
  }
});

agentTest(
  "a home that cannot take the link gets keys only if the AWS CLI cannot save any",
  async (box) => {
    await setUp(box);
    fakeSts(box);
    await box.sh(`${CHAIN}; mkdir -p ~/.aws/cli/cache; chmod 500 ~/.aws/cli`);
    const process = /credential_process = (.*)/.exec(box.read("home/.aws/config"))[1];
    assertFails(await box.spawn(["sh", "-c", process]).done, 1, /cannot write .*aws.cli/);
    await box.sh(`chmod 500 ~/.aws/cli/cache; ${process}`);
  },
);

agentTest(
  "Vault's helper finds the flag of a vault that starts it through a shell",
  async (box) => {
    const { url } = await setUp(box);
    const vault = asVault(box, 'sh -c "cursor-id helper vault get; :"');
    const get = (address) => box.sh(`${vault} -address=${address}`, { env: { VAULT_ADDR: url } });
    assert.deepEqual([await get("http://127.0.0.1:2"), await get(url)], ["", `${SECRET}-123-1`]);
  },
);

agentTest("any target that has a token can serve git and docker", async (box) => {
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

agentTest("Vault's helper refuses a caller whose server it cannot know", async (box) => {
  const { helper, url, calls } = await setUp(box);
  const env = { VAULT_ADDR: url };
  assertFails(await helper("vault get", { env }), 2, /VAULT_TOKEN=\$\(cursor-id token secrets\)/);
  box.write("home/.vault-token", "mine");
  assert.deepEqual([(await helper("vault get", { env })).stdout, calls.length], ["mine", 0]);
});

agentTest("Vault's helper chooses by the namespace, however it is given", async (box) => {
  const { url, calls } = await setUp(box, (url) => ({
    a: { ...everyKind(url).secrets, namespace: "a" },
    b: { ...everyKind(url).secrets, namespace: "b/" },
  }));
  const vault = asVault(box, "cursor-id helper vault get --no-cache");
  for (
    const [VAULT_NAMESPACE, flags, expected] of [
      ["a/", "", "a"],
      ["b", "", "b/"],
      ["a", "-namespace=b", "b/"],
      ["", "-ns a/ --namespace b", "a"],
      ["a/child", "", "a"],
      ["ab", "", undefined],
    ]
  ) {
    await box.sh(`${vault} ${flags}`, { env: { VAULT_ADDR: url, VAULT_NAMESPACE } });
    assert.equal(calls.at(-1).headers["x-vault-namespace"], expected);
  }
});

agentTest("an unlisted address that our rules catch gets the login it had before", async (box) => {
  await setUp(
    box,
    (url) => ({ code: { ...everyKind(url).code, git: ["https://git.test/acme/lib"] } }),
  );
  await box.sh("git config --global credential.helper store; cursor-id setup");
  box.write("home/.git-credentials", "https://me:mine@git.test\n");
  const fill = (url) =>
    box.sh(`echo "url=$(git ls-remote --get-url ${url})" | git credential fill`);
  assert.match(await fill("https://git.test/acme/library"), /username=me\npassword=mine\n/);
  assert.match(await fill("git@git.test:ACME/Lib.git"), new RegExp(`password=${SECRET}`));
  const untouched = "git@git.test:acme/shop.git";
  assert.equal(await box.sh(`git ls-remote --get-url ${untouched}`), `${untouched}\n`);
});

agentTest("a Google token without a service account stands on a new token", async (box) => {
  const { calls } = await setUp(box, () => ({ data: { type: "gcp", provider: PROVIDER } }));
  const earlier = await box.ok(`issue --aud //iam.googleapis.com/${PROVIDER}`);
  await box.ok("token data --min-ttl 4m", { printsSecrets: true });
  assert.notEqual(calls[0].presented, earlier.trim());
});

agentTest("with no socket, setup and each hook say how to undo", async (box) => {
  writeTargets(box, everyKind());
  assert.match(await box.ok("setup"), /cursor-id setup --undo/);
  const git = "printf 'protocol=https\\nhost=git.test\\npath=acme/a\\n' | cursor-id helper git get";
  const hooks = [git, "cursor-id helper aws dev", "cursor-id issue --aud a --format kubectl"];
  for (const hook of hooks) {
    const result = await box.spawn(["sh", "-c", `${hook} --timeout 200ms`]).done;
    assertFails(result, 69, /cursor-id setup --undo/);
  }
});
