import assert from "node:assert/strict";
import { ended, isRunning } from "../support/bridge.ts";
import { entraEndpoint } from "../../lib/targets/azure/settings.ts";
import {
  assertFails,
  BINARY,
  claimsOf,
  linuxTest,
  quickStartTest,
  SECRET,
  test,
  until,
} from "../support/harness.ts";
import { mintReply, nodeSocket } from "../support/node_socket.ts";
import { fakeSts, ROLE } from "../support/sts.ts";
import {
  asVault,
  everyKind,
  fakeClouds,
  PROVIDER,
  snapshot,
  writeTargets,
} from "../support/targets.ts";

/** Starts exec on a command that shows its environment and waits for its input to close. */
async function session(box, flags, env = {}) {
  const args = ["exec", ...flags.split(" "), "--", "sh", "-c", "env; echo READY; cat"];
  const running = box.start(args, { env, stdin: "open" });
  await until(() => running.stdout.includes("READY") || assert.equal(running.stderr, ""));
  const variables = Object.fromEntries(
    [...running.stdout.matchAll(/^(\w+)=(.*)/gm)].map((it) => it.slice(1)),
  );
  return { running, variables, end: () => running.input.close().then(() => running.done) };
}

const folders = (box, parent = "cache") => box.list(parent).filter((name) => /^exec/.test(name));

test("the options combine, rivals are removed, and the files go at the end", async (box) => {
  await box.emulator();
  const rivals = {
    AWS_ACCESS_KEY_ID: SECRET,
    AWS_WEB_IDENTITY_TOKEN_FILE: "token",
    CLOUDSDK_AUTH_ACCESS_TOKEN: SECRET,
    AZURE_CLIENT_SECRET: SECRET,
    ARM_CLIENT_SECRET: SECRET,
  };
  const { variables, end } = await session(
    box,
    `--aud api --aws-role ${ROLE} --gcp-provider ${PROVIDER} --gcp-service-account a@b.test ` +
      "--azure-client c --azure-tenant t --sub-claim team_id",
    { ...rivals, KEPT: "yes" },
  );
  const google = JSON.parse(box.read(variables.GOOGLE_APPLICATION_CREDENTIALS));
  const describe = (
    file,
  ) => [claimsOf(box.read(file)).aud, claimsOf(box.read(file)).sub, box.mode(file)];
  assert.deepEqual([variables.CURSOR_ID_TOKEN_FILE, google.credential_source.file].map(describe), [
    ["api", "team_id:123", 0o600],
    [`//iam.googleapis.com/${PROVIDER}`, "team_id:123", 0o600],
  ]);
  assert.equal(
    variables.CLOUDSDK_AUTH_CREDENTIAL_FILE_OVERRIDE,
    variables.GOOGLE_APPLICATION_CREDENTIALS,
  );
  assert.match(google.service_account_impersonation_url, /\/a@b.test:generateAccessToken$/);
  assert.deepEqual(Object.keys(rivals).filter((name) => name in variables), []);
  assert.equal(variables.KEPT, "yes");
  assert.equal((await end()).status, 0);
  assert.deepEqual([folders(box), box.list("home")], [[], []]);
});

test("the role is one added profile, with the selected one's settings and STS", async (box) => {
  await box.emulator({ claims: { cloud_agent_id: "bc-1" } });
  const forms = fakeSts(box);
  const settings = `region = b-1\nendpoint_url = ${box.env.AWS_ENDPOINT_URL}\ns3 =\n  a = 1\n`;
  const config = `[default]\nregion = a\n[profile "b"]\nrole_arn = b\n${settings}`;
  box.write("home/.aws/config", config);
  const env = { AWS_PROFILE: "b", AWS_ENDPOINT_URL: "" };
  const { variables, end } = await session(box, `--aws-role ${ROLE} --sub-claim team_id`, env);
  const copy = box.read(variables.AWS_CONFIG_FILE);
  const process = /credential_process = (.*)/.exec(copy)[1];
  const added = `[profile ${variables.AWS_PROFILE}]\ncredential_process = ${process}\n${settings}`;
  assert.equal(copy, `${config}\n${added}`);
  await box.sh(process, { env: { ...env, CURSOR_AGENT_SOCKET: box.path("absent") } });
  const [{ RoleArn, RoleSessionName, WebIdentityToken }] = forms;
  assert.deepEqual([RoleArn, RoleSessionName, claimsOf(WebIdentityToken).sub], [
    ROLE,
    "bc-1",
    "team_id:123",
  ]);
  await end();
});

