// A test cannot put its machine to sleep or take an address away, so the two readings are replaced.
import assert from "node:assert/strict";
import { createServer } from "node:http";
import { Channel } from "../../lib/mcp/relay/channel.ts";
import { test, until } from "../support/harness.ts";

/** It reaches this machine, under a name that does not count as loopback. */
const REMOTE = "[::ffff:127.0.0.1]";
const HOUR = 3_600_000;

/** A channel to an HTTP/1.1 server, with a silent call, a silent stream and a stream that ticks. */
async function openChannel(box, host = REMOTE) {
  const machine = { sleptMs: 0, addresses: ["::ffff:127.0.0.1", "127.0.0.1", "192.0.2.1"] };
  const [{ now }, { networkInterfaces }] = [Date, Deno];
  Date.now = () => now() + machine.sleptMs;
  Deno.networkInterfaces = () => machine.addresses.map((address) => ({ address }));
  box.defer(() => (Date.now = now, Deno.networkInterfaces = networkInterfaces));

  let probes = 0;
  const replies = {};
  const server = createServer(({ method, url }, reply) => {
    if (method === "OPTIONS") return probes++, reply.end();
    replies[url] = reply;
    if (url !== "/call") reply.write("open");
  });
  await new Promise((resolve) => server.listen(0, "127.0.0.1", resolve));
  box.defer(() => (server.close(), server.closeAllConnections()));
  const url = new URL(`http://${host}:${server.address().port}`);
  const channel = new Channel(url, { limitMs: 2000 });
  const read = async (path) => (await channel.fetch(new URL(path, url), {})).text();
  const outcomes = ["/call", "/stream", "/ticking"].map((path) =>
    read(path).catch((error) => error.message)
  );
  await until(() => Object.keys(replies).length === 3 && probes > 0);
  return {
    machine,
    channel,
    outcomes,
    tick: () => replies["/ticking"].write("."),
    async assertAllSurvive() {
      const enough = probes + 6;
      await until(() => probes >= enough);
      for (const reply of Object.values(replies)) reply.end("done");
      for (const text of await Promise.all(outcomes)) assert.match(text, /done$/);
    },
    end: () => replies["/ticking"].end("done"),
  };
}

for (
  const [cause, change] of Object.entries({
    "a long sleep": (machine) => machine.sleptMs += HOUR,
    "the loss of their address": (machine) => machine.addresses = ["192.0.2.1"],
  })
) {
  test(`after ${cause}, silent requests fail, and one that is heard from goes on`, async (box) => {
    const { machine, channel, outcomes: [call, stream, ticking], tick, end } = await openChannel(
      box,
    );
    assert.ok(channel.takesRequests());
    change(machine);
    const timer = setInterval(tick, 50);
    box.defer(() => clearInterval(timer));
    assert.ok(!channel.takesRequests());
    for (const text of await Promise.all([call, stream])) assert.match(text, /connection ended/);
    clearInterval(timer);
    end();
    assert.match(await ticking, /done$/);
  });
}

test("a slow tool outlives a short sleep and the loss of another address", async (box) => {
  const { machine, assertAllSurvive } = await openChannel(box);
  machine.sleptMs += 30_000;
  machine.addresses.pop();
  await assertAllSurvive();
});

test("a slow tool on this machine outlives any sleep", async (box) => {
  const { machine, assertAllSurvive } = await openChannel(box, "127.0.0.1");
  machine.sleptMs += HOUR;
  await assertAllSurvive();
});
