import assert from "node:assert/strict";
import { ROOT } from "../support/harness.ts";
import { documented, interopTest, startMinio } from "../support/programs.ts";

interopTest("the real AWS CLI gets into MinIO by each documented route", async (box) => {
  const emulator = await box.emulator();
  box.env.ROLE_ARN = await startMinio(box);
  const recipe = (marker) => documented("docs/clouds.md", marker);
  box.write("report.txt", "written");

  const piped = await box.sh(recipe("assume-role-with-web-identity"));
  assert.ok(JSON.parse(piped).Credentials.AccessKeyId);

  await box.sh(`${recipe("--format env")}\naws s3 mb s3://my-bucket`);
  await box.sh(recipe("--aws-role"), {
    env: { AWS_ACCESS_KEY_ID: "stale", AWS_SECRET_ACCESS_KEY: "stale" },
  });

  box.write("report.txt", "rewritten");
  await box.sh(recipe("credential_process"));
  assert.equal(await box.sh("aws s3 cp s3://my-bucket/report.txt - --profile cursor"), "rewritten");
  assert.equal(emulator.mints(), 1);

  // The CLI would otherwise assume this role instead.
  box.write(
    "home/.aws/config",
    "[default]\nrole_arn = arn:aws:iam::1:role/x\ncredential_source = Environment\n",
  );
  await box.sh(recipe("--aws-role"));
});

interopTest(
  "the example install script reaches S3 and leaves no credential in the home",
  async (box) => {
    await box.emulator();
    box.env.ROLE_ARN = await startMinio(box);
    await box.sh(`cp -R '${ROOT}/examples/.cursor' .; echo cached > deps.tar
    cursor-id exec --aws-role "$ROLE_ARN" -- sh -c 'aws s3 mb s3://my-bucket && aws s3 mv deps.tar s3://my-bucket/'`);
    const { install, start } = JSON.parse(box.read(".cursor/environment.json"));
    await box.sh(install);
    assert.equal(box.read("deps.tar"), "cached\n");
    assert.equal(await box.sh("grep -rlE 'eyJ|SecretAccessKey' home || true"), "");

    const file = box.path("tmp/api.jwt");
    box.defer(() =>
      box.sh(
        `kill $(ps -eo pid,args | awk '$0 ~ "--output " file && !/awk/ { print $1 }' file=${file})`,
      )
    );
    await box.sh(start, { env: { TOKEN_FILE: file } });
    await box.ok(`verify --aud https://api.example.com --team 123 ${file}`);
  },
);
