import assert from "node:assert/strict";
import { createServer } from "node:http";
import { assertFails, caps, claimsOf, SECRET, test, until } from "../support/harness.ts";
import {
  driveRelay,
  eventStream,
  INITIALIZE,
  MODERN,
  plainReply,
  scriptedServer,
  startRelay,
  status,
} from "../support/relay.ts";

const MIB = 1024 * 1024;
const lines = (...messages) =>
  messages.map((message) => `${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`).join("");
const parsed = (stdout) => stdout.trim().split("\n").map((line) => JSON.parse(line));

/** A server with sessions. `state.session` is the only one that it knows. */
function sessionServer(box, reply = () => {}, lost = () => status(404)) {
  const state = { session: 0 };
  const server = scriptedServer(box, (seen) => {
    if (seen.method === "initialize") {
      return plainReply(seen, { "Mcp-Session-Id": `s${++state.session}` });
    }
    return seen.headers["mcp-session-id"] === `s${state.session}` ? reply(seen) : lost();
  });
  return { ...server, restart: () => state.session++ };
}

test("messages pass through byte for byte, in both directions", async (box) => {
  const request =
    '{ "id":1,"method":"x", "params":{"n":12345678901234567890,"e":1.0e2,"s":"é\\u00e9"}}';
  const answer = '{"result":{"n":98765432109876543210,"s":"\u2028世界"}, "id":1,"extra":true}';
  const server = scriptedServer(box, () => new Response(answer.replace(", ", ",\r\n ")));
  const stdin = `\uFEFF${request}\r\n\n`;
  assert.equal(await box.ok(["mcp", "connect", server.url], { stdin }), `${answer}\n`);
  assert.deepEqual(server.requests.map(({ text }) => text), [request]);
});

test("piped input waits for the handshake, is answered, and ends the session", async (box) => {
  const server = sessionServer(box);
  const stdin = lines(
    { id: 1, method: "initialize", params: INITIALIZE },
    { method: "notifications/initialized" },
    { id: "1", method: "tools/list" },
  );
  const answers = parsed(await box.ok(["mcp", "connect", server.url], { stdin }));
  assert.deepEqual(answers.map(({ id, error }) => [id, error]), [[1, undefined], ["1", undefined]]);
  assert.deepEqual(
    server.requests.filter(({ verb }) => verb !== "GET").map(({ verb, method, headers }) =>
      [method ?? verb, headers["mcp-session-id"], headers["mcp-protocol-version"]].join(" ").trim()
    ),
    [
      "initialize",
      "notifications/initialized s1 2025-11-25",
      "tools/list s1 2025-11-25",
      "DELETE s1 2025-11-25",
    ],
  );
});

test("a slow call holds up no other, and is failed when the input ends", async (box) => {
  const server = scriptedServer(
    box,
    ({ id }) => id === "slow" ? eventStream().response : undefined,
  );
  const relay = startRelay(box, server.url);
  await relay.send({ id: "slow", method: "tools/call" });
  assert.deepEqual((await relay.ask("ping")).result, {});
  await relay.send({ id: "slow", method: "ping" });
  assert.match((await relay.answer("slow")).error.message, /its id is in use/);
  assert.equal((await relay.end()).status, 0);
  assert.match(relay.messages().at(-1).error.message, /stopped before the server answered/);
});

test("a flood of requests is answered in full over a bounded number of connections", async (box) => {
  let [open, most] = [0, 0];
  const full = Promise.withResolvers();
  const server = scriptedServer(box, async () => {
    most = Math.max(most, ++open);
    // So many fit under a Mac's limit on open files. The pause lets in any that would follow.
    if (open === 128) setTimeout(full.resolve, 1000);
    await full.promise;
    open--;
  });
  const stdin = lines(...Array.from({ length: 1500 }, (_, id) => ({ id, method: "ping" })));
  const answers = parsed(await box.ok(["mcp", "connect", server.url], { stdin }));
  assert.equal(new Set(answers.filter(({ result }) => result).map(({ id }) => id)).size, 1500);
  assert.ok(most <= 256, `${most} at once`);
});

