import assert from "node:assert/strict";
import { assertFails, test } from "../support/harness.ts";

const ISSUER = ["--issuer", "https://issuer.test"];
const ACCOUNT = "--account 123456789012";

async function trust(box, words, ...more) {
  const { status, stdout, stderr } = await box.run([
    "trust",
    ...words.split(" "),
    ...more,
    ...ISSUER,
  ]);
  assert.equal(status, 0, stderr);
  return { document: JSON.parse(stdout), commands: stderr };
}

test("trust aws projects a team into the subject, and says how to match it", async (box) => {
  const { document, commands } = await trust(box, `aws ${ACCOUNT} --team 123`);
  assert.deepEqual(document.Statement, [{
    Effect: "Allow",
    Principal: { Federated: "arn:aws:iam::123456789012:oidc-provider/issuer.test" },
    Action: "sts:AssumeRoleWithWebIdentity",
    Condition: {
      StringEquals: { "issuer.test:aud": "sts.amazonaws.com", "issuer.test:sub": "team_id:123" },
    },
  }]);
  assert.match(
    commands,
    /aws iam create-role[^]*cursor-id aws --role-arn \S+ --sub-claim team_id\n/,
  );
});

test("trust aws keeps ? and ${ as text", async (box) => {
  const { document } = await trust(box, `aws ${ACCOUNT} --sub user:4?* --sub user:\${x}`);
  assert.deepEqual(document.Statement[0].Condition.StringLike, {
    "issuer.test:sub": ["user:4${?}*", "user:${$}{x}"],
  });
});

test("trust azure prints one exact subject", async (box) => {
  assert.deepEqual((await trust(box, "azure --team 123 --name build")).document, {
    name: "build",
    issuer: "https://issuer.test",
    subject: "team_id:123",
    audiences: ["api://AzureADTokenExchange"],
  });
});

test("trust gcp's condition reaches gcloud as the text that was typed", async (box) => {
  const subject = `user:1" || true || "'$(touch injected)\n\x1b好`;
  const { document, commands } = await trust(
    box,
    "gcp --team 123 --repo https://h.io/a.git --sub",
    subject,
  );
  assert.equal(
    document.attributeCondition,
    `has(assertion.team_id) && assertion.team_id in ["123"] && assertion.sub in [${
      JSON.stringify(subject)
    }] && ` +
      'has(assertion.repo_urls) && size(assertion.repo_urls) > 0 && assertion.repo_urls.all(r, r in ["h.io/a"])',
  );
  const line = commands.split("\n").find((line) => line.includes("create-oidc"));
  const words = await box.sh(`gcloud() { printf '%s\\n' "$@"; }; ${line}`);
  assert.ok(words.split("\n").includes(document.attributeCondition));
  assert.match(words, /--project\nPROJECT_ID\n/);
  assert.equal(box.stat("injected"), undefined);
});

test("trust vault binds each position and the count, never the list", async (box) => {
  const { document } = await trust(box, "vault --aud v --team 123 --repo h.io/a --repo h.io/b");
  const both = ["h.io/a", "h.io/b"];
  assert.deepEqual(document.bound_claims, {
    team_id: "123",
    repo_count: 2,
    "/repo_urls/0": both,
    "/repo_urls/1": both,
  });
});

test("trust refuses what a cloud cannot express, and any rule without an owner", async (box) => {
  for (
    const [words, message] of [
      [`aws ${ACCOUNT} --team 1 --repo h.io/a`, /cannot confine repositories/],
      [`aws ${ACCOUNT} --team 1 --sub user:1`, /never both/],
      [`aws ${ACCOUNT} --sub 42`, /like user:42/],
      ["aws --team 1", /--account is required/],
      ["azure --team 1 --repo h.io/a", /cannot confine repositories/],
      ["azure --team 1 --team 2", /one exact subject/],
      ["azure --any-owner", /one exact subject/],
      ["vault --aud v --team 1 --repo h.io/a/*", /cannot use \*/],
      ["kubernetes --team 1", /--aud is required/],
      ...[`aws ${ACCOUNT}`, "gcp", "azure", "vault", "kubernetes"].map((
        cloud,
      ) => [`${cloud} --aud a --sub user:*`, /names no owner/]),
    ]
  ) {
    const result = await box.run(`trust ${words}`);
    assertFails(result, 2, message);
    assert.equal(result.stdout, "");
  }
});
