import assert from "node:assert/strict";
import {
  agentCloudTest,
  assertNoCredentialOnDisk,
  cloudTest,
  PYTHON,
} from "../support/cloud_clients.ts";
import { SECRET, until } from "../support/harness.ts";
import { CLIENTS, documented, startMinio } from "../support/programs.ts";
import { callerSts, ROLE } from "../support/sts.ts";
import { writeTargets } from "../support/targets.ts";

const BOTO = `import boto3, sys
print(boto3.Session(profile_name=(sys.argv + [None])[1]).client("sts").get_caller_identity()["Arn"])`;

/** Commands that print who each client is. */
function clients(box, profile = "") {
  return [
    `aws sts get-caller-identity --query Arn --output text ${profile && `--profile ${profile}`}`,
    `${PYTHON} ${box.write("who.py", BOTO)} ${profile}`,
    `node --no-warnings ${CLIENTS}/aws.js ${profile}`,
  ];
}

async function assertAll(box, commands, expected, { prefix = "", env = {} } = {}) {
  box.write("who.sh", commands.join("\n"));
  const printed = await box.sh(`${prefix} sh -e who.sh`, { env });
  assert.deepEqual(printed.trim().split("\n"), commands.map(() => expected));
}

const EXEC = { prefix: `cursor-id exec --aws-role ${ROLE} --` };
const STATIC = "[default]\naws_access_key_id = STATIC\naws_secret_access_key = theirs\n";

async function start(box) {
  await box.emulator({ claims: { cloud_agent_id: "bc-1" } });
  callerSts(box);
}