test("a call whose connection breaks is failed, and never sent again", async (box) => {
  const calls = [];
  const server = createServer((request, response) => {
    let text = "";
    request.on("data", (chunk) => text += chunk).on("end", () => {
      const { id, method } = JSON.parse(text);
      if (method === "ping") return response.end(JSON.stringify({ id, result: {} }));
      calls.push(id);
      request.socket.destroy();
    });
  });
  await new Promise((resolve) => server.listen(0, "127.0.0.1", resolve));
  box.defer(() => server.close());
  const relay = startRelay(box, `http://127.0.0.1:${server.address().port}/mcp?key=${SECRET}`);
  // The ping leaves a connection to reuse, which is when a runtime is tempted to try again.
  for (let round = 0; round < 3; round++) {
    assert.ok((await relay.ask("ping")).result);
    assert.match(await relay.call("pay"), /may have run, so it was not sent again/);
  }
  assert.deepEqual(calls, [2, 4, 6]);
  await relay.end();
});

test("every kind of bad reply becomes one error for its request", async (box) => {
  const rpcError = { jsonrpc: "2.0", id: null, error: { code: -32000, message: "its own" } };
  const cases = [
    [() => new Response(`<h1>${SECRET}</h1>`, { status: 502 }), /answered HTTP 502/],
    [() => new Response(`<h1>${SECRET}</h1>`), /reply is not valid JSON/],
    [() => Response.json({ hello: 1 }), /not a JSON-RPC message/],
    [() => Response.json({ id: "other", result: {} }), /held no answer/],
    [() => status(202), /held no answer/],
    [() => status(403), /answered HTTP 403/],
    [() => Response.json(rpcError, { status: 400 }), /^its own$/],
    [() => Response.json(rpcError), /^its own$/],
    [() => eventStream().close().response, /ended before the server answered/],
    [() => eventStream('data: {"jsonrpc"\n\n').response, /reply is not valid JSON/],
    [
      () => status(307, { Location: `/mcp/?key=${SECRET}` }),
      /never redirected, so use \S+mcp\/\?…/,
    ],
  ];
  const server = scriptedServer(box, ({ id }) => cases[id - 1][0]());
  const relay = startRelay(box, server.url);
  for (const [, pattern] of cases) assert.match(await relay.call("x"), pattern);
  await relay.end();
  assert.equal(relay.messages().length, cases.length);
  assert.equal(server.requests.length, cases.length);
});

test("bad lines get errors, a batch is split, and the relay carries on", async (box) => {
  const server = scriptedServer(box);
  const stdin = `{"${SECRET}\n[]\n42\n[{"id":1,"method":"a"},{"id":2,"method":"b"}]`;
  const { status, stdout } = await box.run(["mcp", "connect", server.url], { stdin });
  assert.equal(status, 0);
  assert.deepEqual(
    parsed(stdout).map(({ id, error }) => id ?? error.code).sort(),
    [-32700, -32700, -32700, 1, 2],
  );
});

for (
  const [name, lost] of Object.entries({
    404: () => status(404),
    400: () => new Response("Bad Request: No valid session ID provided", { status: 400 }),
  })
) {
  test(`after a ${name} for the session, one new one is set up like the old`, async (box) => {
    const server = sessionServer(box, undefined, lost);
    const relay = await startRelay(box, server.url).initialize();
    await relay.ask("logging/setLevel", { level: "debug" });
    for (const uri of ["a", "b"]) await relay.ask("resources/subscribe", { uri });
    await relay.ask("resources/unsubscribe", { uri: "a" });
    server.restart();
    const answers = await Promise.all([relay.ask("ping"), relay.ask("ping"), relay.ask("ping")]);
    assert.deepEqual(answers.map(({ result }) => result), [{}, {}, {}]);
    assert.deepEqual(server.sent("initialize").map(({ params }) => params), [
      INITIALIZE,
      INITIALIZE,
    ]);
    assert.deepEqual(
      server.requests.filter(({ method, headers }) => method && headers["mcp-session-id"] === "s3")
        .map(({ method, params }) => params?.uri ?? method),
      ["notifications/initialized", "logging/setLevel", "b", "ping", "ping", "ping"],
    );
    assert.equal(relay.messages().length, 8);
  });
}

