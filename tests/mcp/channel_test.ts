// A test cannot put its machine to sleep or take an address away, so the two readings are replaced.
import assert from "node:assert/strict";
import { createServer } from "node:http";
import { Channel } from "../../lib/mcp/relay/channel.ts";
import { keepConnectionsAlive } from "../../lib/mcp/relay/keepalive.ts";
import { readBody } from "../../lib/system/http_request.ts";
import { withLibc } from "../../lib/system/libc.ts";
import { test, until } from "../support/harness.ts";

/** It reaches this machine, under a name that does not count as loopback. */
const REMOTE = "[::ffff:127.0.0.1]";
const HOUR = 3_600_000;

const CHANGES = {
  "a long sleep": [(machine) => machine.sleptMs += HOUR, false],
  "a change of address": [(machine) => machine.addresses = ["192.0.2.2"], false],
  "a short sleep": [(machine) => machine.sleptMs += 30_000, true],
  "a new link-local address": [(machine) => machine.addresses.push("fe80::1"), true],
};

for (const [cause, [change, isReused]] of Object.entries(CHANGES)) {
  const then = isReused ? "still" : "not";
  test(`after ${cause}, a slow call goes on, and idle connections are ${then} used`, async (box) => {
    const machine = { sleptMs: 0, addresses: ["192.0.2.1"] };
    const [{ now }, { networkInterfaces }] = [Date, Deno];
    Date.now = () => now() + machine.sleptMs;
    Deno.networkInterfaces = () => machine.addresses.map((address) => ({ address }));
    box.defer(() => (Date.now = now, Deno.networkInterfaces = networkInterfaces));

    let [probes, call] = [0];
    const server = createServer(({ method }, reply) => {
      if (method === "OPTIONS") probes++, reply.end();
      else call = reply;
    });
    await new Promise((resolve) => server.listen(0, "127.0.0.1", resolve));
    box.defer(() => (server.close(), server.closeAllConnections()));
    const [remote, local] = [REMOTE, "127.0.0.1"]
      .map((host) => new URL(`http://${host}:${server.address().port}`));
    const channels = [remote, local].map((url) => new Channel(url, { limitMs: 2000 }));
    const outcome = channels[0].fetch(remote, {}).then((reply) => readBody(reply, 100), String);
    await until(() => call);

    change(machine);
    assert.deepEqual(channels.map((channel) => channel.takesRequests()), [isReused, true]);
    const enough = probes + 6;
    await until(() => probes >= enough);
    call.end("done");
    assert.equal(await outcome, "done");
  });
}

// The kernel takes SO_KEEPALIVE last, and so only if it has taken each of the other options.
test("this system's kernel takes the keepalive options", async (box) => {
  const url = box.serve(() => new Response());
  await (await fetch(url)).text();
  const [level, name] = Deno.build.os === "darwin" ? [0xffff, 8] : [1, 9];
  const getsockopt = { parameters: ["i32", "i32", "i32", "buffer", "buffer"], result: "i32" };
  const isOn = (fd, value = Int32Array.of(0)) =>
    withLibc({ getsockopt }, (c) => c.getsockopt(fd, level, name, value, Int32Array.of(4))) === 0 &&
    value[0] !== 0;
  const descriptors = box.list("/dev/fd").map(Number).filter((fd) => !isOn(fd));
  keepConnectionsAlive(60_000);
  assert.ok(descriptors.some((fd) => isOn(fd)));
});
