import assert from "node:assert/strict";
import { findSocket, waitForSocket } from "../../lib/identity/agent_socket.ts";
import { Deadline } from "../../lib/system/deadline.ts";
import { test } from "../support/harness.ts";

Deno.test("the socket is the flag's, else the variable's, else Cursor's default", () => {
  const found = (...args) => {
    const { path, isNamed } = findSocket(...args);
    return { path, isNamed };
  };
  assert.deepEqual(found(() => "/env", "/flag"), { path: "/flag", isNamed: true });
  assert.deepEqual(found(() => "/env"), { path: "/env", isNamed: true });
  assert.deepEqual(found(() => undefined), { path: "/run/cursor/api.sock", isNamed: false });
});

test("a socket that nobody named is given up on early, with a pointer to emulate", async (box) => {
  const delays = [];
  const deadline = new Deadline(
    30_000,
    (line) => delays.push(Number(/next in (\d+)ms/.exec(line)?.[1] ?? 1000)),
  );
  const waiting = waitForSocket(
    { ...findSocket(() => box.path("absent.sock")), isNamed: false },
    deadline,
  );
  await assert.rejects(waiting, { kind: "unreachable", hint: /cursor-id emulate/ });
  assert.ok(delays.reduce((sum, ms) => sum + ms, 0) <= 2000);
});
