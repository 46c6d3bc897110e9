// Real gh, npm, git and crane, with secrets from real Vault and from moto.
import assert from "node:assert/strict";
import { parseJsonc } from "../../lib/system/jsonc.ts";
import { DEFAULT_MOUNT } from "../../lib/targets/vault/settings.ts";
import { furnishAgentHome } from "../support/agent_home.ts";
import { assertFails, claimsOf, SECRET, until } from "../support/harness.ts";
import { AS_ADMIN, SECRETS_BIN, startMoto } from "../support/moto.ts";
import { documented, interopTest, makeCertificate } from "../support/programs.ts";
import {
  cacheInMemory,
  filesWithSecrets,
  variablesOf,
  withVariables,
  writeEnv,
} from "../support/secret_stores.ts";
import { ROLE } from "../support/sts.ts";
import { AS_ROOT, startVault } from "../support/vault_server.ts";

const DEV = { type: "aws", role: ROLE, region: "eu-west-1" };

/** Starts Vault with a role `agent` that has this policy, and returns its target. */
async function vaultWith(box, policy) {
  await startVault(box);
  box.write("policy.hcl", policy);
  await box.sh(
    `vault policy write read policy.hcl
    cursor-id trust vault --aud vault --team 123 --name agent --token-policy read >role.json 2>steps
    grep -v 'cursor-id issue' steps | sh -e`,
    AS_ROOT,
  );
  return { type: "vault", address: box.env.VAULT_ADDR, role: "agent", aud: "vault" };
}

/** A broker like octo-sts, and GitHub's git and API, which take only the broker's latest token. */
async function startGitHub(box) {
  await box.sh(`git init -q source; cd source; echo hello >file; git add .
    git -c user.name=t -c user.email=t@example.com commit -qm start
    git clone -q --bare . ../served/acme/lib; git -C ../served/acme/lib update-server-info`);
  const tokens = [];
  const agents = [];
  const url = box.serve(async (request) => {
    const { pathname, search } = new URL(request.url);
    const [scheme, given = ""] = request.headers.get("authorization")?.split(" ") ?? [];
    if (pathname + search === "/sts/exchange?scope=acme/lib&identity=agent") {
      assert.equal(claimsOf(given).aud, "octo-sts.dev");
      agents.push(claimsOf(given).cloud_agent_id);
      tokens.push(`ghs_${SECRET}_${crypto.randomUUID()}`);
      return Response.json({ token: tokens.at(-1) });
    }
    if (!tokens.includes(scheme === "Basic" ? atob(given).split(":")[1] : given)) {
      return new Response("{}", {
        status: 401,
        headers: { "WWW-Authenticate": 'Basic realm="t"' },
      });
    }
    if (pathname === "/api/graphql") {
      const nodes = [{ number: 7, title: "Fix the till", state: "OPEN", headRefName: "fix" }];
      return Response.json({ data: { repository: { pullRequests: { totalCount: 1, nodes } } } });
    }
    return await Deno.readFile(box.path(`served${pathname}`))
      .then((bytes) => new Response(bytes), () => new Response(null, { status: 404 }));
  }, await makeCertificate(box));
  const ca = box.path("ca.crt");
  Object.assign(box.env, { SSL_CERT_FILE: ca, GIT_SSL_CAINFO: ca, GH_HOST: new URL(url).host });
  return { url, tokens, agents };
}

