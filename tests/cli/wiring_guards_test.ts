// Each check that keeps a token from the wrong server, program or file.
import assert from "node:assert/strict";
import { parseGitRequest, targetForGit } from "../../lib/wiring/git/places.ts";
import { agentTest } from "../support/agent_home.ts";
import { assertFails, SECRET, until } from "../support/harness.ts";
import { fakeSts } from "../support/sts.ts";
import { asVault, everyKind, fakeClouds, SETUP, writeTargets } from "../support/targets.ts";

const ELSEWHERE = "http://127.0.0.1:3";

async function setUp(box, more = () => ({})) {
  await box.emulator({ burst: 99 });
  const clouds = fakeClouds(box);
  writeTargets(box, { ...everyKind(clouds.url), ...more(clouds.url) });
  await box.ok("setup");
  return clouds;
}

/** Bash under another program's name. */
function impostor(box, name) {
  const path = box.path(`bin/${name}`);
  Deno.symlinkSync("/bin/bash", path);
  return path;
}

Deno.test("git's request cannot pass one server or place off as another", () => {
  const [host, lower, upper] = ["", "/acme", "/Acme"].map((path) => ({
    git: [`https://git.test${path}`],
  }));
  const chosen = (request) => {
    const { url } = parseGitRequest(request.replaceAll(" ", "\n"));
    return url && targetForGit([host, lower, upper], url);
  };
  for (
    const [request, expected] of [
      ["protocol=https host=git.test path=acme/a", lower],
      ["protocol=https host=git.test path=Acme/a", upper],
      ["protocol=https host=git.test path=other/%2e%2e/acme/a", host],
      ["protocol=https host=git.test path=other\\..\\acme/a", host],
      ["protocol=https host=git.test.git path=a"],
      ["protocol=https host=git.test/.other.test path=a"],
      ["protocol=https host= path=git.test/a"],
      ["protocol=https://git.test/ host=other.test path=a"],
      ["protocol=https host=git.test host=other.test path=a"],
    ]
  ) assert.equal(chosen(request), expected, request);
});

agentTest("Vault's token goes to no other address, daemon or look-alike", async (box) => {
  const { url, calls } = await setUp(box, (url) => ({
    far: { ...everyKind(url).secrets, address: ELSEWHERE },
  }));
  const get = "cursor-id helper vault get";
  const run = (script, env) =>
    box.spawn(["sh", "-c", script], { env: { VAULT_ADDR: url, ...env } }).done;
  const unlisted = "http://127.0.0.1:4";
  for (
    const [flags, env] of [
      ["", { VAULT_AGENT_ADDR: unlisted }],
      [`-agent-address=${unlisted}`],
      [`--address ${unlisted}`],
    ]
  ) {
    const { status, stdout } = await run(`${asVault(box, get)} ${flags}`, env);
    assert.deepEqual([status, stdout], [0, ""], flags);
  }
  const contradicted = await run(`${asVault(box, get)} -address=${url}`, { VAULT_ADDR: ELSEWHERE });
  assertFails(contradicted, 2, /two addresses/);

  for (const name of ["agent", "read"]) box.write(name, `${get}; exit $?`);
  assertFails(await run(`${impostor(box, "vault")} agent`), 2, /only the vault command/);
  assertFails(await run(`${impostor(box, "vault-sync")} read`), 2, /only the vault command/);
  assert.equal(calls.length, 0);
  assert.equal((await run("vault read")).stdout, `${SECRET}-123-1`);
});

agentTest("one Vault's settings are not used for another", async (box) => {
  await setUp(box, (url) => ({ secrets: { ...everyKind(url).secrets, namespace: "a" } }));
  const inShell = (env) => box.sh('. ~/.profile; echo "$VAULT_NAMESPACE"', { env });
  assert.deepEqual([await inShell({}), await inShell({ VAULT_ADDR: ELSEWHERE })], ["a\n", "\n"]);
  const env = { VAULT_AGENT_ADDR: ELSEWHERE, VAULT_CACERT: box.path(`${SETUP}/other.ca.pem`) };
  assert.doesNotMatch(await box.ok("exec --target secrets -- env", { env }), /AGENT_ADDR|CACERT/);
});

agentTest("gcloud keeps no token on the disk, and no proxy sees Azure's", async (box) => {
  await setUp(box);
  assert.match(box.read("home/.config/gcloud/access_tokens.db"), /cursor_id_saves_no_token/);
  assert.equal((await box.json("setup --print-env")).CLOUDSDK_CORE_DISABLE_FILE_LOGGING, "true");
  const env = { no_proxy: "mine.test" };
  const shown = await box.ok("exec --target data --target entra -- env", { env });
  assert.ok(shown.includes(`CLOUDSDK_CONFIG=${box.path("cache")}/`));
  assert.equal(shown.match(/^no_proxy=mine.test,127.0.0.1$/gim).length, 2);
});

agentTest("each Kubernetes context sends its own audience to its own server", async (box) => {
  const { url } = await setUp(box, () => ({
    far: { type: "kubernetes", server: ELSEWHERE, aud: "far" },
  }));
  const { contexts, clusters, users } = JSON.parse(box.read(`${SETUP}/kubeconfig`));
  const named = (list, wanted) => list.find(({ name }) => name === wanted);
  assert.deepEqual(
    contexts.map(({ context }) => [
      named(clusters, context.cluster).cluster.server,
      named(users, context.user).user.exec.args.at(-1),
    ]),
    [[url, "--aud=k8s"], [ELSEWHERE, "--aud=far"]],
  );
});

/** A home with a chained profile. Returns a command that fetches the target's keys. */
async function setUpChain(box) {
  await setUp(box);
  fakeSts(box);
  await box.sh("printf '[profile chained]\\nsource_profile = dev\\n' >> ~/.aws/config");
  return "cursor-id helper aws dev > /dev/null";
}

const isRestored = (box) => !box.stat("home/.aws/cli") || box.list("home/.aws/cli").length === 0;

agentTest("the AWS CLI's cache is a link for just the calls that may save keys", async (box) => {
  const fetchKeys = await setUpChain(box);
  impostor(box, "aws");
  const report = "if test -L ~/.aws/cli/cache; then echo link; fi";
  box.write("call", `${fetchKeys}; ${report}`);
  box.write("wrapper", `sh -c '${fetchKeys}; :'; cursor-id helper aws-cache; ${report}`);
  for (
    const [command, expected] of [
      ["aws call --profile dev", ""],
      ["aws call --prof=chained", "link\n"],
      ["AWS_PROFILE=chained aws call", "link\n"],
      ["aws wrapper", "link\n"],
      ["touch ~/.aws/cli/alias; aws call; rm ~/.aws/cli/alias", "link\n"],
    ]
  ) {
    assert.equal(await box.sh(command), expected, command);
    await until(() => isRestored(box));
  }
});

agentTest("once two agents share a user, neither reuses a chained profile's keys", async (box) => {
  const fetchKeys = await setUpChain(box);
  const findsKeys = async () =>
    await box.sh(`${fetchKeys}; ls ~/.aws/cli/cache/; touch ~/.aws/cli/cache/keys.json`) !== "";
  assert.deepEqual([await findsKeys(), await findsKeys()], [false, true]);
  box.env.CURSOR_AGENT_SOCKET = box.path("second.sock");
  await box.emulator();
  assert.deepEqual([await findsKeys(), await findsKeys()], [false, false]);
  await until(() => isRestored(box));
});