test("--target gives a command each kind, with or without setup", async (box) => {
  await box.emulator({ burst: 99 });
  const { url } = fakeClouds(box);
  writeTargets(box, everyKind(url));
  const flags = ["dev", "data", "entra", "secrets", "cluster", "code"].map((name) =>
    `--target ${name}`
  );
  const { variables, end } = await session(box, flags.join(" "), { VAULT_TOKEN: SECRET });
  assert.match(box.read(variables.AWS_CONFIG_FILE), /region = eu-west-1/);
  assert.equal(JSON.parse(box.read(variables.KUBECONFIG))["current-context"], "cluster");
  assert.equal(box.read(variables.CURSOR_ID_TOKEN_FILE), `${SECRET}-123-1`);
  const { GOOGLE_CLOUD_PROJECT, AZURE_CLIENT_ID, VAULT_ADDR, VAULT_TOKEN } = variables;
  assert.deepEqual([GOOGLE_CLOUD_PROJECT, AZURE_CLIENT_ID, VAULT_ADDR, VAULT_TOKEN], [
    "acme",
    "app",
    url,
    undefined,
  ]);
  const helper = /"(.*)"/.exec(box.read(variables.VAULT_CONFIG_PATH))[1];
  assert.equal(
    await box.sh(asVault(box, `${helper} get`), { env: { VAULT_ADDR } }),
    `${SECRET}-123-2`,
  );
  await end();
  assert.deepEqual([folders(box), folders(box, "tmp"), box.list("home")], [[], [], []]);

  await box.ok("setup");
  await box.ok(["exec", "--target", "api", "--", "sh", "-c", 'test -s "$CURSOR_ID_TOKEN_FILE"'], {
    cwd: "/",
  });
  assertFails(await box.run("exec --target api --target code -- true"), 2, /same variables/);
  assertFails(await box.run(`exec --target dev --aws-role ${ROLE} -- true`), 2, /same variables/);
  assertFails(await box.run("exec --target nope -- true"), 2, /no target named nope/);
});

test("a wiped folder comes back whole, and renewal goes on", async (box) => {
  await box.emulator({ lifetimeMs: 2000, burst: 99 });
  const { variables, end } = await session(
    box,
    `--aud a --aws-role ${ROLE} --gcp-provider ${PROVIDER}`,
  );
  const { CURSOR_ID_TOKEN_FILE: file, AWS_CONFIG_FILE, GOOGLE_APPLICATION_CREDENTIALS } = variables;
  const kept = () =>
    [AWS_CONFIG_FILE, GOOGLE_APPLICATION_CREDENTIALS].map((path) => box.read(path));
  const before = kept();
  Deno.renameSync(box.path("cache"), box.path("gone"));
  const first = await until(() => box.stat(file) && box.read(file));
  await until(() => box.read(file) !== first);
  assert.deepEqual([kept(), box.mode("cache"), box.mode(`cache/${folders(box)}`)], [
    before,
    0o700,
    0o700,
  ]);
  assert.equal((await end()).status, 0);
  assert.deepEqual(folders(box), []);
});

test("the next exec clears what a killed one left, and not what a running one has", async (box) => {
  await box.emulator();
  box.write("home/.aws/cli/cache/earlier.json", "");
  box.write("home/.aws/config", "[profile chained]\nsource_profile = default\n");
  const before = snapshot(box);
  const running = await session(box, "--aud a");
  const killed = await session(box, `--aws-role ${ROLE}`);
  box.write("home/.aws/cli/cache/chained.json", SECRET);
  killed.running.kill("SIGKILL");
  await killed.end();
  assert.equal(folders(box).length, 2);
  await until(() => box.list("home/.aws/cli").join() === "cache");
  assert.deepEqual(snapshot(box), before);
  await box.ok(`exec --aws-role ${ROLE} -- true`);
  assert.deepEqual([folders(box).length, snapshot(box)], [1, before]);
  assert.ok(box.stat(running.variables.CURSOR_ID_TOKEN_FILE));
  await running.end();
});

