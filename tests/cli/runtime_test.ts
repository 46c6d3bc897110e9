// What the caller's environment, signals and pipes may and may not do to any command.
import assert from "node:assert/strict";
import {
  assertFails,
  BINARY,
  caps,
  claimsOf,
  linuxTest,
  quickStartTest,
  ROOT,
  test,
  until,
} from "../support/harness.ts";
import { testIssuer } from "../support/issuer.ts";
import { rawSocket } from "../support/node_socket.ts";

function steering(box) {
  return {
    NODE_OPTIONS: `--require ${box.write("hook.cjs", "console.log('hooked')")} -r dotenv/config`,
    // A binary's runtime obeys these before any of our code runs. The package's launcher hides them.
    ...!BINARY && { NODE_CHANNEL_FD: "9", DENO_LOG: "debug" },
    NODE_DEBUG: "*",
    NODE_NOT_YET_INVENTED: "a 'b'\nNODE_UNSET=$(touch ran) *",
    NODE_EMPTY: "",
    DENO_V8_FLAGS: "--print-bytecode",
    DENO_SERVE_ADDRESS: `unix:${box.path("stray.sock")}`,
    DENO_COVERAGE_DIR: box.path("coverage"),
  };
}

test("NODE_* and DENO_* variables change neither a token nor a verdict", async (box) => {
  await box.emulator();
  const env = steering(box);
  const token = await box.ok("issue --aud a", { env });
  assert.match(token, /^[\w-]+\.[\w-]+\.[\w-]+$/);
  const claims = await box.ok("verify --aud a --team 123", { env, stdin: token });
  assert.deepEqual(JSON.parse(claims), claimsOf(token));
  assert.deepEqual([box.stat("coverage"), box.stat("ran")], [undefined, undefined]);
});

test("serve listens where it says, whatever DENO_SERVE_ADDRESS is", async (box) => {
  await testIssuer(box);
  const server = box.start("serve --listen 127.0.0.1:0 --aud a --team 1", { env: steering(box) });
  const url = await until(() => /listening on (\S+)\n/.exec(server.stderr)?.[1]);
  assert.equal((await fetch(`${url}/healthz`)).status, 200);
  assert.equal(box.stat("stray.sock"), undefined);
});

for (const [command, added] of [["exec --aud a", ["CURSOR_ID_TOKEN_FILE"]], ["emulate", []]]) {
  // Without /proc, the package cannot get back what its launcher's shell has changed.
  (BINARY ? test : linuxTest)(
    `the child of ${command} gets the caller's environment and nothing else`,
    async (box) => {
      await box.emulator();
      delete box.env.DENO_NO_UPDATE_CHECK;
      // A shell would drop the first three and rewrite the next two. There is no node on this PATH.
      const odd = { "a.b": "1", "INPUT_MY-NAME": "é\n", "BASH_FUNC_f%%": "() { :\n}", PWD: "/x" };
      const env = { ...steering(box), ...odd, IFS: ":", PATH: "/usr/bin:/bin", bundle: "mine" };
      const lines = await box.ok([...command.split(" "), "--", "env", "-0"], { env });
      const got = Object.fromEntries(
        lines.split("\0").filter(Boolean).map((entry) => /^([^=]+)=(.*)$/s.exec(entry).slice(1)),
      );
      const set = [...added, "CURSOR_AGENT_SOCKET", "CURSOR_ID_ISSUER"].map((it) => [it, got[it]]);
      assert.deepEqual(got, { ...box.env, ...env, ...Object.fromEntries(set) });
    },
  );
}

quickStartTest(
  "under nohup, exec and its command outlive a hang-up of their group",
  async (box) => {
    await box.emulator();
    const script = "echo $PPID; read -r line; echo $line";
    const running = box.spawn(
      ["perl", "-e", "setpgrp; exec @ARGV", "nohup", "cursor-id", "exec", "--aud", "a", "--"]
        .concat("sh", "-c", script),
      { stdin: "open" },
    );
    assert.equal(Number(await until(() => running.stdout)), running.pid);
    await box.sh(`kill -HUP -${running.pid}`);
    await running.input.write(Buffer.from("alive\n"));
    assert.deepEqual(await running.done, {
      status: 0,
      stdout: `${running.pid}\nalive\n`,
      stderr: "",
    });
  },
);

quickStartTest("under nohup, a waiting issue outlives a hang-up", async (box) => {
  const running = box.spawn(["nohup", "cursor-id", "issue", "--aud", "a", "--verbose"]);
  // By the fifth attempt Deno has put its own handlers in place.
  await until(() => running.stderr.includes("attempt 5"));
  running.kill("SIGHUP");
  await box.emulator();
  assert.equal(claimsOf((await running.done).stdout).aud, "a");
});

