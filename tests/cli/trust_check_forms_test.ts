import assert from "node:assert/strict";
import { assertFails, test } from "../support/harness.ts";
import { CURSORS_EXAMPLE, ONE_TEAM, policy, role } from "../support/iam_policies.ts";

const [OPEN, SAFE] = [CURSORS_EXAMPLE, ONE_TEAM].map((it) => JSON.stringify(policy(it)));

async function verdicts(box, input) {
  const { status, stdout, stderr } = await box.run([
    "trust",
    "check",
    "--json",
    box.write("input", input),
  ]);
  assert.ok(stdout, stderr);
  const { statements, partial } = JSON.parse(stdout);
  assert.equal(status, partial || statements.some(({ verdict }) => verdict !== "safe") ? 1 : 0);
  return [
    ...statements.map(({ role = "", verdict }) => `${role} ${verdict}`.trim()),
    ...partial ? ["partial"] : [],
  ];
}

test("a Terraform state is read as it is shown and as it is stored", async (box) => {
  const resource = (address, type, values, mode = "managed") => ({ address, mode, type, values });
  const root_module = {
    resources: [
      resource("aws_iam_role.a", "aws_iam_role", { assume_role_policy: SAFE }),
      resource("data.aws_iam_role.b", "aws_iam_role", { assume_role_policy: OPEN }, "data"),
      resource("aws_s3_bucket.c", "aws_s3_bucket", {}),
    ],
    child_modules: [{
      resources: [
        resource("module.m.awscc_iam_role.d", "awscc_iam_role", {
          assume_role_policy_document: OPEN,
        }),
      ],
    }],
  };
  assert.deepEqual(await verdicts(box, { format_version: "1.0", values: { root_module } }), [
    "aws_iam_role.a safe",
    "module.m.awscc_iam_role.d open",
  ]);
  const instances = [{ index_key: "x", attributes: { assume_role_policy: OPEN } }];
  const resources = [{
    module: "module.m",
    mode: "managed",
    type: "aws_iam_role",
    name: "r",
    instances,
  }];
  assert.deepEqual(await verdicts(box, { version: 4, terraform_version: "1.9.0", resources }), [
    'module.m.aws_iam_role.r["x"] open',
  ]);
  assert.deepEqual(
    await verdicts(box, { format_version: "1.2", planned_values: {}, errored: true }),
    ["partial"],
  );
});

const roleIn = (name, statement, version = "Version: 2012-10-17") => `
  ${name}:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        ${version}
        Statement:
          - ${statement}`;
const web = (principal, operator, sub) =>
  `{ Effect: Allow, Action: sts:AssumeRoleWithWebIdentity, Principal: { Federated: ${principal} }, ` +
  `Condition: { ${operator}: { "api.cursor.com:sub": ${sub} } } }`;
const assume = (principal) =>
  `{ Effect: Allow, Action: sts:AssumeRole, Principal: { AWS: ${principal} } }`;