test("a broken stream is taken up from its last event, unless the session has gone", async (box) => {
  let resumed;
  const server = sessionServer(box, ({ verb, method, id, headers }) => {
    if (method === "tools/call") {
      if (id === 3) server.restart();
      return eventStream(`id: e${id}\nretry: 1\ndata:\n\n`).close().response;
    }
    if (verb !== "GET" || headers["last-event-id"] !== "e2") return;
    resumed = eventStream("data: ping\n\n");
    resumed.send({ id: 2, result: { content: [{ text: "done" }] } }, "later");
    return resumed.response;
  });
  const relay = await startRelay(box, server.url).initialize();
  assert.equal(await relay.call("pay"), "done");
  await until(() => resumed.isCancelled);
  assert.match(await relay.call("pay"), /ended before the server answered/);
  assert.equal(server.sent("tools/call").length, 2);
  assert.ok((await relay.ask("ping")).result);
});

test("the server's own stream is reopened, in a new session if need be", async (box) => {
  const streams = [];
  const server = sessionServer(box, ({ verb, headers }) => {
    if (verb !== "GET") return;
    streams.push({ ...eventStream(), from: headers["last-event-id"] });
    return streams.at(-1).response;
  });
  const relay = await startRelay(box, server.url).initialize();
  (await until(() => streams[0])).send({ id: "q", method: "roots/list" }, "e1");
  await relay.next(({ method }) => method === "roots/list");
  await relay.send({ id: "q", result: { roots: [] } });
  await until(() => server.requests.some(({ id, result }) => id === "q" && result));
  streams[0].close();
  await until(() => streams[1]);
  server.restart();
  streams[1].close();
  (await until(() => streams[2])).send({ method: "notifications/tools/list_changed" });
  await relay.next(({ method }) => method === "notifications/tools/list_changed");
  assert.deepEqual(streams.map(({ from }) => from), [undefined, "e1", undefined]);
});

test("a cancelled call's stream is closed, and only the 2025 generation is told", async (box) => {
  const streams = {};
  const server = scriptedServer(box, ({ method, id }) => {
    if (method === "tools/call") return (streams[id] = eventStream()).response;
  });
  const relay = startRelay(box, server.url);
  for (const [id, _meta] of [["new", MODERN], ["old", undefined]]) {
    await relay.send({ id, method: "tools/call", params: { _meta } });
    await until(() => streams[id]);
    await relay.send({ method: "notifications/cancelled", params: { requestId: id } });
    await until(() => streams[id].isCancelled);
  }
  assert.deepEqual(await relay.end(), { status: 0, stdout: "", stderr: "" });
  const notices = server.sent("notifications/cancelled");
  assert.deepEqual(notices.map(({ params }) => params.requestId), ["old"]);
});

test("a subscription whose stream breaks is asked for again", async (box) => {
  const server = scriptedServer(box, () => {
    const stream = eventStream();
    if (server.requests.length === 2) return status(503);
    stream.send({ method: "n", params: { try: server.requests.length } });
    return (server.requests.length === 1 ? stream.close() : stream).response;
  });
  const relay = startRelay(box, server.url);
  await relay.send({ id: 1, method: "subscriptions/listen", params: { _meta: MODERN } });
  await relay.next(({ params }) => params?.try === 3);
  assert.equal((await relay.end()).status, 0);
});