test("commands work where no shell can be started, as in a minimal container", async (box) => {
  const shellLess = [Deno.execPath(), "run", "-A", "--deny-run=/bin/sh", "--no-config"]
    .concat(`${ROOT}/dist/program/main.js`);
  const waited = await box.spawn([...shellLess, "issue", "--aud", "a", "--timeout", "1s"]).done;
  assertFails(waited, 69, /there is no socket/);
  const running = box.spawn([...shellLess, "emulate", "--", "/bin/cat"], { stdin: "open" });
  await running.input.write(Buffer.from("up"));
  await until(() => running.stdout || running.stderr);
  running.kill("SIGTERM");
  assert.deepEqual(await running.done, { status: 143, stdout: "up", stderr: "" });
});

/** Runs a command with its input and output non-blocking, as a Node parent leaves them. */
const NON_BLOCKING = ["perl", "-MFcntl", "-e"]
  .concat("fcntl($_, F_SETFL, O_NONBLOCK) for STDIN, STDOUT; exec @ARGV");

test("a slow reader of a non-blocking pipe gets every line once", async (box) => {
  const issuer = await testIssuer(box);
  // Lines below, near and above the sizes at which output is cut into pieces.
  const sizes = Array.from({ length: 300 }, (_, i) => (i * 397) % 9000);
  const tokens = await Promise.all(sizes.map((size) => issuer.sign({ pad: "é".repeat(size) })));
  box.write("tokens", tokens.join("\n"));
  const slowly = "perl -e 'while (sysread STDIN, $_, 3000) { print; select $x, $x, $x, 0.001 }'";
  const { stdout, stderr } = await box.spawn(
    ["sh", "-c", `{ "$@"; echo $? >&2; } | ${slowly}`, "sh", ...NON_BLOCKING]
      .concat("cursor-id verify --aud api --team 123 --batch tokens".split(" ")),
  ).done;
  assert.equal(stderr, "0\n");
  assert.deepEqual(stdout.trim().split("\n").map((it) => JSON.parse(it).claims.pad.length), sizes);
});

test("a token with no newline goes once into a non-blocking pipe that is full", async (box) => {
  const emulator = await box.emulator();
  const fill = `perl -MFcntl -e 'fcntl STDOUT, F_SETFL, O_NONBLOCK; 1 while syswrite STDOUT, " "'`;
  const script = `{ ${fill}; cursor-id issue --aud a </dev/null; } | { read -r _ <&3; tr -d ' '; }`;
  const running = box.spawn(["sh", "-c", `exec 3<&0; ${script}`], { stdin: "open" });
  await until(() => emulator.mints() === 1);
  // This waits for the first one's lock, so that by its end the first has tried to write.
  const token = await box.ok("issue --aud a");
  await running.input.close();
  assert.deepEqual(await running.done, { status: 0, stdout: token, stderr: "" });
});

for (const flags of [[], ["--batch"]]) {
  test(`${["verify", ...flags].join(" ")} waits for the rest of a non-blocking input`, async (box) => {
    const token = await (await testIssuer(box)).sign();
    const command = [...NON_BLOCKING, ..."cursor-id verify --aud api --team 123".split(" ")];
    const running = box.spawn([...command, ...flags], { stdin: "open" });
    for (const piece of token.match(/.{1,20}/g)) {
      await running.input.write(Buffer.from(piece));
      await box.ok("--version");
    }
    await running.input.close();
    assertFails(await running.done, 0, /^$/);
  });
}

test("trouble around verify is never taken for a rejection", async (box) => {
  box.write("token", await (await testIssuer(box)).sign());
  const verify = `cursor-id verify --aud api --team 123 ${box.path("token")}`;
  const statusOf = async (script) => (await box.spawn(["sh", "-c", script]).done).status;
  assert.equal(await statusOf(`trap '' XFSZ; ulimit -f 0; ${verify} >out`), 70);
  assert.equal(await statusOf(`DENO_DIR=/dev/null/none ${verify}`), 0);
  assert.equal(await statusOf(`unset HOME; ${verify}`), 0);
  for (const setting of ["DENO_CERT=missing.pem", "DENO_TLS_CA_STORE=nonsense"]) {
    assert.notEqual(await statusOf(`rm -rf cache; ${setting} ${verify}`), 1, setting);
  }
});

for (
  const [part, head] of [
    ["header", "HTTP/1.1 200 OK\r\nX: "],
    ["body", "HTTP/1.1 200 OK\r\n\r\n"],
    ["chunk", "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\nffffffff\r\n"],
  ]
) {
  test(`a socket's endless ${part} is refused under a cap on memory and time`, async (box) => {
    await rawSocket(box, (socket) => {
      const flood = () => socket.write("x".repeat(65_536), (error) => error || setTimeout(flood));
      socket.write(head, flood);
    });
    for (const command of ["issue --aud a", "meta --json"]) {
      const script = `${caps({ seconds: 10, megabytes: 2000 })} exec cursor-id ${command}`;
      assertFails(await box.spawn(["sh", "-c", script]).done, 69, /limit of 256 KiB/);
    }
  });
}
