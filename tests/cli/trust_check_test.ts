import assert from "node:assert/strict";
import { assertFails, caps, test } from "../support/harness.ts";
import {
  allow,
  assumedBy,
  AUD,
  CURSORS_EXAMPLE,
  deny,
  FOR_LAMBDA,
  ONE_TEAM,
  onExternalId,
  onSubject,
  policy,
  PROVIDER,
  role,
  ROLE_ASSUMER,
  SUB,
} from "../support/iam_policies.ts";
import { testIssuer } from "../support/issuer.ts";
import { documented } from "../support/programs.ts";

const GITHUB = "token.actions.githubusercontent.com";
const GITHUB_ARN = PROVIDER.replace("api.cursor.com", GITHUB);
const SELF_HOSTED_SUB = "api.cursor.com/self-hosted/claims:sub";
const USERS = onSubject("StringLike", "user:*");
const TEAM = onSubject("StringEquals", "team_id:123");
const NOT_TEAM = onSubject("StringNotEquals", "team_id:123");
const OFFICE = { IpAddress: { "aws:SourceIp": "192.0.2.0/24" } };
const OUR_ID = onExternalId("StringEquals", "ours");
const like = (...values) => onSubject("StringLike", values);
const from = (Federated) => ({ Principal: { Federated } });
const notAction = (NotAction) => ({ Action: undefined, NotAction });

