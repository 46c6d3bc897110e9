import assert from "node:assert/strict";
import { assertFails, SECRET, test, until } from "../support/harness.ts";
import { nowSeconds, testIssuer } from "../support/issuer.ts";
import { nodeSocket } from "../support/node_socket.ts";

async function expect(box, id, message, { flags = "", env } = {}) {
  const { stdout } = await box.run(`doctor --only identity --json ${flags}`.trim(), { env });
  const { findings } = JSON.parse(stdout);
  assert.deepEqual(findings.map((found) => found.id), [id], stdout);
  assert.match(findings[0].message, message);
}

test("a healthy agent is shown who it is, for one mint", async (box) => {
  const emulator = await box.emulator();
  const shown = await box.ok("doctor --strict");
  assert.match(
    shown,
    /\[✓\] Identity\n +issuer +http:.*\n +subject +user:42\n +team +123\n.*\n +repositories +github.com\/acme\/shop\n/,
  );
  assert.equal(emulator.requests.length, 1);
  assert.equal((await box.json("doctor --sub-claim team_id")).identity.subject, "team_id:123");
});

test("an absent, wrong, dead, forbidden and silent socket are told apart", async (box) => {
  await expect(box, "socket-unreachable", /there is no socket/);
  await expect(box, "socket-unreachable", /is not a socket/, {
    flags: `--socket ${box.write("file", "")}`,
  });
  const dead = box.start("emulate --socket api.sock --fail hang");
  await until(() => dead.stdout);
  await expect(box, "socket-unreachable", /did not answer in time/, { flags: "--timeout 300ms" });
  dead.kill("SIGKILL");
  await dead.done;
  await expect(box, "socket-unreachable", /nobody is listening/);
  await box.dropRoot();
  Deno.chmodSync(box.path("api.sock"), 0);
  await expect(box, "socket-unreachable", /no permission/);
  assertFails(await box.run("issue --aud a"), 69, /no permission/);
});

test("a refused mint is not tried again", async (box) => {
  const emulator = await box.emulator({ failures: ["403", "500"] });
  await expect(box, "mint-refused", /403.*admin/);
  await expect(box, "mint-refused", /host_error/);
  assert.equal(emulator.requests.length, 2);
});

test("the token, the clock and the keys are each their own finding", async (box) => {
  const issuer = await testIssuer(box);
  let claims = { iss: "https://other.test" };
  await nodeSocket(
    box,
    async (response, { body: { aud } }) =>
      response.end(JSON.stringify({ token: await issuer.sign({ aud, ...claims }) })),
  );
  await expect(box, "token-invalid", /iss is "https:\/\/other.test"/);
  const iat = nowSeconds() - 1000;
  claims = { iat, nbf: iat, exp: iat + 300 };
  await expect(box, "clock-skew", /16m ahead/);
  claims = {};
  issuer.keys = [];
  await expect(box, "token-invalid", /no RSA key/);
  issuer.override = () => new Response(null, { status: 404 });
  await expect(box, "keys-unreachable", /answered 404/);
});

test("an unusable cache and overriding variables are warnings", async (box) => {
  await box.emulator();
  await expect(box, "env-override", /AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY/, {
    env: { AWS_ACCESS_KEY_ID: SECRET, AWS_SECRET_ACCESS_KEY: SECRET },
  });
  Deno.chmodSync(box.path("cache"), 0o755);
  await expect(box, "cache-unusable", /not private/);
  await box.sh((await box.json("doctor")).findings[0].fix);
  await box.ok("doctor --strict");
});
