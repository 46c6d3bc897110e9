import assert from "node:assert/strict";
import { AS_ADMIN, startMoto } from "../support/moto.ts";
import { cacheInMemory, fakeStores, withVariables, writeEnv } from "../support/secret_stores.ts";
import { ROLE } from "../support/sts.ts";
import { SETUP } from "../support/targets.ts";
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
  time,
  timeAll,
  times,
} from "./measure.ts";

const NAMES = Array.from({ length: 20 }, (_, i) => `SECRET_${i}`);
const byName = (valueOf) => Object.fromEntries(NAMES.map((name) => [name, valueOf(name)]));
const randomKey = () => `sk_live_${crypto.randomUUID().replaceAll("-", "")}`;

/** With both streams piped, as an agent runs it, so that masking is on. */
async function piped(box, [program, ...args]) {
  const options = { args, cwd: box.dir, env: box.env, clearEnv: true };
  const [startedAt, started] = [performance.timeOrigin + performance.now(), performance.now()];
  const { success, stdout } = await new Deno.Command(program, options).output();
  const wholeMs = performance.now() - started;
  assert.ok(success);
  return { wholeMs, startMs: Number(new TextDecoder().decode(stdout)) / 1e6 - startedAt };
}

async function wrapped(box) {
  cacheInMemory(box);
  await withVariables(box, byName(randomKey), byName(() => ({ for: ["date"] })));
  await box.ok("setup");
  box.env.PATH = `${box.path(`${SETUP}/commands`)}:/usr/bin:/bin`;
  const empty = emptyProgram(box);
  const date = [box.path(`${SETUP}/commands/date`), "+%s%N"];
  const [emptyMs, startMs, wholeMs] = await interleave([
    async () => (await piped(box, empty.command)).wholeMs,
    async () => (await piped(box, date)).startMs,
    async () => (await piped(box, date)).wholeMs,
  ], { rounds: 150 });
  const peak = mb(await peakMb(box, date));
  for (const [what, ours] of [["until it is running", startMs], ["until the end", wholeMs]]) {
    const work = `a wrapped \`date\` with 20 cached secrets, ${what}`;
    row(work, ms(ours), empty.name, ms(emptyMs), `${times(ours / emptyMs)} its time`, peak);
  }
}

async function fetchingFromMoto(box) {
  await box.emulator({ burst: 1e6, mintsPerMinute: 1e6 });
  const { url } = await startMoto(box);
  for (const Name of NAMES) {
    const response = await fetch(url, {
      method: "POST",
      headers: {
        "content-type": "application/x-amz-json-1.1",
        "x-amz-target": "secretsmanager.CreateSecret",
        authorization:
          "AWS4-HMAC-SHA256 Credential=a/20270101/eu-west-1/secretsmanager/aws4_request",
      },
      body: JSON.stringify({ Name, SecretString: randomKey() }),
    });
    assert.ok(response.ok, await response.text());
  }
  await fetching(box, "moto");
}

/** moto answers one request at a time and takes its time, where AWS would answer all at once. */
async function fetchingFromStandIn(box) {
  const values = byName(randomKey);
  const SecretValues = NAMES.map((Name) => ({ Name, SecretString: values[Name] }));
  // The stand-in finds no one name in a batch.
  await fakeStores(box, { ...values, "": () => Response.json({ SecretValues }) });
  await fetching(box, "a server that answers at once");
}

/** The peer is handed its keys, while `exec` also has to mint a token and assume the role. */
async function fetching(box, server) {
  const dev = { type: "aws", role: ROLE, region: "eu-west-1" };
  writeEnv(box, byName((secret) => ({ target: "dev", secret })), { dev });
  await box.ok("setup");
  Object.assign(box.env, AS_ADMIN.env);
  const batch = ["aws", "secretsmanager", "batch-get-secret-value", "--secret-id-list", ...NAMES];
  const commands = [batch, cursorId(box, "exec --no-cache -- true")];
  const [peer, ours] = await timeAll(box, commands, { rounds: 15 });
  row(
    `\`exec\` with 20 secrets and nothing cached, from ${server}`,
    ms(ours),
    "one `aws secretsmanager batch-get-secret-value`",
    ms(peer),
    speed(ours, peer),
    mb(await peakMb(box, commands[1])),
  );
}

async function masking(box) {
  cacheInMemory(box);
  const values = byName(randomKey);
  await withVariables(box, values);
  await box.ok("setup");
  const line = (i) =>
    `${new Date(i * 1e7).toISOString()} INFO GET /orders/${crypto.randomUUID()} 200 in ${i} ms` +
    `${i % 1000 ? "" : ` key=${values.SECRET_3}`}\n`;
  box.write("log", Array.from({ length: 150_000 }, (_, i) => line(i)).join("").slice(0, 10e6));
  for (const copies of [20, 200]) {
    const cat = `cat ${"log ".repeat(copies)}`;
    const through = (words) => shell(`${words} ${cat} | cat >/dev/null`);
    const commands = [through(""), through("cursor-id exec --")];
    const [peer, ours] = await timeAll(box, commands, { rounds: 3, warmUp: 1 });
    await time(box, through("/usr/bin/time -f %M -o peak cursor-id exec --"));
    const rate = (ms) => `${Math.round(copies * 10 / (ms / 1000))} MB/s`;
    row(
      `masking 20 values in ${copies * 10} MB of log`,
      rate(ours),
      "the bare pipe",
      rate(peer),
      speed(ours, peer),
      mb(Number(box.read("peak")) / 1024),
    );
  }
}

export const SUITES = { wrapped, fetchingFromMoto, fetchingFromStandIn, masking };
