import assert from "node:assert/strict";
import { test, until } from "../support/harness.ts";
import { testIssuer } from "../support/issuer.ts";
import { startServe } from "../support/serve.ts";

test("a changed policy takes effect, also on a remembered token; a broken one does not", async (box) => {
  const issuer = await testIssuer(box);
  const [ours, theirs] = [await issuer.sign(), await issuer.sign({ team_id: "456" })];
  const write = (policy) => Deno.renameSync(box.write("next", policy), box.path("policy.json"));
  write({ aud: "api", team: 123 });
  const { ask, server, metric } = await startServe(box, "--policy policy.json");
  const statuses = async () => [(await ask(ours)).status, (await ask(theirs)).status];
  assert.deepEqual(await statuses(), [200, 403]);

  write({ aud: "api", team: 456 });
  await until(() => server.stderr.includes("reloaded the policy"));
  assert.deepEqual(await statuses(), [403, 200]);

  for (
    const [change, complaint] of [
      [() => write('{"aud": "api",\n"teams": 1}'), /old policy: .*line 2: "teams"/],
      [() => write({ aud: "api", sub: "user:4*" }), /old policy: .*names no owner/],
      [() => write(""), /old policy: .*is empty/],
      [() => Deno.removeSync(box.path("policy.json")), /old policy: .*no such file/],
    ]
  ) {
    change();
    await until(() => complaint.test(server.stderr));
    assert.deepEqual(await statuses(), [403, 200]);
  }
  assert.equal(await metric('policy_reloads_total{result="failed"}'), "4");

  box.write("policy.json", { aud: "api", team: 123, once: true });
  await until(async () => (await ask(ours)).status === 200);
  assert.deepEqual(await statuses(), [401, 403]);
  assert.equal(issuer.keyFetches, 1);
});

test("a policy file that becomes a pipe blocks nothing", async (box) => {
  const token = await (await testIssuer(box)).sign();
  box.write("policy.json", { aud: "api", team: 123 });
  const { ask, server } = await startServe(box, "--policy policy.json");
  await box.sh("mkfifo pipe; mv pipe policy.json");
  await until(() => /old policy: .*not a regular file/.test(server.stderr));
  assert.equal((await ask(token)).status, 200);
  Deno.renameSync(box.write("next", { aud: "api", team: 456 }), box.path("policy.json"));
  await until(async () => (await ask(token)).status === 403);
});

test("a swapped link brings a new issuer's keys, and flags still narrow", async (box) => {
  const [first, second] = [await testIssuer(box), await testIssuer(box)];
  box.write("one/policy.json", { aud: "api", issuer: first.url, team: 123 });
  box.write("two/policy.json", { aud: "api", issuer: second.url, team: [123, 9] });
  await box.sh("ln -s one data; ln -s data/policy.json policy.json");
  const { ask } = await startServe(box, "--policy policy.json --team 123");
  const old = await first.sign();
  assert.equal((await ask(old)).status, 200);
  await box.sh("ln -sfn two data");
  await until(async () => (await ask(await second.sign())).status === 200);
  assert.equal(second.keyFetches, 1);
  assert.equal((await ask(old)).status, 401);
  assert.equal((await ask(await second.sign({ team_id: "9" }))).status, 403);
});

test("a policy from a pipe is read once and kept", async (box) => {
  const token = await (await testIssuer(box)).sign();
  const prefix = `echo '{"aud":"api","team":123}' >p; mkfifo pipe; cat p >pipe & exec`;
  const { ask } = await startServe(box, "--policy pipe", { prefix });
  assert.equal((await ask(token)).status, 200);
});