test("the AWS CLI's cache stays in memory until the last exec has ended", async (box) => {
  await box.emulator();
  box.write("home/.aws/config", "[profile chained]\nsource_profile = default\n");
  const running = await session(box, `--aws-role ${ROLE}`);
  await box.ok(`exec --aws-role ${ROLE} -- true`);
  assert.ok(box.stat("home/.aws/cli/cache").isSymlink);
  await running.end();
  assert.deepEqual(box.list("home/.aws/cli"), []);
});

test("the token file is kept through an outage, and right again after a suspension", async (box) => {
  let status = 200;
  const requests = await nodeSocket(
    box,
    (response, { body }) => response.writeHead(status).end(mintReply(body, { lifetime: 1 })),
  );
  const { running, variables: { CURSOR_ID_TOKEN_FILE: file }, end } = await session(
    box,
    "--aud api --no-cache",
  );
  const first = box.read(file);
  await until(() => box.read(file) !== first);

  status = 500;
  const answered = requests.length;
  await until(() => requests.length > answered + 1);
  assert.equal(claimsOf(box.read(file)).aud, "api");
  running.kill("SIGSTOP");
  const stale = box.read(file);
  await until(() => Date.now() > claimsOf(stale).exp * 1000);
  status = 200;
  running.kill("SIGCONT");
  await until(() => box.read(file) !== stale);
  assert.equal((await end()).status, 0);
});

test("the command does not start if the first mint fails, or if we are stopped first", async (box) => {
  const emulator = await box.emulator({ failures: ["403", "403", "hang"] });
  assertFails(await box.run("exec --aud a -- touch started"), 77);
  assertFails(await box.run("exec --azure-client c --azure-tenant t -- touch started"), 77);
  const waiting = box.start("exec --aud a -- touch started");
  await until(() => emulator.requests.length === 3);
  waiting.kill("SIGINT");
  assertFails(await waiting.done, 130);
  assertFails(await box.run("exec -- touch started"), 2, /no credentials/);
  assertFails(await box.run("exec --azure-client c -- touch started"), 2, /go together/);
  assertFails(await box.run("exec --aud a touch --verbose started"), 2, /goes after --/);
  assertFails(await box.run("exec --aud a"), 2, /missing -- COMMAND/);
  assert.deepEqual([
    box.stat("started"),
    folders(box),
  ], [undefined, []]);
});

test("the command's status, or 128 + its signal, is ours", async (box) => {
  await box.emulator();
  const status = async (...command) =>
    (await box.run(["exec", "--aud", "a", "--", ...command])).status;
  assert.equal(await status("sh", "-c", 'test "$0" = "" && exit 42', ""), 42);
  assert.equal(await status("sh", "-c", "kill -KILL $$"), 137);
  assert.equal(await status("no-such-program"), 127);
  assert.equal(await status(box.write("plain", "")), 126);
});

// The offline binary's runtime cannot give a signal back its default action, so it exits with 128 + N.
const packageTest = BINARY ? Deno.test.ignore : test;

packageTest(
  "the package ends by its command's signal, so Ctrl-C stops a shell's loop",
  async (box) => {
    await box.emulator();
    const ending = (script) =>
      box.sh(`perl -e 'system @ARGV; print $? & 127, " ", $? >> 8' \
      cursor-id exec --aud a -- sh -c '${script}'`);
    assert.equal(await ending("kill -INT $$"), "2 0");
    assert.equal(await ending("kill -TERM $PPID; exec sleep 60"), "15 0");
    assert.equal(await ending("exit 130"), "0 130");
    assert.deepEqual(folders(box), []);
  },
);

quickStartTest(
  "a command in a script's background ignores Ctrl-C, as it would without us",
  async (box) => {
    await box.emulator();
    const script =
      "cursor-id exec --aud a -- sh -c 'kill -INT $$; kill -QUIT $$; echo alive' & wait";
    assert.equal(await box.sh(script), "alive\n");
  },
);