const VERDICTS = {
  open: {
    "the shared role": [assumedBy(ROLE_ASSUMER)],
    "the shared role's account": [assumedBy(["111111111111", "289469326074"])],
    "its account's root, with any action": [
      assumedBy("arn:aws:iam::289469326074:root", undefined, { Action: "sts:*" }),
    ],
    "every AWS principal": [assumedBy("*")],
    "a pattern for the external id": [
      assumedBy(ROLE_ASSUMER, onExternalId("StringLike", "cursor-*")),
    ],
    "an external id if there is one": [
      assumedBy(ROLE_ASSUMER, onExternalId("StringEqualsIfExists", "ours")),
    ],
    "any external id": [assumedBy(ROLE_ASSUMER, onExternalId("Null", false))],
    "the shared role beside a provider": [
      allow(onSubject("StringEqualsIfExists", "user:42"), {
        Principal: { AWS: ROLE_ASSUMER, Federated: PROVIDER },
        Action: "sts:*",
      }),
    ],
    "a long pattern": [allow(like(`user:*1${"?".repeat(30)}`))],
    "Cursor's example": [CURSORS_EXAMPLE],
    "no condition": [allow()],
    "only the audience": [allow({ StringEquals: { [AUD]: "a secret" } })],
    "the start of an id": [allow(like("user:4*"))],
    "one unknown digit": [allow(like("team_id:12?"))],
    "any kind": [allow(like("*:123"))],
    "one wildcard in a list": [allow(like("user:42", "service_account:*"))],
    "two patterns that meet": [
      allow({ ...like("user:1*"), "ForAnyValue:StringLike": { [SUB]: "*2" } }),
    ],
    "a negated operator": [allow(NOT_TEAM)],
    "a negated set operator": [allow(onSubject("ForAllValues:StringNotLike", "user:*"))],
    "Null alone": [allow(onSubject("Null", false))],
    "a key in capitals": [allow({ StringLike: { "API.Cursor.com:SUB": "user:*" } })],
    "IfExists on a claim that IAM lacks": [
      allow({ StringEqualsIfExists: { "api.cursor.com:team_id": 1 } }),
    ],
    "ForAllValues on a claim that IAM lacks": [
      allow({ "ForAllValues:StringEquals": { "api.cursor.com:amr": "x" } }),
    ],
    "two providers, one of them pinned": [
      allow({ StringEqualsIfExists: { [`${GITHUB}:sub`]: "x" } }, from([GITHUB_ARN, PROVIDER])),
    ],
    "a wildcard action": [allow(USERS, { Action: ["s3:Get*", "STS:assume?ole*"] })],
    "NotAction": [allow(USERS, notAction("sts:AssumeRole"))],
    "every principal": [allow(USERS, { Principal: { AWS: "*" } })],
    "another partition": [allow(USERS, from(PROVIDER.replace(":aws:", ":aws-cn:")))],
    "a provider with a final slash": [
      allow({ StringLike: { "api.cursor.com/:sub": "user:*" } }, from(`${PROVIDER}/`)),
    ],
    "the self-hosted issuer": [allow(undefined, from(`${PROVIDER}/self-hosted/claims`))],
    "every principal, with a key of the self-hosted issuer": [
      allow({ StringLike: { [SELF_HOSTED_SUB]: "user:*" } }, { Principal: { AWS: "*" } }),
    ],
    "a Deny for some": [allow(USERS), deny(like("user:1*", "user:?"))],
    "a Deny for users, but not teams": [allow(), deny(USERS)],
    "a Deny that spares a pattern": [allow(), deny(onSubject("StringNotLike", "user:4*"))],
    "a Deny for one audience": [allow(), deny({ ...NOT_TEAM, StringEquals: { [AUD]: "a" } })],
    "a Deny for another action": [allow(), deny(NOT_TEAM, { Action: "sts:AssumeRole" })],
    "a Deny for another provider": [allow(), deny(undefined, from(GITHUB_ARN))],
  },
  safe: {
    "an external id": [assumedBy(ROLE_ASSUMER, OUR_ID)],
    "an external id that must be there": [
      assumedBy(ROLE_ASSUMER, {
        ...onExternalId("StringEqualsIfExists", "ours"),
        Null: { "STS:externalid": false },
      }),
    ],
    "a Deny for other external ids": [
      assumedBy(ROLE_ASSUMER),
      assumedBy("*", onExternalId("StringNotEquals", "ours"), { Effect: "Deny" }),
    ],
    "a team": [ONE_TEAM],
    "whole ids under StringLike": [allow(like("user:42", "team_id:123"))],
    "escaped wildcards": [allow(like("user:${*}", "user:${?}"))],
    "a star under StringEquals": [allow(onSubject("StringEquals", "user:*"))],
    "a pattern and an id": [allow({ ...USERS, ...onSubject("StringEquals", "user:42") })],
    "IfExists on the subject": [allow(onSubject("StringEqualsIfExists", "user:42"))],
    "ForAllValues on the subject": [allow(onSubject("ForAllValues:StringEquals", ["user:42"]))],
    "IgnoreCase": [allow(onSubject("StringEqualsIgnoreCase", "USER:42"))],
    "a key in capitals": [allow({ StringEquals: { "API.CURSOR.COM:Sub": "user:42" } })],
    "a team and an address": [allow({ ...TEAM, ...OFFICE })],
    "a claim that IAM lacks": [
      allow({ ...USERS, StringEquals: { "api.cursor.com:team_id": "1" } }),
    ],
    "a Deny for all but a team": [allow(), deny(NOT_TEAM)],
    "a Deny for all but as many users as IAM could store": [
      allow({ ...USERS, StringEquals: { [AUD]: "sts.amazonaws.com" } }),
      deny(
        onSubject(
          "StringNotEquals",
          Array.from({ length: 550 }, (_, i) => `user:${1e5 + i * 1571}`),
        ),
      ),
    ],
    "a Deny for every principal": [deny(NOT_TEAM, { Principal: "*", Action: "*" }), allow()],
  },
  unknown: {
    "the shared role by a condition": [
      assumedBy("*", { ArnEquals: { "aws:PrincipalArn": ROLE_ASSUMER } }),
    ],
    ...Object.fromEntries([
      { Bool: { "aws:SecureTransport": true } },
      { ArnLike: { "aws:PrincipalArn": "arn:aws:iam::*:role/roleAssumer" } },
      { StringNotEquals: { "aws:PrincipalAccount": "111111111111" } },
      { StringLike: { "aws:PrincipalOrgID": ["o-1", "o-*"] } },
      { StringEqualsIfExists: { "aws:PrincipalOrgID": "o-1" } },
    ].map((it) => [`every AWS principal with ${JSON.stringify(it)}`, [assumedBy("*", it)]])),
    "a placeholder for the account": [assumedBy("arn:aws:iam::${account}:root")],
    "a placeholder for an AWS principal": [assumedBy("${arn}")],
    "patterns that never meet": [
      allow({ ...like("user:1*"), "ForAnyValue:StringLike": { [SUB]: "user:2*" } }),
    ],
    "a Deny for the same pattern": [allow(like("user:4*")), deny(USERS)],
    "two Denies that cover it": [
      allow(USERS),
      deny(like("user:?")),
      deny(like("user:??*", "user:")),
    ],
    "an address": [allow({ ...USERS, ...OFFICE })],
    "a session name": [allow({ StringEquals: { "sts:RoleSessionName": "ours" } })],
    "a variable": [allow(onSubject("StringEquals", `\${${SUB}}`))],
    "another operator": [allow(onSubject("ArnEquals", "user:42"))],
    "a misspelt operator": [allow(onSubject("StringEqual", "user:42"))],
    "an empty list": [allow(onSubject("StringEquals", []))],
    "another kind of subject": [allow(like("repo:acme/*"))],
    "a placeholder for the provider": [
      allow(USERS, from("${aws_iam_openid_connect_provider.x.arn}")),
    ],
    "a placeholder, with a key of the self-hosted issuer": [
      allow({ StringLike: { [SELF_HOSTED_SUB]: "user:*" } }, from("${arn}")),
    ],
    "a wildcard for the provider": [allow(USERS, from("*"))],
    "a placeholder for the action": [allow(USERS, { Action: "${action}" })],
    "NotAction with a space": [allow(USERS, notAction("sts:AssumeRoleWithWebIdentity "))],
    "a Deny whose action has a space": [allow(), deny(NOT_TEAM, { Action: " sts:*" })],
    "a Deny with an empty NotAction": [allow(), deny(NOT_TEAM, notAction([]))],
    "a Deny with a wildcard for the provider": [allow(), deny(NOT_TEAM, from("*"))],
    "one key in two letter cases": [
      allow({ StringLike: { [SUB]: "user:42", [SUB.toUpperCase()]: "user:*" } }),
    ],
    "a Deny by address": [allow(), deny(OFFICE)],
    "a Deny for another account": [allow(), deny(NOT_TEAM, from(PROVIDER.replace("1234", "9999")))],
  },
  ignored: {
    "a service": [FOR_LAMBDA],
    "another provider": [allow(undefined, from(GITHUB_ARN))],
    "a provider by its host": [allow(undefined, from("accounts.google.com"))],
    "a similar name": [allow(undefined, from(`${PROVIDER}.example`))],
    "another action": [allow(undefined, { Action: "sts:AssumeRole" })],
    "another account": [assumedBy("arn:aws:iam::111111111111:role/roleAssumer")],
    "another role in an unknown account": [assumedBy("arn:aws:iam::${account}:role/deploy")],
    "an organization": [assumedBy("*", { StringEquals: { "aws:PrincipalOrgID": "o-1" } })],
    "a unit of an organization": [
      assumedBy("*", { "ForAnyValue:StringLike": { "aws:PrincipalOrgPaths": "o-1/*" } }),
    ],
    "an account by a condition": [
      assumedBy("*", { StringEquals: { "aws:PrincipalAccount": "111111111111" } }),
    ],
    "another account's roles": [
      assumedBy("*", { ArnLike: { "aws:PrincipalArn": "arn:aws:iam::111111111111:role/*" } }),
    ],
    "NotAction": [allow(undefined, notAction("sts:*"))],
  },
};