test("the older transport cannot send the credential to another origin", async (box) => {
  const other = scriptedServer(box);
  const server = scriptedServer(
    box,
    ({ verb }) =>
      verb === "GET"
        ? eventStream(`event: endpoint\ndata: ${other.url}\n\n`).response
        : status(405),
  );
  const relay = startRelay(box, [server.url, "--header", `Authorization: Bearer ${SECRET}`]);
  assert.match((await relay.ask("initialize", INITIALIZE)).error.message, /another origin/);
  assert.deepEqual(other.requests, []);
});

test("messages over the limit are refused in bounded memory, and large ones pass", async (box) => {
  const piece = new TextEncoder().encode("x".repeat(MIB));
  const endless = (type, head) =>
    new Response(
      new ReadableStream({
        start: (stream) => stream.enqueue(new TextEncoder().encode(head)),
        pull: (stream) => stream.enqueue(piece),
      }),
      { headers: { "Content-Type": type } },
    );
  const server = scriptedServer(box, ({ id, params }) =>
    ({
      json: () => endless("application/json", '"'),
      events: () => endless("text/event-stream", "data: "),
      echo: () => Response.json({ id, result: { content: [params.arguments] } }),
    })[params.name]());
  const script = `${
    caps({ seconds: 60, megabytes: 1500 })
  } exec cursor-id mcp connect ${server.url}`;
  const relay = driveRelay(box.spawn(["sh", "-c", script], { stdin: "open" }));
  for (const name of ["json", "events"]) assert.match(await relay.call(name), /limit of 32 MiB/);
  assert.match(await relay.call("echo", { text: "x".repeat(33 * MIB) }), /limit of 32 MiB/);
  await relay.write(JSON.stringify({ method: "x", params: "x".repeat(33 * MIB), id: "last" }));
  assert.match((await relay.answer("last")).error.message, /limit of 32 MiB/);
  const text = "é世".repeat(MIB);
  assert.ok(await relay.call("echo", { text }) === text);
  assert.equal((await relay.end()).status, 0);
});

test("headers and the URL come from flags or variables", async (box) => {
  const server = scriptedServer(box);
  const args = [
    "--url-env",
    "U",
    "--header",
    "X-A:  a: b ",
    "--header-env",
    "X-Key=NODE_AUTH_TOKEN",
    "--verbose",
  ];
  const env = { U: `${server.url}?key=${SECRET}#part`, NODE_AUTH_TOKEN: `${SECRET}\r\n` };
  const relay = startRelay(box, args, { env });
  await relay.ask("ping");
  assert.match((await relay.end()).stderr, /POST 127\.0\.0\.1:\d+: 200/);
  const [{ path, headers }] = server.requests;
  assert.deepEqual(
    [path, headers["x-a"], headers["x-key"], headers.authorization],
    [`/mcp?key=${SECRET}`, "a: b", SECRET, undefined],
  );
});