const linuxPackageTest = BINARY ? Deno.test.ignore : linuxTest;

linuxPackageTest("the package keeps nohup however slowly its runtime starts", async (box) => {
  await box.emulator();
  // After half a second, the runtime no longer shows that the signal was ignored.
  const runtime = "lib/node_modules/cursor-id/node_modules/@deno/host/deno";
  Deno.removeSync(box.path(runtime));
  const forgetful = `$SIG{HUP} = "DEFAULT"; exec '${Deno.execPath()}', @ARGV`;
  box.write(runtime, `#!/usr/bin/env perl\n${forgetful}`, 0o755);
  const script = "nohup cursor-id exec --aud a -- sh -c 'kill -HUP $$; echo alive'";
  assert.equal(await box.sh(script), "alive\n");
});

test("SIGKILL ends the command too, and an ordinary end leaves its server running", async (box) => {
  await box.emulator();
  const running = box.start(["exec", "--aud", "a", "--", "sh", "-c", "echo $$; exec sleep 600"]);
  const pid = Number(await until(() => running.stdout));
  await until(async () =>
    (await box.sh(`pgrep -P ${running.pid}`)).trim().split("\n").length === 2
  );
  running.kill("SIGKILL");
  await ended(pid);

  const script = "sleep 600 >/dev/null 2>&1 & echo $!";
  const server = Number(await box.ok(["exec", "--aud", "a", "--", "sh", "-c", script]));
  box.defer(() => Deno.kill(server, "SIGKILL"));
  assert.ok(await isRunning(server));
});

test("a command that handles SIGALRM gets it, and is not killed", async (box) => {
  await box.emulator();
  const script = '$| = 1; $SIG{ALRM} = sub { exit 5 }; print "up"; sleep 1 while 1';
  const running = box.start(["exec", "--aud", "a", "--", "perl", "-e", script]);
  await until(async () =>
    running.stdout && (await box.sh(`pgrep -P ${running.pid}`)).trim().split("\n").length === 2
  );
  running.kill("SIGALRM");
  assert.equal((await running.done).status, 5);
});

test("the command gets each signal once, sent to us or to the whole group", async (box) => {
  await box.emulator();
  box.write(
    "child.js",
    `
    for (const name of ["SIGINT", "SIGHUP", "SIGUSR2"]) Deno.addSignalListener(name, () => console.log(name));
    Deno.addSignalListener("SIGTERM", () => Deno.exit(5));
    console.log(Deno.ppid);
    setInterval(() => {}, 1000);`,
  );
  // Job control gives exec a process group of its own.
  const script =
    `set -m; cursor-id exec --aud a -- '${Deno.execPath()}' run --no-config child.js & wait $!`;
  const shell = box.spawn(["bash", "-c", script]);
  const pid = Number(await until(() => shell.stdout));
  box.defer(() => box.sh(`kill -KILL -${pid} || true`));
  const children = async () => (await box.sh(`pgrep -P ${pid}`)).trim().split("\n");
  // The shell by which exec tells a signal to the group from one to itself starts a moment later.
  await until(async () => (await children()).length === 2);
  const sent = [[-pid, "SIGINT"], [pid, "SIGHUP"], [pid, "SIGINT"], [pid, "SIGUSR2"], [
    -pid,
    "SIGHUP",
  ], [pid, "SIGUSR2"]];
  for (const [index, [target, signal]] of sent.entries()) {
    const before = await children();
    Deno.kill(target, signal);
    await until(() => shell.stdout.split("SIG").length > index + 1);
    // A signal to the group ends the shell by which exec tells the two apart; wait for the next.
    if (target < 0) await until(async () => (await children()).some((id) => !before.includes(id)));
  }
  Deno.kill(pid, "SIGTERM");
  const { status, stdout } = await shell.done;
  assert.deepEqual([status, stdout.trim().split("\n").slice(1)], [
    5,
    sent.map(([, signal]) => signal),
  ]);
});