interopTest("after only setup, gh, npm and git work for an agent and for the next", async (box) => {
  cacheInMemory(box);
  let emulator = await box.emulator({ claims: { cloud_agent_id: "bc-1" }, burst: 99 });
  const moto = await startMoto(box);
  const { address } = await vaultWith(box, 'path "secret/data/*" { capabilities = ["read"] }');
  const github = await startGitHub(box);
  const npmToken = `npm_${SECRET}_token`;
  const registry = box.serve(({ headers }) =>
    headers.get("authorization") === `Bearer ${npmToken}`
      ? Response.json({ username: "agent" })
      : new Response("{}", { status: 401 })
  );
  // The admin's own commands must leave no trace in the agent's home.
  const admin = { env: { ...AS_ROOT.env, ...AS_ADMIN.env } };
  await box.sh(
    `vault kv put secret/shop stripe=sk_${SECRET}_live npm=${npmToken}
    aws secretsmanager create-secret --name shop/db --secret-string '{"url":"pg://${SECRET}@db"}'`,
    admin,
  );
  delete box.env.VAULT_ADDR;

  const guide = documented("docs/secrets.md", '"STRIPE_KEY"')
    .replace("https://vault.example", address)
    .replace("https://octo-sts.dev", github.url).replace("https://github.com", github.url);
  const { targets, env } = parseJsonc(guide);
  // gh reads this variable for any host but github.com.
  env.GH_ENTERPRISE_TOKEN = env.GH_TOKEN;
  env.NPM_TOKEN = { target: "secrets", secret: "secret/shop", field: "npm", for: ["npm"] };
  writeEnv(box, env, targets);
  box.write("package.json", {
    scripts: { test: 'echo "db=$DATABASE_URL stripe=$STRIPE_KEY gh=$GH_TOKEN" && gh auth token' },
  });
  box.write(".npmrc", `registry=${registry}\n${registry.slice(5)}/:_authToken=\${NPM_TOKEN}\n`);
  for (const name of ["server", "refund"]) {
    box.write(name, `#!/bin/sh\necho ${name} $DATABASE_URL $STRIPE_KEY $GH_TOKEN\n`, 0o755);
  }
  box.write("bin/psql", "#!/bin/sh\n", 0o755);
  Deno.symlinkSync(`${SECRETS_BIN}/gh`, box.path("bin/gh"));
  furnishAgentHome(box, github.url);
  // A login shell resets the PATH.
  box.write("home/.profile", `PATH='${box.env.PATH}'\n${box.read("home/.profile")}`);
  Object.assign(box.env, {
    GH_NO_UPDATE_NOTIFIER: "1",
    GH_TELEMETRY: "false",
    DO_NOT_TRACK: "1",
    npm_config_update_notifier: "false",
  });
  await box.ok("setup");

  async function shell(script) {
    const result = await box.spawn(["bash", "-elc", script]).done;
    assertFails(result, 0);
    assert.ok(!result.stdout.includes(SECRET), result.stdout);
    return result.stdout;
  }
  for (const agent of ["bc-1", "bc-2"]) {
    const requestsBefore = moto.requests();
    const output = await shell(documented("docs/secrets.md", "gh pr list"));
    assert.match(output, /^db=\[REDACTED DATABASE_URL\] stripe= gh=\n\[REDACTED GH_\w*TOKEN\]$/m);
    assert.match(output, /^7\tFix the till/m);
    assert.match(
      output,
      /^server \[REDACTED DATABASE_URL\] \[REDACTED STRIPE_KEY\] \[REDACTED GH/m,
    );
    assert.match(output, /^refund \[REDACTED STRIPE_KEY\]$/m);
    assert.match(output, /0 errors/);
    assert.equal(await shell("npm whoami"), "agent\n");
    await shell(`git clone -q ${github.url}/acme/lib ${agent}; env`);
    assert.equal(box.read(`${agent}/file`), "hello\n");
    assert.deepEqual(await filesWithSecrets(box), []);
    assert.deepEqual([...new Set(github.agents.splice(0))], [agent]);
    // The role and the secret, once for the commands and once for doctor.
    await until(() => moto.requests() >= requestsBefore + 4);

    // The next agent has the same disk and even the same cache, and none of these tokens works.
    github.tokens.length = 0;
    await emulator.close();
    emulator = await box.emulator({ claims: { cloud_agent_id: "bc-2" }, burst: 99 });
    await box.sh(
      `vault auth disable cursor; cursor-id trust vault --aud vault --team 123 --name agent \
        --token-policy read >role.json 2>steps; grep -v 'cursor-id issue' steps | sh -e`,
      { env: { ...admin.env, VAULT_ADDR: address } },
    );
  }
});

interopTest("Vault's KV of either version is read, and its refusals are explained", async (box) => {
  await box.emulator({ burst: 99 });
  const paths = ["secret/data/shop/*", "team/old/*", "cubbyhole/*", "sys/mounts"];
  const policy = paths.map((path) => `path "${path}" { capabilities = ["read"] }`).join("\n");
  const vault = await vaultWith(box, policy);
  await box.sh(
    `vault secrets enable -path=team/old -version=1 kv
    vault kv put team/old/a data=one
    vault kv put 'secret/shop/a b#é' data=two
    vault kv put secret/shop/gone a=1; vault kv delete secret/shop/gone
    vault kv put secret/other a=later`,
    AS_ROOT,
  );
  writeEnv(box, {
    V_OLD: { target: "vault", secret: "team/old/a", field: "data" },
    V_NEW: { target: "vault", secret: "/secret/shop/a b#é", field: "data" },
    V_WHOLE: { target: "vault", secret: "team/old/a" },
  }, { vault });
  assert.deepEqual(await variablesOf(box), {
    V_OLD: "one",
    V_NEW: "two",
    V_WHOLE: '{"data":"one"}',
  });

  for (
    const [secret, status, ...patterns] of [
      ["secret/shop/absent", 2, /KEY: Vault answered 404: there is no such secret/],
      ["secret/shop/gone", 2, /404/],
      ["unmounted/a", 77, /403: preflight/, /"read" on unmounted\/a/],
      ["sys/mounts", 2, /not in a KV engine/],
      ["secret/other", 77, /403: permission denied/, /"read" on secret\/data\/other/],
    ]
  ) {
    writeEnv(box, { V_KEY: { target: "vault", secret, field: "a" } }, { vault });
    assertFails(await box.run("exec -- true"), status, ...patterns);
  }
  // The cached token is from before the grant.
  await box.sh(
    `echo 'path "secret/data/other" { capabilities = ["read"] }' | vault policy write more -
    vault write auth/cursor/role/agent role_type=jwt token_policies=more`,
    AS_ROOT,
  );
  assert.deepEqual(await variablesOf(box), { V_KEY: "later" });
});

interopTest(
  "moto checks each signature and permission, and gives docker a password",
  async (box) => {
    await box.emulator();
    const { url } = await startMoto(box);
    const allow = (Action, extra = {}) =>
      JSON.stringify({ Version: "2012-10-17", Statement: [{ Effect: "Allow", Action, ...extra }] });
    const actions = ["secretsmanager:GetSecretValue", "ecr:GetAuthorizationToken"];
    const grant = (actions) =>
      `aws iam put-role-policy --role-name ci --policy-name p \
      --policy-document '${allow(actions, { Resource: "*" })}'`;
    const enforce = async (isOn) =>
      (await fetch(`${url}/moto-api/reset-auth`, { method: "POST", body: isOn ? "0" : "inf" }))
        .text();
    const arn = await box.sh(
      `aws iam create-role --role-name ci >/dev/null \
      --assume-role-policy-document '${allow("sts:AssumeRole", { Principal: { AWS: "*" } })}'
    ${grant(actions)}
    aws ssm put-parameter --name /shop/key --type SecureString --value é-secure >/dev/null
    aws secretsmanager create-secret --name far --secret-binary ZmFy --region us-east-2 \
      --query ARN --output text`,
      AS_ADMIN,
    );
    const registry = "123456789012.dkr.ecr.us-east-2.amazonaws.com";
    writeEnv(box, {
      V_FAR: { target: "dev", secret: arn },
      V_PARAMETER: { target: "dev", parameter: "/shop/key" },
    }, { dev: { ...DEV, docker: [registry] } });
    await box.ok("setup");
    assert.deepEqual(await variablesOf(box), { V_FAR: "far", V_PARAMETER: "é-secure" });

    await enforce(true);
    assert.deepEqual(await variablesOf(box, ["--env", "V_FAR"]), { V_FAR: "far" });
    const login = JSON.parse(await box.sh(`. ~/.profile; echo ${registry} | crane auth get`));
    assert.deepEqual(login, { ...login, Username: "AWS", Secret: "123456789012-auth-token" });
    assertFails(await box.run("exec --env V_PARAMETER -- true"), 77, /grant ssm:GetParameter/);
    await enforce(false);
    writeEnv(box, { KEY: { target: "dev", secret: "absent" } }, { dev: DEV });
    await box.ok("setup");
    assertFails(await box.run("exec -- true"), 2, /KEY: .*ResourceNotFoundException: .*can't find/);
  },
);

interopTest("in a terminal a wrapped command keeps it, unmasked, and gets Ctrl-C", async (box) => {
  await withVariables(box, { KEY: "a-visible-value" }, { KEY: { for: ["node"] } });
  await box.ok("setup");
  box.write(
    "child.js",
    `process.on("SIGINT", () => process.exit(3));
    process.stdin.resume();
    console.log(process.stdin.isTTY, process.stdout.isTTY, process.stderr.isTTY, process.env.KEY);`,
  );
  const tmux = async (...args) =>
    (await box.spawn(["tmux", "-S", box.path("tmux"), ...args]).done).stdout;
  const shows = (text) =>
    until(async () => (await tmux("capture-pane", "-p")).includes(text), text);
  await tmux("-f", "/dev/null", "new-session", "-d", "bash");
  box.defer(() => tmux("kill-server"));
  await tmux("send-keys", "node child.js; echo status $?", "Enter");
  await shows("true true true a-visible-value");
  await tmux("send-keys", "C-c");
  await shows("status 3");
});

interopTest("a Vault role whose tokens have few uses still gives every secret", async (box) => {
  await box.emulator({ burst: 1e6, mintsPerMinute: 1e6 });
  const vault = await vaultWith(box, 'path "secret/data/*" { capabilities = ["read"] }');
  await box.sh("for n in 1 2 3; do vault kv put secret/$n key=$n; done", AS_ROOT);
  const env = [1, 2, 3].map((
    n,
  ) => [`V_${n}`, { target: "vault", secret: `secret/${n}`, field: "key" }]);
  writeEnv(box, Object.fromEntries(env), { vault });
  const role = `${box.env.VAULT_ADDR}/v1/auth/${DEFAULT_MOUNT}/role/agent`;
  const body = JSON.stringify({ role_type: "jwt", token_num_uses: 1 });
  assert.ok((await fetch(role, { method: "POST", headers: { "X-Vault-Token": "root" }, body })).ok);
  assert.deepEqual(await variablesOf(box), { V_1: "1", V_2: "2", V_3: "3" });
});