cloudTest("the real AWS CLI gets into MinIO by each documented route", async (box) => {
  const emulator = await box.emulator();
  box.env.ROLE_ARN = await startMinio(box);
  const guide = (marker) => documented("docs/clouds.md", marker);
  const byHand = (marker) => documented("docs/reference/targets.md", marker);
  box.write("report.txt", "written");

  const piped = await box.sh(byHand("assume-role-with-web-identity"));
  assert.ok(JSON.parse(piped).Credentials.AccessKeyId);
  await box.sh(`${byHand("--format env")}\naws s3 mb s3://my-bucket`);
  await box.sh(byHand("credential_process"));
  const env = { AWS_ACCESS_KEY_ID: "stale", AWS_SECRET_ACCESS_KEY: "stale" };
  await box.sh(guide("--aws-role"), { env });

  const file = guide("// .cursor/identity.jsonc").replace(/arn:aws:[^"]+/, box.env.ROLE_ARN);
  box.write(".cursor/identity.jsonc", file);
  box.write("report.txt", "rewritten");
  await box.sh(guide("exec --target dev"), { env });
  await box.ok("setup");
  assert.equal(await box.sh("aws s3 cp s3://my-bucket/report.txt -"), "rewritten");
  assert.equal(emulator.mints(), 1);
  assert.match(await box.sh(guide("cursor-id doctor")), /my-bucket[^]*\[✓\] Target dev/);
  await assertNoCredentialOnDisk(box);
});

cloudTest("under exec every client is the role, in the selected profile's region", async (box) => {
  await start(box);
  box.write("home/.aws/credentials", STATIC);
  box.write(
    "home/other",
    "  [profile indented]\n  region = ap-south-1\n[profile 'my dev']\r\nregion = eu-north-1\r\n" +
      "role_arn = arn:aws:iam::1:role/other\nsource_profile = default\n",
  );
  for (const [AWS_PROFILE, region] of [["my dev", "eu-north-1"], ["indented", "ap-south-1"]]) {
    const env = { AWS_PROFILE, AWS_CONFIG_FILE: "$HOME/other" };
    await assertAll(box, clients(box), `${ROLE}/bc-1@${region}`, { ...EXEC, env });
  }

  // Only the JavaScript SDK can read such files at all.
  box.write("home/.aws/credentials", Buffer.from(`# caf\xe9\n${STATIC}`, "latin1"));
  box.write("home/.aws/config", Buffer.from("# caf\xe9\n[default]\nregion = sa-east-1", "latin1"));
  await assertAll(box, clients(box).slice(2), `${ROLE}/bc-1@sa-east-1`, EXEC);
});

cloudTest("under exec a named profile is itself, and no key stays on the disk", async (box) => {
  await start(box);
  box.write("home/.aws/credentials", STATIC);
  const chained = "arn:aws:iam::1:role/chained";
  box.write(
    "home/.aws/config",
    `[default]\nregion = us-west-2\n[profile chained]\nregion = us-west-1\nrole_arn = ${chained}\nsource_profile = default\n`,
  );
  await assertAll(box, clients(box, "default"), "STATIC@us-west-2", EXEC);
  await assertAll(box, clients(box, "chained"), `${chained}/STATIC@us-west-1`, EXEC);
  await assertNoCredentialOnDisk(box);

  const [cli] = clients(box);
  const renamed = [`AWS_ROLE_SESSION_NAME=mine ${cli}; ! grep -r ${SECRET} home`];
  await assertAll(box, renamed, `${ROLE}/mine@us-west-2`, EXEC);
});

agentCloudTest(
  "after setup every client is the first target, beside the user's settings",
  async (box) => {
    await start(box);
    box.env.HOME = box.write("my home/.aws/config", "[default]\nregion = us-west-2").replace(
      /\/.aws.*/,
      "",
    );
    const prod = "arn:aws:iam::210987654321:role/prod";
    writeTargets(box, {
      dev: { type: "aws", role: ROLE, region: "eu-west-1" },
      prod: { type: "aws", role: prod, region: "eu-west-2" },
    });
    await box.sh("cursor-id setup; aws configure set output text --profile prod; cursor-id setup");
    await assertAll(box, clients(box), `${ROLE}/bc-1@us-west-2`);
    await assertAll(box, clients(box, "prod"), `${prod}/bc-1@eu-west-2`);
    const v2 = `. "$HOME/.profile"; node --no-warnings ${CLIENTS}/aws_v2.js`;
    assert.equal(await box.sh(v2), `${ROLE}/bc-1@us-west-2\n`);
    assert.equal(await box.sh("aws configure get output --profile prod"), "text\n");
  },
);

agentCloudTest(
  "after setup a chained profile's keys reach neither the disk nor another agent",
  async (box) => {
    await start(box);
    const chain = (source) =>
      `[profile from-${source}]\nregion = us-west-1\nrole_arn = ${ROLE}-${source}\nsource_profile = ${source}\n`;
    box.write("home/.aws/credentials", STATIC);
    box.write("home/.aws/cli/cache/mine.json", "mine");
    writeTargets(box, { dev: { type: "aws", role: ROLE } });
    await box.ok("setup");
    box.write("home/.aws/config", box.read("home/.aws/config") + chain("dev") + chain("default"));
    const who = (profile) => clients(box, profile)[0];
    async function assertIs(agent) {
      assert.equal(await box.sh(who("from-dev")), `${ROLE}-dev/${ROLE}/${agent}@us-west-1\n`);
      await until(() => box.list("home/.aws/cli").join() === "cache");
      await assertNoCredentialOnDisk(box);
    }
    await assertIs("bc-1");

    const first = box.env.CURSOR_AGENT_SOCKET;
    box.env.CURSOR_AGENT_SOCKET = box.path("second.sock");
    await box.emulator({ claims: { cloud_agent_id: "bc-2" } });
    await assertIs("bc-2");
    box.env.CURSOR_AGENT_SOCKET = first;
    await assertIs("bc-1");

    // A restart empties the memory.
    await box.sh("rm -r cache");
    assert.match(await box.sh(`${who("default")} --region us-west-1`), /^STATIC@/);
    await assertIs("bc-1");
    await box.sh("rm -r cache");
    assert.match(await box.sh(who("from-default")), /STATIC@/);
    await box.ok("setup --undo");
    assert.deepEqual([box.list("home/.aws/cli"), box.read("home/.aws/cli/cache/mine.json")], [[
      "cache",
    ], "mine"]);
  },
);

agentCloudTest("a profile chained to a process that wraps aws saves no keys", async (box) => {
  await start(box);
  writeTargets(box, { dev: { type: "aws", role: ROLE, region: "us-west-1" } });
  const wrapper = "aws configure export-credentials --profile dev; sleep 2";
  box.write(
    "home/.aws/config",
    `[profile wrapped]\ncredential_process = sh -ec '${wrapper}'\n` +
      `[profile outer]\nregion = us-west-1\nrole_arn = ${ROLE}-outer\nsource_profile = wrapped\n`,
  );
  await box.ok("setup");
  // A call that uses no chained profile makes no link for a snapshot to catch.
  await box.sh(`${clients(box)[0]}; test ! -L ~/.aws/cli/cache`);
  assert.match(await box.sh(clients(box, "outer")[0]), /-outer\/.*bc-1/);
  await until(() => box.list("home/.aws/cli").every((name) => name === "cache"));
  await assertNoCredentialOnDisk(box);
});

agentCloudTest(
  "what aws configure set adds keeps its profile through setup and undo",
  async (box) => {
    box.write("home/.aws/config", "[default]\noutput = text\n[profile prod]\nregion = us-east-1\n");
    const dev = { type: "aws", role: ROLE };
    writeTargets(box, { dev });
    await box.sh(`cursor-id setup
    aws configure set endpoint_url http://127.0.0.1:3 --profile dev
    aws configure set output json --profile prod
    aws configure set aws_session_token mine`);
    writeTargets(box, { dev, other: dev });
    for (const command of ["setup", "setup --undo"]) {
      await box.ok(command);
      const found = await box.sh(`aws configure get dev.endpoint_url; aws configure get prod.output
      aws configure get aws_session_token
      aws configure get prod.endpoint_url || aws configure get other.endpoint_url || echo none`);
      assert.equal(found, "http://127.0.0.1:3\njson\nmine\nnone\n");
    }
  },
);

agentCloudTest("a profile that undo left with only settings is a target's again", async (box) => {
  await start(box);
  const prod = "arn:aws:iam::210987654321:role/prod";
  writeTargets(box, {
    dev: { type: "aws", role: ROLE, region: "eu-west-1" },
    prod: { type: "aws", role: prod, region: "eu-west-2" },
  });
  await box.sh(`cursor-id setup; aws configure set output text --profile prod
    cursor-id setup --undo; cursor-id setup`);
  await assertAll(box, clients(box, "prod"), `${prod}/bc-1@eu-west-2`);
  const v2 = `. "$HOME/.profile"; AWS_PROFILE=prod node --no-warnings ${CLIENTS}/aws_v2.js`;
  assert.equal(await box.sh(v2), `${prod}/bc-1@eu-west-2\n`);
});
