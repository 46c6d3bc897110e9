import assert from "node:assert/strict";
import { assertFails, SECRET, test, until } from "../support/harness.ts";
import { withVariables } from "../support/secret_stores.ts";

const KEY = `sk_${SECRET}_0123456789`;
const exec = (script, ...flags) => ["exec", ...flags, "--", "sh", "-c", script];

test("values are replaced on both streams, and short ones are left", async (box) => {
  await withVariables(box, {
    KEY,
    PORT: "5432",
    PEM: `-----\n${SECRET}abc\n${SECRET}def\n-----\n`,
  });
  const result = await box.run(exec('echo "a $KEY $PORT"; printf %s "$PEM$KEY" >&2; exit 3'));
  assert.deepEqual(result, {
    status: 3,
    stdout: "a [REDACTED KEY] 5432\n",
    stderr: "-----\n[REDACTED PEM]\n[REDACTED PEM]\n[REDACTED PEM]\n[REDACTED KEY]",
  });
});

test("a value split across writes is replaced, while lines and prompts come at once", async (box) => {
  await withVariables(box, { KEY });
  const script = `echo line; printf 'x ${KEY.slice(0, 8)}'; read -r _; echo ${KEY.slice(8)}
    printf 'ask'; read -r _; printf 'sk_S3'`;
  const running = box.start(exec(script), { stdin: "open" });
  await until(() => running.stdout === "line\nx ");
  await running.input.write(Buffer.from("\n"));
  // The prompt ends as the value begins, so its last two letters come after a pause.
  await until(() => running.stdout === "line\nx [REDACTED KEY]\nask");
  await running.input.write(Buffer.from("\n"));
  assert.equal((await running.done).stdout, "line\nx [REDACTED KEY]\nasksk_S3");
});

test("with no input to wait for, not even a value's first byte shows in a pause", async (box) => {
  await withVariables(box, { KEY });
  const script = `printf 'x ${KEY.slice(0, 3)}'; sleep 2; echo ${KEY.slice(3)}`;
  assert.equal(await box.ok(exec(script)), "x [REDACTED KEY]\n");
});

test("a file is left as it is, and so is everything under --no-mask", async (box) => {
  await withVariables(box, { KEY });
  const both = `sh -c 'echo $KEY; echo $KEY >&2'`;
  assert.equal(await box.sh(`cursor-id exec -- ${both} 2>&1 >file`), "[REDACTED KEY]\n");
  assert.equal(box.read("file"), `${KEY}\n`);
  assert.equal(await box.sh(`cursor-id exec --no-mask -- ${both} 2>&1`), `${KEY}\n${KEY}\n`);
  assert.equal(await box.sh(`CURSOR_ID_MASK=off cursor-id exec -- printenv KEY`), `${KEY}\n`);
});

test("two streams that go to one pipe keep their order", async (box) => {
  await withVariables(box, { KEY });
  box.write("talk", 'for i in $(seq 200); do echo "$i $KEY"; echo "$i" >&2; done');
  const lines = Array.from({ length: 200 }, (_, i) => `${i + 1} [REDACTED KEY]\n${i + 1}\n`);
  assert.equal(await box.sh("cursor-id exec -- sh talk 2>&1"), lines.join(""));
  assert.match(await box.sh("cursor-id exec -- absent 2>&1 || echo $?"), /not found\n127\n/);
});

test("every other byte passes, also to a slow reader of a pipe or a socket", async (box) => {
  await withVariables(box, { KEY });
  await box.sh("head -c 3000000 /dev/urandom >data");
  const slowly = "while (sysread R, $_, 30000) { print; select $x, $x, $x, 0.001 }";
  for (const make of ["pipe R, W", "socketpair R, W, AF_UNIX, SOCK_STREAM, 0"]) {
    box.write(
      "parent.pl",
      `use Socket; use Fcntl; ${make}; fcntl W, F_SETFL, O_NONBLOCK;
      if (!fork) { open STDOUT, ">&W"; exec @ARGV } close W; ${slowly}`,
    );
    await box.sh("perl parent.pl cursor-id exec -- cat data | cmp - data");
  }
});

test("a reader that leaves ends the command, as it would without us", async (box) => {
  await withVariables(box, { KEY });
  await box.sh("{ cursor-id exec -- yes || echo $? >status; } | head -n 1");
  assert.equal(box.read("status"), "141\n");
});

test("a signal still gets through while nobody reads", async (box) => {
  await withVariables(box, { KEY });
  const script = `{ cursor-id exec -- sh -c 'echo $PPID >pid; exec yes' || echo $? >status; } |
    { read -r _ <&3 || :; }`;
  const running = box.spawn(["sh", "-c", `exec 3<&0; ${script}`], { stdin: "open" });
  const pid = await until(() => box.stat("pid") && Number(box.read("pid")));
  await box.ok("--version");
  Deno.kill(pid, "SIGTERM");
  assert.equal(await until(() => box.stat("status") && box.read("status")), "143\n");
  await running.input.close();
  assertFails(await running.done, 0);
});

test("a server that the command leaves behind runs on, and is still masked", async (box) => {
  await withVariables(box, { KEY });
  await box.sh("mkfifo go");
  box.write(
    "start",
    `printf 'up ${KEY.slice(0, 8)}'
    { read -r _ <go; echo ${KEY.slice(8)}; echo "late $KEY" >&2; } &`,
  );
  const running = box.spawn(["sh", "-c", "cursor-id exec -- sh start; echo $? >status"]);
  assert.equal(await until(() => box.stat("status") && box.read("status")), "0\n");
  await box.sh("echo >go");
  assert.deepEqual(await running.done, {
    status: 0,
    stdout: "up [REDACTED KEY]\n",
    stderr: "late [REDACTED KEY]\n",
  });
});

test("no line of a busy server is lost when the command ends", async (box) => {
  await withVariables(box, { KEY });
  box.write("start", 'seq -f "%.0f $KEY" 200000 &');
  const lines = (await box.ok("exec -- sh start")).split("\n").slice(0, -1);
  assert.equal(lines.length, 200_000);
  assert.ok(lines.every((line, i) => line === `${i + 1} [REDACTED KEY]`));
});
