import assert from "node:assert/strict";
import { manyAgents } from "../support/agents.ts";
import { assertFails } from "../support/harness.ts";
import { testIssuer } from "../support/issuer.ts";
import { documented, interopTest, makeCertificate } from "../support/programs.ts";
import { advisedFile } from "../support/trust_policies.ts";
import { AS_ROOT, mountOtherIssuer, startVault } from "../support/vault_server.ts";

const [SHOP, LIB, OTHER] = ["shop", "lib", "other"].map((name) => `github.com/acme/${name}`);
const TRUST = "cursor-id trust vault --aud vault --team 123";

/** Runs the lines that `trust` prints as a person would: in a shell that carries on after errors. */
async function paste(box, trust, shell = "sh") {
  const printed = await box.spawn(["sh", "-ec", trust]).done;
  assertFails(printed, 0);
  const lines = printed.stderr.trim().split("\n");
  const result = await box.spawn([shell, "-c", lines.slice(0, -1).join("\n")], AS_ROOT).done;
  return { ...result, login: lines.at(-1), advice: printed.stderr };
}

async function apply(box, trust) {
  const { status, stderr, login } = await paste(box, trust);
  assert.deepEqual({ status, stderr }, { status: 0, stderr: "" });
  return login;
}

interopTest("Vault, set up by trust's own commands, admits only the right agents", async (box) => {
  const runAs = await manyAgents(box);
  await startVault(box);
  const login = await apply(box, documented("docs/trust.md", "--token-policy deploy"));
  const admitted = async (claims) => assert.match((await runAs(login, claims)).stdout, /^hvs\./);
  const refused = async (claims) => assertFails(await runAs(login, claims), 2, /claim/);

  assert.equal(documented("docs/trust.md", "auth/cursor/login").trim(), login);
  await admitted({});
  const renew = `VAULT_TOKEN=$(${login}) vault token renew -increment=768h -format=json`;
  assert.ok(JSON.parse((await runAs(renew)).stdout).auth.lease_duration <= 3600);
  await refused({ team_id: "999" });
  await refused({ repo_urls: [SHOP, OTHER] });
  await refused({ repo_urls: [OTHER, SHOP] });
  await refused({ repo_urls: undefined });

  await apply(box, `${TRUST} --repo ${SHOP} --repo ${LIB} > role.json`);
  await admitted({ repo_urls: [LIB, SHOP] });
  await refused({ repo_urls: [SHOP, OTHER] });
  await refused({ repo_urls: [SHOP, LIB, OTHER] });

  await apply(box, `${TRUST} --repo ${SHOP} --repo ${LIB} --claim repo_count=1 > role.json`);
  await admitted({ repo_urls: [LIB] });
  await refused({ repo_urls: [LIB, OTHER] });

  await apply(box, `${TRUST} --sub 'service_account:*' > role.json`);
  await admitted({ owner_service_account_id: "ci" });
  await refused({ owner_service_account_id: "ci", team_id: "1234" });
  await refused({});
});

interopTest("Vault and verify agree on the manual's policy", async (box) => {
  const runAs = await manyAgents(box, await makeCertificate(box));
  await startVault(box);
  box.write("policy.jsonc", documented("docs/trust.md", "// policy.jsonc"));
  const flags = "--policy policy.jsonc --aud vault --ca-file ca.crt";
  const login = await apply(
    box,
    `cursor-id trust vault ${flags} --mount agents/cursor > roles.json`,
  );
  const ci = { owner_service_account_id: "ci", team_id: undefined, branch_name: "release/2" };
  for (
    const [claims, isAccepted] of [
      [{}, true],
      [ci, true],
      [{ agent_runtime: "self_hosted" }, false],
      [{ repo_urls: [LIB] }, false],
      [{ ...ci, branch_name: "main" }, false],
      [{ ...ci, agent_runtime: "self_hosted" }, false],
    ]
  ) {
    const results = [
      await runAs(`${login} || ${login.replace("agent-1", "agent-2")}`, claims),
      await runAs(`cursor-id issue --aud vault | cursor-id verify ${flags}`, claims),
    ];
    assert.deepEqual(results.map(({ status }) => status), isAccepted ? [0, 0] : [2, 1]);
  }
});

