import assert from "node:assert/strict";
import { examineIdentity } from "../../lib/doctor/identity/examine.ts";
import { runCheck } from "../../lib/doctor/run_check.ts";
import { findSocket } from "../../lib/identity/agent_socket.ts";
import { test } from "../support/harness.ts";

test("with no socket variable and no socket, the identity half is skipped", async (box) => {
  const socket = { ...findSocket(() => box.path("absent.sock")), isNamed: false };
  const { sections } = await examineIdentity({
    socket,
    aud: "a",
    env: (name) => box.env[name],
    limitMs: 1000,
  });
  assert.deepEqual(sections.map(({ findings, skipped }) => [findings, !!skipped]), [[[], true]]);
});

Deno.test("a check that crashes or never ends becomes a finding", async () => {
  for (
    const [check, message] of [[() => null.x, /null/], [() => new Promise(() => {}), /took over/]]
  ) {
    const [{ id, message: shown }] = await runCheck(check, { path: "/p", limitMs: 10 });
    assert.equal(id, "check-failed");
    assert.match(shown, message);
  }
});