test("a CloudFormation template is judged as far as it is written out", async (box) => {
  const arn = '!Sub "arn:${AWS::Partition}:iam::${AWS::AccountId}:oidc-provider/api.cursor.com"';
  const joined =
    '!Join [":", [arn:aws:iam, "", !Ref AWS::AccountId, oidc-provider/api.cursor.com]]';
  const cases = {
    ByRef: [`&open ${web("!Ref Cursor", "StringLike", "user:*")}`, "open"],
    ByAlias: ["*open", "open"],
    ByMerge: ["{ <<: *open, Sid: Copy }", "open"],
    BySub: [web(arn, "StringLike", "user:*"), "open"],
    ByJoin: [web(joined, "StringLike", "user:*"), "open"],
    Team: [web("!GetAtt Cursor.Arn", "StringEquals", "team_id:123"), "safe"],
    Parameter: [web("!Ref Cursor", "StringLike", "!Ref Subject"), "unknown"],
    OldVersion: [web("!Ref Cursor", "StringLike", "!Ref Subject"), "unknown", ""],
    Preprocessed: [web("!Ref Cursor", "StringLike", "!Rain::Env SUBJECT"), "unknown"],
    Dynamic: [web(arn, "StringLike", '"{{resolve:ssm:subject}}"'), "unknown"],
    Conditional: ["!If [IsOpen, *open, !Ref AWS::NoValue]", "unknown"],
    Shared: [assume("289469326074"), "open"],
    Imported: [assume("!ImportValue Somebody"), "unknown"],
    OwnAccount: [
      assume('[!Ref AWS::AccountId, !Sub "arn:aws:iam::${AWS::AccountId}:root", !GetAtt Team.Arn]'),
    ],
  };
  const template = `# A stack.
Resources:
  Cursor: { Type: AWS::IAM::OIDCProvider, Properties: { Url: "https://api.cursor.com" } }${
    Object.entries(cases).map(([name, [statement, , version]]) => roleIn(name, statement, version))
      .join("")
  }`;
  const expected = Object.entries(cases).flatMap(([name, [, verdict]]) =>
    verdict ? `${name} ${verdict}` : []
  );
  assert.deepEqual(await verdicts(box, template), expected);
  assert.deepEqual(await verdicts(box, `\ufeff${template.replaceAll("\n", "\r\n")}`), expected);

  const Properties = { AssumeRolePolicyDocument: JSON.parse(OPEN) };
  const Agent = { Type: "AWS::IAM::Role", Properties };
  const TemplateBody = { Resources: { Agent, "Fn::ForEach::Roles": ["Id", ["a"], { Agent }] } };
  for (const input of [TemplateBody, { TemplateBody }]) {
    assert.deepEqual(await verdicts(box, input), ["Agent open", "Fn::ForEach::Roles unknown"]);
  }
});

test("a role inside another resource is not passed over", async (box) => {
  const body = `Resources:${roleIn("Agent", JSON.stringify(CURSORS_EXAMPLE))}`;
  const set = (TemplateBody) => ({
    Type: "AWS::CloudFormation::StackSet",
    Properties: { TemplateBody },
  });
  const Resources = {
    Everywhere: set(body),
    NoRoles: set("Resources: {}"),
    Included: { "Fn::Transform": { Name: "AWS::Include" } },
  };
  assert.deepEqual(await verdicts(box, { Resources }), ["Everywhere unknown", "Included unknown"]);
  const type = "aws_cloudformation_stack";
  const resources = [{ address: `${type}.a`, type, values: { template_body: body } }];
  const plan = { format_version: "1.2", planned_values: { root_module: { resources } } };
  assert.deepEqual(await verdicts(box, plan), [`${type}.a unknown`]);
});

test("other ways to print a policy are read", async (box) => {
  const open = role("a", CURSORS_EXAMPLE);
  for (
    const [input, expected] of [
      [JSON.stringify(OPEN), ["open"]],
      [`${encodeURIComponent(OPEN)}\n`, ["open"]],
      [`[${SAFE},${OPEN}]`, ["safe", "open"]],
      [[{ Role: open }, { Roles: [], NextToken: "x" }], ["a open", "partial"]],
      [`IsTruncated: false\nRoles:\n- RoleName: a\n  AssumeRolePolicyDocument: ${OPEN}`, [
        "a open",
      ]],
    ]
  ) assert.deepEqual(await verdicts(box, input), expected);
});

test("a form that is not read gets a hint that says how to convert it", async (box) => {
  const listed = JSON.stringify({ Role: role("a", ONE_TEAM) }, null, 2);
  for (
    const [input, message] of [
      ['resource "aws_iam_role" "a" {\n  name = "a"\n}\n', /source[^]*show -json/],
      ['{"@level":"info"}\n{"@level":"info"}\n', /log[^]*show -json/],
      [new Uint8Array([0x50, 0x4b, 3, 4, 0xff]), /saved plan.*show -json/],
      [{ format_version: "1.0" }, /neither a plan nor[^]*show -json/],
      ["ROLES\tarn:aws:iam::1:role/a\n", /--output json/],
      [`${listed}\n${listed}`, /jq -s/],
      [{ TemplateBody: "Resources: {}" }, /jq -r/],
      ["Resources: {}\nResources: {}", /twice/],
      ["Resources: {}\n---\nResources: {}", /line 2/],
      ["import * as cdk from 'aws-cdk-lib';", /cdk synth/],
    ]
  ) assertFails(await box.run(["trust", "check", box.write("input", input)]), 2, message);
});
