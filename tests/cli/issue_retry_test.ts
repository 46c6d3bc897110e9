import assert from "node:assert/strict";
import { assertFails, claimsOf, SECRET, test, until } from "../support/harness.ts";
import { mintReply, nodeSocket, rawSocket } from "../support/node_socket.ts";

for (const failure of ["429", "500", "502", "503", "504", "reset"]) {
  test(`issue retries after ${failure}`, async (box) => {
    const emulator = await box.emulator({ failures: [failure] });
    await box.ok("issue --aud a");
    assert.deepEqual(emulator.requests.map((line) => line.split(": ")[1]), [failure, "200"]);
  });
}

for (const [failure, status] of [[400, 2], [403, 77], [404, 69], [405, 69], [413, 2], [415, 69]]) {
  test(`issue stops at ${failure} with exit ${status} and a hint`, async (box) => {
    const emulator = await box.emulator({ failures: [String(failure)] });
    assertFails(await box.run("issue --aud a"), status, new RegExp(`${failure}.*\n.*hint: `));
    assert.equal(emulator.requests.length, 1);
  });
}

test("a retry never comes sooner than Retry-After", async (box) => {
  const requests = await nodeSocket(box, (response, { body }, index) => {
    if (index === 0) response.writeHead(429, { "Retry-After": "1" }).end("{}");
    else response.end(mintReply(body));
  });
  await box.ok("issue --aud a");
  assert.ok(requests[1].at - requests[0].at >= 1000);
});

test("a Retry-After beyond the deadline is exit 75 without another request", async (box) => {
  const requests = await nodeSocket(box, (response) => {
    response.writeHead(429, { "Retry-After": "3600" }).end('{"error":"rate_limited"}');
  });
  assertFails(await box.run("issue --aud a"), 75, /rate_limited/);
  assert.equal(requests.length, 1);
});

test("one stuck attempt leaves time for another", async (box) => {
  await box.emulator({ failures: ["hang"] });
  const { status, stderr } = await box.run("issue --aud a --timeout 4s --verbose");
  assert.equal(status, 0);
  assert.match(stderr, /attempt 1: the socket did not answer in time/);
});

test("cut-off replies and a 503 sent before the request is read are retried", async (box) => {
  const body = mintReply({ aud: "a" });
  const replies = [
    "HTTP/1.1 503 Busy\r\nContent-Length: 0\r\n\r\n",
    "HTTP/1.1 200 OK\r\nContent-Le",
    `HTTP/1.1 200 OK\r\nContent-Length: ${body.length}\r\n\r\n${body.slice(0, 30)}`,
    `HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n5\r\n${body.slice(0, 5)}\r\n`,
    `HTTP/1.0 200 OK\r\n\r\n${body.slice(0, 30)}`,
    `HTTP/1.0 200 OK\r\n\r\n${body}`,
  ];
  await rawSocket(box, (socket, index) => socket.resume().end(replies[index]));
  assert.equal(await box.ok("issue --aud a"), JSON.parse(body).token);
});

test("a socket that drips forever ends at the deadline", async (box) => {
  await rawSocket(box, (socket) => {
    socket.write("HTTP/1.1 200 OK\r\nContent-Length: 99999\r\n\r\n");
    const drip = setInterval(() => socket.write("x"), 20);
    box.defer(() => clearInterval(drip));
  });
  assertFails(await box.run("issue --aud a --timeout 600ms"), 75, /did not answer in time/);
});

test("garbage and oversized replies are refused without being quoted", async (box) => {
  const replies = [
    [`${SECRET} \x1b[31m\r\n\r\n`, /is not HTTP/],
    ["HTTP/1.1 200 OK\r\nContent-Length: 999999999999\r\n\r\n", /limit of 256 KiB/],
    [`HTTP/1.1 200 OK\r\n\r\n${"x".repeat(300_000)}`, /limit of 256 KiB/],
    [`HTTP/1.1 200 OK\r\n${"A: b\r\n".repeat(60_000)}`, /limit of 256 KiB/],
  ];
  await rawSocket(box, (socket, index) => socket.resume().write(replies[index][0]));
  for (const [, message] of replies) assertFails(await box.run("issue --aud a"), 69, message);
});

test("issue waits for a socket that appears late", async (box) => {
  const issue = box.start("issue --aud a --verbose");
  await until(() => issue.stderr.includes("there is no socket"));
  await box.emulator();
  assert.equal(claimsOf((await issue.done).stdout).aud, "a");
});

test("absent, refusing and wrong sockets are told apart", async (box) => {
  assertFails(await box.run("issue --aud a --timeout 300ms"), 69, /no socket at/, /emulate/);
  box.write("plain", "");
  assertFails(await box.run("issue --aud a --socket plain"), 69, /is not a socket/);
  const emulator = box.start(`emulate --socket ${box.env.CURSOR_AGENT_SOCKET}`);
  await until(() => emulator.stdout);
  emulator.kill("SIGKILL");
  await emulator.done;
  const result = await box.run("issue --aud a --timeout 1s --verbose");
  assertFails(result, 69, /attempt 2: nobody is listening/);
});