test("wrong usage is refused before anything is sent", async (box) => {
  const url = "http://127.0.0.1:2/mcp";
  const env = { LITERAL: "Bearer ${env:TOKEN}" };
  for (
    const [args, pattern] of [
      [[], /give the server's URL/],
      [[`http://mcp.invalid/?key=${SECRET}`], /must use HTTPS/],
      [[url, "--header", SECRET], /not in the form/],
      [[url, "--header", `X: ${SECRET}\r\nY: b`], /one line of ASCII/],
      [[url, "--header", "X: "], /is empty/],
      [[url, "--header-env", "X=UNSET"], /\$UNSET is not set/],
      [[url, "--header-env", `X=a-${SECRET}`], /variable's name/],
      [[url, "--header-env", "X=LITERAL"], /refers to \$TOKEN/],
      [[url, "--aud", "a", "--account", "b"], /give one/],
      [[url, "--aud", "a", "--header", "authorization: x"], /give one/],
      [[url, "--sub-claim", "team_id"], /goes with --aud/],
      [[url, "--aud", "a b"], /printable ASCII/],
    ]
  ) assertFails(await box.run(["mcp", "connect", ...args], { env }), 2, pattern);
});

test("--aud sends the agent's token, and replaces a refused one only once", async (box) => {
  const emulator = await box.emulator();
  let refuses = () => false;
  const server = scriptedServer(box, ({ headers }) => {
    if (refuses(headers.authorization)) return status(401);
  });
  const relay = startRelay(box, `${server.url} --aud tools --sub-claim team_id`);
  await Promise.all([relay.ask("ping"), relay.ask("ping")]);
  const first = server.requests[0].headers.authorization;
  const { aud, sub } = claimsOf(first);
  assert.deepEqual([aud, sub, emulator.mints()], ["tools", "team_id:123", 1]);

  refuses = (given) => given === first;
  assert.ok((await relay.ask("ping")).result);
  refuses = () => true;
  for (let i = 0; i < 3; i++) {
    assert.match(await relay.call("x"), /refused the credential; check .* audience tools/);
  }
  // One for the first refusal, and one more to find out that a new token does not help.
  assert.equal(emulator.mints(), 3);
});

test("with no socket, --aud answers with the cause", async (box) => {
  const server = scriptedServer(box);
  const relay = startRelay(box, `${server.url} --aud tools --timeout 200ms`);
  assert.match(await relay.call("x"), /api\.sock/);
  assert.deepEqual(server.requests, []);
});

test("SIGTERM answers what is open and ends the session", async (box) => {
  const server = sessionServer(box, ({ id }) => id === 9 ? eventStream().response : undefined);
  const relay = await startRelay(box, server.url).initialize();
  await relay.send({ id: 9, method: "tools/call" });
  await until(() => server.sent("tools/call").length);
  relay.process.kill("SIGTERM");
  assert.equal((await relay.process.done).status, 143);
  assert.ok(relay.messages().at(-1).error);
  assert.equal(server.requests.at(-1).verb, "DELETE");
});

test("--target sends that target's token, and only that", async (box) => {
  await box.emulator();
  const broker = box.serve(() =>
    Response.json({ access_token: `${SECRET}-exchanged`, token_type: "Bearer", expires_in: 600 })
  );
  const targets = {
    code: { type: "exchange", url: broker, aud: "broker" },
    api: { type: "oidc", aud: "tools" },
  };
  box.write(".cursor/identity.jsonc", { targets });
  const server = scriptedServer(box);
  for (const name of ["code", "api"]) {
    await startRelay(box, `${server.url} --target ${name}`).ask("ping");
  }
  const [exchanged, own] = server.requests.map(({ headers }) => headers.authorization);
  assert.deepEqual([exchanged, claimsOf(own).aud], [`Bearer ${SECRET}-exchanged`, "tools"]);
  assertFails(await box.run(`mcp connect ${server.url} --target nope`), 2, /nope/);
});

test("a tool's own error about some session is not taken for a lost one", async (box) => {
  const server = sessionServer(box, ({ id, method, params }) => {
    if (method !== "tools/call") return;
    const error = { code: -32000, message: "the browser says: invalid session id" };
    return Response.json({ jsonrpc: "2.0", id, error }, { status: params.arguments.status });
  });
  const relay = await startRelay(box, server.url).initialize();
  for (const status of [400, 404]) assert.match(await relay.call("click", { status }), /browser/);
  assert.deepEqual([server.sent("tools/call").length, server.sent("initialize").length], [2, 1]);
});

test("initialize is answered when a stream never names where to post", async (box) => {
  const stream = eventStream();
  const server = scriptedServer(box, ({ verb }) => verb === "GET" ? stream.response : status(400));
  const { error } = await startRelay(box, server.url).ask("initialize", INITIALIZE);
  assert.match(error.message, /answered HTTP 400/);
  await until(() => stream.isCancelled);
});