async function check(box, input, ...flags) {
  const { status, stdout, stderr } = await box.run(["trust", "check", "--json", ...flags], {
    stdin: typeof input === "string" ? input : JSON.stringify(input),
    env: { CURSOR_ID_ISSUER: "https://api.cursor.com" },
  });
  assert.ok(stdout, stderr);
  return { status, stderr, ...JSON.parse(stdout) };
}

const listOf = (cases) => ({
  Roles: Object.entries(cases).map(([name, all]) => role(name, ...all)),
});

for (const [verdict, cases] of Object.entries(VERDICTS)) {
  test(`trust check knows the policies that are ${verdict}`, async (box) => {
    const { status, statements, roles } = await check(box, listOf(cases));
    assert.deepEqual(
      statements.map((found) => [found.role, found.verdict]),
      verdict === "ignored" ? [] : Object.keys(cases).map((name) => [name, verdict]),
    );
    assert.equal(roles, Object.keys(cases).length);
    assert.equal(status, ["open", "unknown"].includes(verdict) ? 1 : 0);
  });
}

test("the condition that trust check suggests closes each open statement", async (box) => {
  const list = listOf({ ...VERDICTS.open, ...VERDICTS.unknown });
  const { statements } = await check(box, list);
  for (const [index, { statement, condition }] of statements.entries()) {
    const { Statement } = list.Roles[index].AssumeRolePolicyDocument;
    Statement[statement - 1] = { ...Statement[statement - 1], Condition: condition };
  }
  assert.equal((await check(box, list)).status, 0);
  const kept = statements.find(({ role }) => role === "one wildcard in a list").condition;
  assert.deepEqual(kept, { StringEquals: { [AUD]: "sts.amazonaws.com", [SUB]: "user:42" } });
});