interopTest("Vault allows an expired token as long as verify does", async (box) => {
  const issuer = await testIssuer(box);
  await startVault(box);
  for (
    const [policy, secondsAgo, isAccepted] of [
      [{ aud: "vault" }, 31, false],
      [{ leeway: "0s" }, 2, false],
      [{ leeway: "5m" }, 90, true],
    ]
  ) {
    const flags = `--aud vault --sub user:42 --policy ${box.write("policy", policy)}`;
    await apply(box, `cursor-id trust vault ${flags} > role.json`);
    const exp = Math.floor(Date.now() / 1000) - secondsAgo;
    const stdin = await issuer.sign({ aud: "vault", iat: exp - 300, nbf: exp - 305, exp });
    const login = "vault write auth/cursor/login role=cursor-agent jwt=-";
    const results = [
      await box.spawn(login.split(" "), { stdin }).done,
      await box.run(`verify ${flags}`, { stdin }),
    ];
    assert.deepEqual(results.map(({ status }) => status), isAccepted ? [0, 0] : [2, 1]);
  }
});

interopTest("trust's commands name the roles of rules that the policy has lost", async (box) => {
  await testIssuer(box);
  await startVault(box);
  box.env.VAULT_FORMAT = "json";
  const trust =
    "cursor-id trust vault --aud v --policy policy --name Web | tee role.json > roles.json";
  await apply(box, `${TRUST} --name web-other > role.json`);
  box.write("policy", { rules: [{ team: 1 }, { team: 2 }, { team: 3 }] });
  await apply(box, trust);
  box.write("policy", { rules: [{ team: 1 }, { team: 2 }] });
  const { status, stderr } = await paste(box, trust);
  assert.equal(status, 0);
  assert.match(stderr, /^The role web-3 .* vault delete auth\/cursor\/role\/web-3\n$/);
  await box.sh(stderr.split(": ")[1], AS_ROOT);
  box.write("policy", { rules: [{ team: 1 }] });
  assert.match((await paste(box, trust)).stderr, /^The role web-1 .*\nThe role web-2 .*\n$/);
});

interopTest("trust's commands stop at a mount that serves another issuer", async (box) => {
  const other = await testIssuer(box);
  const runAs = await manyAgents(box);
  await startVault(box);
  await mountOtherIssuer(box, { mount: "jwt", issuer: other.url });
  const state = () => box.sh("vault read auth/jwt/config; vault list auth/jwt/role", AS_ROOT);
  const before = await state();

  await apply(box, `${TRUST} > role.json`);
  for (const shell of ["sh", "bash", "zsh"]) {
    const pasted = await paste(box, `${TRUST} --mount jwt > role.json`, shell);
    assertFails(pasted, 1, /No role was written.*another --mount/);
  }

  assert.equal(await state(), before);
  const login = "vault write -field=token auth/jwt/login role=ci jwt=-";
  assert.match(await box.sh(login, { stdin: await other.sign({ aud: "vault" }) }), /^hvs\./);
  assertFails(await runAs(`cursor-id issue --aud vault | ${login}`), 2, /signature/);
});

interopTest("trust's commands leave a mount of another kind, and no half-made one", async (box) => {
  const issuer = await testIssuer(box);
  await startVault(box);
  const mounts = () => box.sh("vault auth list", AS_ROOT);
  await box.sh("vault auth enable userpass", AS_ROOT);
  const before = await mounts();

  assertFails(await paste(box, `${TRUST} --mount userpass > role.json`), 1, /No role was written/);
  issuer.override = () => new Response("down", { status: 503 });
  assertFails(await paste(box, `${TRUST} > role.json`), 1, /No role was written/);
  assert.equal(await mounts(), before);

  issuer.override = undefined;
  await apply(box, `${TRUST} > role.json`);
});

interopTest("with trust's target and setup, the agent's plain vault is logged in", async (box) => {
  await box.emulator();
  await startVault(box);
  const trust = "cursor-id trust vault --aud v --sub team_id:123 --mount ci --token-policy deploy";
  const { advice } = await paste(box, `${trust} > role.json`);
  const targets = advisedFile(advice).replace("https://VAULT_HOST:8200", box.env.VAULT_ADDR);
  box.write(".cursor/identity.jsonc", targets);
  await box.sh("cursor-id setup");
  const lookup = await box.sh(
    'eval "$(cursor-id setup --print-env)"; vault token lookup -format=json',
  );
  assert.deepEqual(JSON.parse(lookup).data.policies, ["default", "deploy"]);
});
