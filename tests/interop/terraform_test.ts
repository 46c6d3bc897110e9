import assert from "node:assert/strict";
import * as fc from "fast-check";
import { terraformLines } from "../../lib/targets/trust/terraform.ts";
import { manyAgents } from "../support/agents.ts";
import { assertFails } from "../support/harness.ts";
import { testIssuer } from "../support/issuer.ts";
import { documented, interopTest, makeCertificate } from "../support/programs.ts";
import { useTofu } from "../support/tofu.ts";
import { AS_ROOT, mountOtherIssuer, startVault } from "../support/vault_server.ts";

const HOSTILE = '${file("x")}%{if true}$${a},"\\';
const [SHOP, LIB] = ["shop", "lib"].map((name) => `github.com/acme/${name}`);

async function saveTerraform(box, args) {
  const result = await box.run(["trust", ...args, "--format", "terraform"]);
  assertFails(result, 0);
  box.write(`${args[0]}.tf`, result.stdout);
}

const MODULES = {
  "the usual flags": {
    aws: "--account 123456789012 --team 123",
    gcp: "--policy policy.jsonc",
    azure: "--team 123",
    vault: "--policy policy.jsonc --aud vault",
  },
  "every flag, and values that look like code": {
    aws:
      "--account 123456789012 --partition aws-cn --name 1-a --sub u:HOSTILE --sub u:2 --aud HOSTILE",
    gcp:
      "--project shop --provider projects/1/locations/global/workloadIdentityPools/1-pool/providers/2-id " +
      `--team 1 --repo ${SHOP} --claim branch_name=HOSTILE* --aud HOSTILE`,
    azure: "--app 00000000-0000-0000-0000-000000000001 --name 1-a --sub u:HOSTILE --aud HOSTILE",
    vault:
      "--mount 1/a --name 1-a --ca-file ca.crt --token-policy HOSTILE --any-owner --aud HOSTILE",
  },
};

for (const [name, clouds] of Object.entries(MODULES)) {
  interopTest(`the real providers validate each cloud's resources, with ${name}`, async (box) => {
    useTofu(box);
    await makeCertificate(box);
    box.env.CURSOR_ID_ISSUER = "https://issuer.test";
    box.write("policy.jsonc", documented("docs/trust.md", "// policy.jsonc"));
    for (const [cloud, flags] of Object.entries(clouds)) {
      // An audience has no spaces.
      const words = flags.split(" ").map((word) =>
        word.replace("HOSTILE", () => HOSTILE.replace(" ", ""))
      );
      await saveTerraform(box, [cloud, ...words]);
    }
    const verdict = JSON.parse(
      await box.sh("tofu init >&2; tofu fmt -check -diff >&2; tofu validate -json"),
    );
    assert.deepEqual([verdict.valid, verdict.diagnostics], [true, []]);
  });
}

interopTest("the manual's Terraform for AWS holds the same policy as the JSON", async (box) => {
  useTofu(box);
  const line = documented("docs/trust.md", "--format terraform >");
  const withText = line.replace("--team 123", () => `--sub 'u:${HOSTILE}'`);
  for (const command of [line, withText]) {
    await box.sh(command);
    const expected = JSON.parse(await box.sh(command.replace(/--format.*/, "")));
    // AWS's provider is never applied, so the policy's expression is evaluated by itself.
    const [, value] = /assume_role_policy = ([^]*)\n +depends_on/.exec(box.read("cursor_aws.tf"));
    assert.deepEqual(
      JSON.parse(await outputOf(box, `output "it" {\n value = ${value}\n}\n`)),
      expected,
    );
  }
});

/** The value of the output `it`, from a plan of a module that has no provider. */
async function outputOf(box, source) {
  box.write("alone/main.tf", source);
  const plan = await box.sh("tofu plan -out=plan >&2; tofu show -json plan", {
    cwd: box.path("alone"),
  });
  return JSON.parse(plan).planned_values.outputs.it.value;
}

interopTest("any text comes back from tofu as it was written", async (box) => {
  useTofu(box);
  const unit = fc.constantFrom(
    ...'$%{}"\\~#/*\n\r\t\b\0\x7f\u2028 aué好😀',
    "${",
    "%{",
    "for",
    "null",
  );
  const texts = await Array.fromAsync(
    await fc.sample(fc.string({ unit }), { seed: 16, numRuns: 2000 }),
  );
  const value = ["for", "null", "true", ...texts].map((text) => ({ [text]: text }));
  const lines = terraformLines([{ header: 'output "it"', attributes: { value } }]);
  assert.deepEqual(await outputOf(box, lines.join("\n")), value);
});

interopTest("Vault, set up by tofu apply, admits only the right agents", async (box) => {
  useTofu(box);
  const runAs = await manyAgents(box, await makeCertificate(box));
  await startVault(box);
  const apply = async (...flags) => {
    const usual = "vault --aud vault --ca-file ca.crt --token-policy Write --token-policy read";
    await saveTerraform(box, [...usual.split(" "), ...flags]);
    // The plan exits 2 if anything is left to change.
    await box.sh("tofu init; tofu apply -auto-approve; tofu plan -detailed-exitcode", AS_ROOT);
  };
  const login = (role, claims) =>
    runAs(
      `cursor-id issue --aud vault | vault write -field=policies auth/cursor/login role=${role} jwt=-`,
      claims,
    );

  await apply("--team=123", `--repo=${SHOP}`, `--claim=branch_name=${HOSTILE}`);
  const right = { branch_name: HOSTILE };
  assert.equal((await login("cursor-agent", right)).stdout, "[default read write]");
  for (
    const wrong of [{ team_id: "9" }, { repo_urls: [SHOP, LIB] }, {
      branch_name: HOSTILE.split(",")[0],
    }]
  ) {
    assertFails(await login("cursor-agent", { ...right, ...wrong }), 2, /claim/);
  }

  box.write("policy.jsonc", documented("docs/trust.md", "// policy.jsonc"));
  await apply("--policy=policy.jsonc");
  assertFails(await login("cursor-agent", right), 2, /could not be found/);
  assertFails(await login("cursor-agent-1", {}), 0);
  assertFails(
    await login("cursor-agent-2", { owner_service_account_id: "ci", branch_name: "release/1" }),
    0,
  );
  assertFails(await login("cursor-agent-1", { agent_runtime: "self_hosted" }), 2, /agent_runtime/);
  await apply(`--policy=${box.write("strict", { team: 123, leeway: "0s" })}`);
});

interopTest("tofu apply stops at a mount that serves another issuer", async (box) => {
  useTofu(box);
  const other = await testIssuer(box);
  await manyAgents(box);
  await startVault(box);
  await mountOtherIssuer(box, { mount: "cursor", issuer: other.url });
  const state = () => box.sh("vault read auth/cursor/config; vault list auth/cursor/role", AS_ROOT);
  const before = await state();
  await saveTerraform(box, ["vault", "--aud=vault", "--team=123"]);
  await box.sh("tofu init");
  // A second try must not take the mount for a failed one of its own, and replace it.
  for (let tries = 0; tries < 2; tries++) {
    assertFails(
      await box.spawn(["sh", "-c", "tofu apply -auto-approve"], AS_ROOT).done,
      1,
      /already in use/,
    );
    assert.equal(await state(), before);
  }
});