test("the suggested condition names nobody whom the statement keeps out", async (box) => {
  const statement = allow({
    ...like("user:1", "user:2", "team_id:*"),
    ...onSubject("StringNotEquals", "user:1"),
  });
  const { statements: [{ condition }] } = await check(box, policy(statement));
  assert.equal(condition.StringEquals[SUB], "user:2");
});

test("a listing with more pages is not called safe", async (box) => {
  const Roles = [role("team", ONE_TEAM)];
  for (const more of [{ NextToken: "x" }, { IsTruncated: true, Marker: "x" }]) {
    const { status, ok, partial } = await check(box, { Roles, ...more });
    assert.deepEqual({ status, ok, partial }, { status: 1, ok: false, partial: true });
    const { stdout } = await box.run(["trust", "check", box.write("page", { Roles, ...more })]);
    assert.match(stdout, /more pages/);
    assert.doesNotMatch(stdout, /^Checked.*no stranger/m);
  }
  assert.equal((await check(box, { Roles, IsTruncated: false })).status, 0);
});

test("--issuer is judged however its URL is written, or refused", async (box) => {
  for (
    const [issuer, provider] of [
      ["http://localhost:8080", "localhost:8080"],
      [" https://ID.example/cursor/ ", "id.example/cursor"],
      ["https://id.example", "id.example/"],
    ]
  ) {
    const open = policy(allow(undefined, from(PROVIDER.replace("api.cursor.com", provider))));
    assert.equal((await check(box, open, "--issuer", issuer)).statements[0]?.verdict, "open");
  }
  box.write("policy", policy(ONE_TEAM));
  assertFails(await box.run("trust check policy --issuer cursor"), 2, /issuer is not a URL/);
});

test("a repeated key is refused wherever it hides", async (box) => {
  const text = JSON.stringify(policy(CURSORS_EXAMPLE))
    .replace('"StringLike":', `"StringLike" :{"${SUB}":"user:42"},"StringLi\\u006be"\n:`);
  const listed = (document) => `{"RoleName":"r","AssumeRolePolicyDocument":${document}}`;
  const many = JSON.stringify({ ...role("other", FOR_LAMBDA), Description: '":\\' });
  for (
    const input of [
      `{"Role":${listed(text)}}`,
      `[${`${many},`.repeat(1000)}${listed(text)}]`,
      listed(JSON.stringify(text)),
      listed(JSON.stringify(encodeURIComponent(text))),
      `{"Roles":[${listed(JSON.stringify(policy(CURSORS_EXAMPLE)))}],"Roles":[]}`,
    ]
  ) {
    assertFails(await box.run(["trust", "check", box.write("input", input)]), 2, /twice/);
  }
  assert.equal((await check(box, `[${`${many},`.repeat(1000)}${many}]`)).roles, 1001);
});

test("without Version 2012-10-17, ${*} holds a wildcard", async (box) => {
  const Statement = allow(like("user:${*}"));
  assert.equal((await check(box, { Version: "2012-10-17", Statement })).status, 0);
  assert.equal((await check(box, { Statement })).status, 1);
});

test("${*} is an asterisk, which fits no other subject", async (box) => {
  for (const [sub, status] of [["user:*", 0], ["user:1", 1], ["user:${*}", 1]]) {
    await saveToken(box, { sub });
    const result = await check(box, policy(allow(like("user:${*}"))), "--token=token.jwt");
    assert.equal(result.status, status, sub);
  }
});

test("trust check says when a safe statement can admit nobody", async (box) => {
  const reasons = (await check(box, listOf(VERDICTS.safe))).statements;
  const reason = (name) => reasons.find(({ role }) => role === name).reason;
  assert.match(reason("a star under StringEquals"), /no wildcard/);
  assert.match(reason("a claim that IAM lacks"), /IAM sees only/);
  assert.equal(reason("a team"), undefined);
});

