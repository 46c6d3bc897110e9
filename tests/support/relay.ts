// Drives `mcp connect` as a client does, and scripts the server that it talks to.
import assert from "node:assert/strict";
import { until } from "./harness.ts";

export const INITIALIZE = {
  protocolVersion: "2025-11-25",
  capabilities: {},
  clientInfo: { name: "test", version: "1" },
};

/** What a request of the 2026 generation carries instead of a session. */
export const MODERN = {
  "io.modelcontextprotocol/protocolVersion": "2026-07-28",
  "io.modelcontextprotocol/clientInfo": INITIALIZE.clientInfo,
  "io.modelcontextprotocol/clientCapabilities": {},
};

export function startRelay(box, args, options = {}) {
  const words = typeof args === "string" ? args.split(" ") : args;
  return driveRelay(box.start(["mcp", "connect", ...words], { stdin: "open", ...options }));
}

export function driveRelay(running) {
  let lastId = 0;
  let hasEnded = false;
  running.done.then(() => hasEnded = true, () => hasEnded = true);
  const relay = {
    process: running,
    messages: () => running.stdout.split("\n").slice(0, -1).map((line) => JSON.parse(line)),
    write: (line) => running.input.write(new TextEncoder().encode(`${line}\n`)),
    send: (message) => relay.write(JSON.stringify({ jsonrpc: "2.0", ...message })),
    next: (matches) =>
      until(() => {
        const found = relay.messages().find(matches);
        assert.ok(found || !hasEnded, `the relay ended: ${running.stderr}`);
        return found;
      }, String(matches)),
    answer: (id) => relay.next((message) => message.id === id && !message.method),
    async ask(method, params = undefined) {
      const id = ++lastId;
      await relay.send({ id, method, params });
      return await relay.answer(id);
    },
    async initialize() {
      const { result, error } = await relay.ask("initialize", INITIALIZE);
      assert.ok(result, error?.message);
      await relay.send({ method: "notifications/initialized" });
      return relay;
    },
    /** A tool's text, or the error's message. */
    async call(name, args = {}) {
      const { result, error } = await relay.ask("tools/call", { name, arguments: args });
      return result?.content[0].text ?? error.message;
    },
    end: () => (running.input.close(), running.done),
  };
  return relay;
}

/** The id of the first process that a relay with --verbose started to renew its sign-in. */
export function renewalProcess(relay) {
  return until(() => Number(/process (\d+) renews/.exec(relay.process.stderr)?.[1]));
}

/** Serves `reply(seen)` on loopback. Where that gives nothing, a plain answer goes out. */
export function scriptedServer(box, reply = () => {}, tls = undefined) {
  const requests = [];
  const origin = box.serve(async (request) => {
    const text = await request.text();
    const { pathname, search } = new URL(request.url);
    const headers = Object.fromEntries(request.headers);
    const rpc = /^[{[]/.test(text) ? JSON.parse(text) : {};
    const seen = { verb: request.method, path: pathname + search, headers, text, ...rpc };
    requests.push(seen);
    return await reply(seen) ?? plainReply(seen);
  }, tls);
  const sent = (method) => requests.filter((seen) => seen.method === method);
  return { origin, url: `${origin}/mcp`, requests, sent };
}

export const never = () => new Promise(() => {});

export function plainReply({ verb, id, method }, headers = {}) {
  if (verb !== "POST") return status(405);
  if (id === undefined || !method) return status(202);
  const result = method === "initialize" ? { protocolVersion: "2025-11-25" } : {};
  return Response.json({ jsonrpc: "2.0", id, result }, { headers });
}

export function status(code, headers = {}) {
  return new Response(null, { status: code, headers });
}

/** An event stream that a test writes to. */
export function eventStream(...first) {
  let controller;
  const stream = {
    isCancelled: false,
    write: (text) => controller.enqueue(new TextEncoder().encode(text)),
    send: (message, id = undefined) =>
      stream.write(
        `${id ? `id: ${id}\n` : ""}data: ${JSON.stringify({ jsonrpc: "2.0", ...message })}\n\n`,
      ),
    close: () => (controller.close(), stream),
    response: new Response(
      new ReadableStream({
        start: (given) => void (controller = given),
        cancel: () => void (stream.isCancelled = true),
      }),
      { headers: { "Content-Type": "text/event-stream" } },
    ),
  };
  for (const text of [": open\n\n", ...first]) stream.write(text);
  return stream;
}
