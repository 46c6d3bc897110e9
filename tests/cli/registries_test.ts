import assert from "node:assert/strict";
import { awsEndpoint } from "../../lib/targets/aws/settings.ts";
import { SECRET, test } from "../support/harness.ts";
import { fakeStores } from "../support/secret_stores.ts";
import { ROLE } from "../support/sts.ts";
import { writeTargets } from "../support/targets.ts";

const ECR = "123456789012.dkr.ecr.us-east-2.amazonaws.com";

test("docker gets ECR's password from the registry's region, and Google's user name", async (box) => {
  const { targets: { dev, data } } = await fakeStores(box);
  const calls = [];
  let isDenied = false;
  box.env.AWS_ENDPOINT_URL = box.serve(({ headers }) => {
    calls.push(/\d{8}\/(.*)\/aws4_request/.exec(headers.get("authorization"))[1]);
    if (isDenied) return Response.json({ __type: "AccessDeniedException" }, { status: 400 });
    const login = { authorizationToken: btoa(`AWS:${SECRET}`) };
    const isPublic = headers.get("x-amz-target").startsWith("SpencerFrontendService");
    return Response.json({ authorizationData: isPublic ? login : [login] });
  });
  writeTargets(box, {
    dev: { ...dev, docker: [ECR, "public.ecr.aws"] },
    data: { ...data, docker: ["europe-docker.pkg.dev"] },
  });
  await box.ok("setup");
  const get = (stdin, flags = "") =>
    box.run(`helper docker get${flags}`, { stdin, printsSecrets: true });
  for (const ServerURL of [ECR, `https://${ECR}`, "public.ecr.aws"]) {
    const login = JSON.parse((await get(ServerURL)).stdout);
    assert.deepEqual(login, { ServerURL, Username: "AWS", Secret: SECRET });
  }
  assert.deepEqual(calls, ["us-east-2/ecr", "us-east-1/ecr-public"]);
  const google = JSON.parse((await get("europe-docker.pkg.dev")).stdout);
  assert.deepEqual([google.Username, google.Secret], ["oauth2accesstoken", `${SECRET}-123-2`]);

  isDenied = true;
  const { status, stdout } = await get(ECR, " --no-cache");
  assert.equal(status, 77);
  assert.match(stdout, /AccessDeniedException.*ecr:GetAuthorizationToken/);
});

Deno.test("AWS's services have their usual hosts", () => {
  const hostOf = (host, region, isFips) =>
    awsEndpoint(() => undefined, { role: ROLE, region, isFips }, { id: "", host }).host;
  assert.deepEqual([
    hostOf("secretsmanager", "eu-west-1"),
    hostOf("ssm", "cn-north-1"),
    hostOf("api.ecr", "us-east-2", true),
    hostOf("ssm", "us-gov-west-1", true),
  ], [
    "secretsmanager.eu-west-1.amazonaws.com",
    "ssm.cn-north-1.amazonaws.com.cn",
    "api.ecr-fips.us-east-2.amazonaws.com",
    "ssm.us-gov-west-1.amazonaws.com",
  ]);
});