test("trust check reads a policy in each form that AWS's tools give", async (box) => {
  const open = role("agent", ONE_TEAM, { ...CURSORS_EXAMPLE, Sid: "Copied" });
  const text = JSON.stringify(open.AssumeRolePolicyDocument, null, 2);
  for (
    const [input, name] of [
      [`\ufeff${text.replaceAll("\n", "\r\n")}`, undefined],
      [`// Ours.\n${text.replace(/\n}$/, ",\n}")}`, undefined],
      [{ Role: open }, "agent"],
      [open, "agent"],
      [[role("other", FOR_LAMBDA), open], "agent"],
      [{ UserDetailList: [], RoleDetailList: [open] }, "agent"],
      [{ Role: { ...open, AssumeRolePolicyDocument: encodeURIComponent(text) } }, "agent"],
      [{ Role: { ...open, AssumeRolePolicyDocument: text } }, "agent"],
    ]
  ) {
    const { status, statements: [, found], stderr } = await check(box, input);
    assert.deepEqual([status, stderr, found.role, found.statement, found.sid], [
      1,
      "",
      name,
      2,
      "Copied",
    ]);
  }
  assert.equal((await check(box, { Roles: [], Role: open })).status, 1);
});

test("trust check exits 2 for what it cannot read, and names the cause", async (box) => {
  const twice = JSON.stringify(policy(CURSORS_EXAMPLE), null, 1).replace(
    "StringLike",
    "StringEquals",
  );
  for (
    const [input, message] of [
      ["", /is empty/],
      ["{\nRoles: []}", /line 2: not valid JSON/],
      [{}, /neither a trust policy nor a list of roles/],
      [{ Roles: [{ RoleName: "a" }] }, /neither a trust policy/],
      [{ ...policy(ONE_TEAM), statement: [CURSORS_EXAMPLE] }, /uses "statement"/],
      [policy(), /has no Statement/],
      [twice, /line \d+: "StringEquals" appears twice/],
      [{ Version: "2012-10-18", Statement: ONE_TEAM }, /Version/],
      [
        { Role: role("a", ONE_TEAM, { ...ONE_TEAM, Effect: "allow" }) },
        /role a .* statement 2 .* Effect/,
      ],
      [policy({ ...ONE_TEAM, Conditions: {} }), /uses "Conditions"/],
      [policy({ ...ONE_TEAM, NotPrincipal: {} }), /uses "NotPrincipal"/],
      [policy({ ...ONE_TEAM, Principal: undefined }), /no Principal/],
      [policy({ ...ONE_TEAM, Principal: { federated: PROVIDER } }), /unknown type "federated"/],
      [policy({ ...ONE_TEAM, Action: undefined }), /either Action or NotAction/],
      [policy(allow(USERS, from({ Ref: "Provider" }))), /check the whole template/],
    ]
  ) {
    box.write("input", input);
    const result = await box.run("trust check input");
    assertFails(result, 2, /error: input /, message);
    assert.equal(result.stdout, "");
  }
  assertFails(await box.run("trust check absent"), 2, /absent cannot be read/);
  assertFails(await box.run("trust check --token -"), 2, /both come from standard input/);
});

test("trust check refuses or gives up on enormous input, under a cap on memory and time", async (box) => {
  const capped = (file) =>
    box.spawn([
      "sh",
      "-c",
      `${caps({ seconds: 20, megabytes: 2000 })} exec cursor-id trust check ${file}`,
    ])
      .done;
  assertFails(await capped("/dev/zero"), 2, /limit of 32 MiB/);
  assertFails(await capped(box.write("deep", "[".repeat(1e6) + "]".repeat(1e6))), 2, /nested/);
  assertFails(await capped(box.write("wide", `[${"[],".repeat(1e7)}[]]`)), 2, /lists and objects/);
  assertFails(await capped(box.write("yaml", `a: ${"[".repeat(1e6)}`)), 2, /nested/);
  const laughs = Array.from(
    { length: 20 },
    (_, i) => `k${i + 1}: &a${i + 1} [${`*a${i},`.repeat(9)}]`,
  );
  assertFails(await capped(box.write("yaml", `k: &a0 x\n${laughs.join("\n")}`)), 2, /aliases/);
  assertFails(await capped(box.write("long", policy(allow(like("*a".repeat(1e5)))))), 2, /131072/);
  for (
    const statements of [
      [allow(like(`user:${"*a?".repeat(30_000)}`))],
      [allow(like(...Array.from({ length: 5000 }, (_, i) => `*${i}*`)))],
      Array.from({ length: 400 }, (_, i) => (i % 2 ? allow : deny)(like(`user:*${i}*`))),
      [
        allow(undefined, from(Array.from({ length: 5000 }, (_, i) => `*${i}`))),
        ...Array.from({ length: 200 }, () => deny(OFFICE)),
      ],
    ]
  ) {
    const result = await capped(box.write("hard", JSON.stringify(policy(...statements))));
    assertFails(result, 1);
    assert.match(result.stdout, /open to strangers|cannot be judged/);
  }
});