for (const [leaving, expected] of [["setpgrp", "INT\n"], ["POSIX::setsid()", ""]]) {
  test(`Ctrl-C follows a command to its own group, not its own session: ${leaving}`, async (box) => {
    await box.emulator();
    const script = `$| = 1; ${leaving}; $SIG{INT} = sub { print "INT\\n" };
      $SIG{TERM} = sub { exit }; print "up\\n"; sleep 1 while 1`;
    const running = box.spawn(
      ["perl", "-e", "setpgrp; exec @ARGV", "cursor-id", "exec", "--aud", "a", "--"]
        .concat("perl", "-MPOSIX", "-e", script),
    );
    const children = async () => (await box.sh(`pgrep -P ${running.pid}`)).trim().split("\n");
    await until(async () => running.stdout && (await children()).length === 2);
    const before = await children();
    Deno.kill(-running.pid, "SIGINT");
    // The signal has been dealt with once the shell that it ended has been replaced.
    await until(async () => (await children()).some((id) => !before.includes(id)));
    running.kill("SIGTERM");
    assert.equal((await running.done).stdout, `up\n${expected}`);
  });
}

Deno.test("Entra's endpoint defaults to the public cloud", () => {
  assert.equal(
    entraEndpoint(() => undefined, "t").href,
    "https://login.microsoftonline.com/t/oauth2/v2.0/token",
  );
});

test("the managed-identity endpoint is guarded, and passes on Entra's refusals", async (box) => {
  await box.emulator();
  const replies = [
    Response.json({ error: "invalid_request", error_description: "AADSTS50166: no keys" }, {
      status: 400,
    }),
    Response.json({ error: "invalid_client", error_description: "AADSTS700024: stale" }, {
      status: 401,
    }),
    Response.json({ access_token: SECRET, expires_in: 3599 }),
    Response.json(
      { error: "invalid_client", error_description: "AADSTS700213: no match\r\nTrace" },
      { status: 401 },
    ),
    new Response("x".repeat(2e6)),
  ];
  const assertions = [];
  box.env.AZURE_AUTHORITY_HOST = box.serve(async (request) => {
    assertions.push((await request.formData()).get("client_assertion"));
    return replies.shift();
  });
  const { variables, end } = await session(box, "--azure-client c --azure-tenant t");
  async function ask(query, header = variables.IDENTITY_HEADER) {
    const response = await fetch(`${variables.IDENTITY_ENDPOINT}?${query}`, {
      headers: { "X-IDENTITY-HEADER": header },
    });
    return { status: response.status, ...await response.json() };
  }
  for (const header of ["", crypto.randomUUID()]) {
    assert.equal((await ask("resource=r", header)).status, 401);
  }
  assert.equal((await ask("resource=r&client_id=other")).status, 400);
  assert.equal((await ask("resource=r&object_id=o")).status, 400);
  assert.equal(assertions.length, 0);
  assert.equal((await ask("resource=r")).access_token, SECRET);
  assert.notEqual(assertions[1], assertions[2]);
  assert.match((await ask("resource=s")).message, /AADSTS700213: no match \(presented/);
  assert.match((await ask("resource=s")).message, /limit of 1 MiB/);
  assertFails(await end(), 0, /warning: Entra answered 401/, /trust azure/);
});

test("Terraform's endpoint gives Azure's assertion, and only to the command", async (box) => {
  await box.emulator();
  const { variables, end } = await session(box, "--azure-client c --azure-tenant t");
  const { ARM_OIDC_REQUEST_URL, ARM_OIDC_REQUEST_TOKEN } = variables;
  async function ask(audience, bearer = ARM_OIDC_REQUEST_TOKEN) {
    const headers = { Authorization: `Bearer ${bearer}` };
    const response = await fetch(`${ARM_OIDC_REQUEST_URL}&audience=${audience}`, { headers });
    return { status: response.status, ...await response.json() };
  }
  const audience = "api://AzureADTokenExchange";
  assert.equal(claimsOf((await ask(audience)).value).aud, audience);
  assert.equal((await ask(audience, crypto.randomUUID())).status, 401);
  assert.equal((await ask("sts.amazonaws.com")).status, 400);
  await end();
});
