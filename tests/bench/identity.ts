import assert from "node:assert/strict";
import { signIn, TestHome } from "../support/cursor_home.ts";
import { BINARY, until } from "../support/harness.ts";
import { rawSocket } from "../support/node_socket.ts";
import { startMinio } from "../support/programs.ts";
import {
  cursorId,
  emptyProgram,
  interleave,
  mb,
  ms,
  peakMb,
  row,
  shell,
  speed,
  startUp,
  time,
  timeAll,
  times,
} from "./measure.ts";

const UNLIMITED = "--rate 99999999 --burst 99999999";

function curl(flags = "") {
  return `curl -sSf ${flags} --unix-socket "$CURSOR_AGENT_SOCKET" -H 'Content-Type: application/json' \
    -d '{"aud":"sts.amazonaws.com"}' http://cursor-agent/v1/tokens/oidc | jq -je .token`;
}

/** In a process of its own, so that it does not hold up the timing. */
async function emulate(box, flags) {
  box.env.CURSOR_AGENT_SOCKET = box.path(`${crypto.randomUUID()}.sock`);
  const emulator = box.start(`emulate --socket ${box.env.CURSOR_AGENT_SOCKET} ${flags}`);
  box.env.CURSOR_ID_ISSUER = await until(() => /ISSUER=(.*)\n/.exec(emulator.stdout)?.[1]);
}

/** A socket that answers at once with one token, so that no signing is timed. */
async function instantSocket(box) {
  await emulate(box, UNLIMITED);
  const body = await box.ok("issue --aud sts.amazonaws.com --json");
  const reply = `HTTP/1.1 200 OK\r\nContent-Length: ${body.length}\r\n\r\n${body}`;
  box.env.CURSOR_AGENT_SOCKET = box.path("instant.sock");
  await rawSocket(box, (socket) => socket.once("data", () => socket.end(reply)));
}

function byLine(box, lines) {
  return Object.fromEntries(lines.map((line) => [`\`${line}\``, cursorId(box, line)]));
}

async function issue(box) {
  const lines = ["issue --aud sts.amazonaws.com", "issue --aud sts.amazonaws.com --fresh"];
  await instantSocket(box);
  await startUp(box, byLine(box, lines), 300);
  for (const mint of ["instant", "100 ms"]) {
    if (mint !== "instant") await emulate(box, `${UNLIMITED} --latency 100ms`);
    const commands = [shell(curl()), ...lines.map((words) => cursorId(box, words))];
    const [peer, ...ours] = await timeAll(box, commands, { rounds: 40 });
    for (const [i, state] of ["cached", "not cached"].entries()) {
      const work = `one call, ${state}, ${mint} mint`;
      row(work, ms(ours[i]), "`curl \\| jq`", ms(peer), speed(ours[i], peer), "");
    }
  }
}

async function contention(box) {
  const call = "cursor-id issue --aud sts.amazonaws.com";
  await emulate(box, "--burst 5 --rate 25");
  await box.ok("issue --aud warm-up");
  const parallel = await time(box, shell(`seq 100 | xargs -P 100 -I _ ${call}`));
  row("100 cold calls at once", ms(parallel), "", "", "", "");

  const [delay] = await interleave([async () => {
    await emulate(box, "--fail hang");
    const holder = box.start("issue --aud a --verbose");
    await until(() => holder.stderr.includes("asking"));
    const waiter = box.start("issue --aud a --verbose");
    await until(() => waiter.stderr.includes("taking the lock"));
    const killedAt = performance.now();
    holder.kill("SIGKILL");
    assert.equal((await waiter.done).status, 0);
    return performance.now() - killedAt;
  }], { rounds: 9 });
  row("the next caller, after the minting one is killed", ms(delay), "", "", "", "");
}

async function rateLimited(box) {
  const elapsed = [];
  for (const call of ["cursor-id issue --aud sts.amazonaws.com", curl("--retry 20 2>/dev/null")]) {
    await emulate(box, "--rate 30 --burst 10");
    elapsed.push(await time(box, shell(`for i in $(seq 60); do ${call}; done`)));
  }
  const [ours, peer] = elapsed.map((value) => `${(value / 1000).toFixed(2)} s`);
  row(
    "60 calls at 30 mints a minute",
    ours,
    "`curl --retry \\| jq`",
    peer,
    `${times(elapsed[1] / elapsed[0])} faster`,
    "",
  );
}

async function aws(box) {
  await emulate(box, UNLIMITED);
  const role = await startMinio(box);
  const cached = cursorId(box, `aws --role-arn ${role}`);
  const pipeline = shell(`${curl()} | aws sts assume-role-with-web-identity --role-arn ${role} \
    --role-session-name bench --web-identity-token file:///dev/stdin`);
  const commands = [[...cached, "--no-cache"], cached];
  const [peer, ...ours] = await timeAll(box, [pipeline, ...commands], { rounds: 20 });
  for (const [i, state] of ["nothing cached", "cached"].entries()) {
    const memory = mb(await peakMb(box, commands[i]));
    row(
      `\`aws\`, ${state}`,
      ms(ours[i]),
      "`curl \\| jq \\| aws sts`",
      ms(peer),
      speed(ours[i], peer),
      memory,
    );
  }
}

async function others(box) {
  await emulate(box, UNLIMITED);
  await box.ok("issue --aud a --output token");
  await startUp(box, { "`doctor` in an agent": cursorId(box, "doctor") }, 60);
  if (!BINARY) {
    const source = `await (await fetch("${box.env.CURSOR_ID_ISSUER}/keys")).json();`;
    const command = emptyProgram(box).command.with(-1, box.write("fetch.js", source));
    await startUp(box, { "a Deno program of one `fetch`": command }, 60);
  }
  await new TestHome(box).share({ linear: signIn("a") });
  const work = [
    "verify --aud a --team 123 token",
    "inspect token",
    "bridge status",
    "--help",
    "exec --aud a -- true",
    "bridge run work/tree -- true",
    "doctor",
  ];
  await startUp(box, byLine(box, work), 60);
  // The emulator, like Cursor, allows 20 metadata requests in a burst.
  await startUp(box, byLine(box, ["meta agent/id"]), 17);
  const onLaptop = cursorId(box, "doctor --only bridge");
  await startUp(box, { "`doctor --only bridge`": onLaptop }, 60);
}

export const SUITES = { issue, contention, "rate-limited": rateLimited, aws, others };