test("names from the input cannot drive the terminal", async (box) => {
  const hostile = allow({ ...like("user:\x1b[2J*"), StringLikeIfExists: { "a.b:\x9b": "x" } }, {
    Sid: "\x07",
  });
  const { stdout } = await box.run([
    "trust",
    "check",
    box.write("input", role("a\x1b[1m", hostile)),
  ]);
  assert.match(stdout, /role a\\u001b\[1m.*open to strangers/);
  assert.doesNotMatch(stdout.replaceAll("\n", ""), /\p{Cc}/u);
});

async function saveToken(box, claims = {}) {
  const issuer = await testIssuer(box);
  const usual = { iss: "https://api.cursor.com", aud: "sts.amazonaws.com", owner_user_id: "42" };
  return box.write("token.jwt", await issuer.sign({ ...usual, ...claims }));
}

test("--token says for each role whether it is admitted, and which condition fails", async (box) => {
  await saveToken(box, { sub: "team_id:123" });
  const { status, roles, stderr } = await check(
    box,
    listOf({
      team: [FOR_LAMBDA, ONE_TEAM],
      lambda: [FOR_LAMBDA],
      user: [allow(onSubject("StringEquals", ["user:42", "user:43"]))],
      audience: [allow({ StringEquals: { [AUD]: "other", [SUB]: "team_id:123" } })],
      claim: [allow({ StringEquals: { "api.cursor.com:team_id": "123" } })],
      action: [allow(TEAM, { Action: "sts:AssumeRole" })],
      denied: [ONE_TEAM, deny(like("team_id:1*"))],
      office: [allow({ ...TEAM, ...OFFICE })],
    }),
    "--token=token.jwt",
  );
  assert.deepEqual([status, stderr], [0, ""]);
  const expected = [
    /^team admitted statement 2 allows it$/,
    /^user refused .*\["user:42","user:43"\], but the token's sub is "team_id:123" .*without --sub-claim$/,
    /^audience refused .*aud "other", but the token's aud is "sts.amazonaws.com"$/,
    /^claim refused .*IAM sees only the token's aud and sub$/,
    /^action refused .*does not allow the action/,
    /^denied refused statement 2 denies it, by StringLike/,
    /^office unknown it depends on IpAddress aws:SourceIp/,
  ];
  assert.equal(roles.length, expected.length);
  for (const [index, found] of roles.entries()) {
    assert.match(Object.values(found).flat().join(" "), expected[index]);
  }
});

test("--token judges an expired token, and warns if the role is open as well", async (box) => {
  await saveToken(box, { exp: 1 });
  const open = await check(box, policy(CURSORS_EXAMPLE), "--token=token.jwt");
  assertFails(open, 0, /has expired/, /warning: strangers may get in/);
  const unrelated = await check(box, policy(FOR_LAMBDA), "--token=token.jwt");
  assert.deepEqual([unrelated.status, unrelated.roles[0].reasons], [1, [
    "no statement allows the provider api.cursor.com",
  ]]);
  box.write("policy", policy(ONE_TEAM));
  assertFails(await box.run("trust check policy --token policy"), 2, /not a JWT/);
});

test("a token from the socket meets the policy that trust aws printed for it", async (box) => {
  await box.emulator();
  await box.sh("cursor-id trust aws --account 123456789012 --team 123 > policy");
  const issue = "cursor-id issue --aud sts.amazonaws.com --sub-claim team_id";
  assert.match(
    await box.sh(`${issue} | cursor-id trust check policy --token -`),
    /admits the token/,
  );
});

test("the manual's transcripts are what trust check prints", async (box) => {
  box.write(
    "roles.json",
    listOf({ agent: [CURSORS_EXAMPLE], deploy: [ONE_TEAM], job: [FOR_LAMBDA] }),
  );
  box.write("trust-policy.json", policy(ONE_TEAM));
  await saveToken(box);
  for (const marker of ["trust check roles.json", "--token token.jwt"]) {
    const [, command, output] = /^\$ cursor-id (trust .*)\n([^]*)/m.exec(
      documented("docs/trust.md", marker),
    );
    assert.deepEqual(await box.run(command), { status: 1, stdout: output, stderr: "" });
  }
});
