import assert from "node:assert/strict";
import { createVerifier, issueToken } from "../lib/mod.ts";
import { test } from "./support/harness.ts";

// Each is refused before any socket, cache or issuer is looked for.
test("the library refuses options that could switch a check off", async (box) => {
  const policy = { aud: ["a"], team: ["1"], issuer: box.env.CURSOR_ID_ISSUER };
  for (const bad of [{ leewayMs: NaN }, { repos: ["h.io/a"] }, { team: "1" }, { nonce: "" }]) {
    const message = new RegExp(`option ${Object.keys(bad)[0]}`);
    assert.throws(() => createVerifier({ ...policy, ...bad }), { kind: "usage", message });
  }
  const request = { aud: "a", socket: box.env.CURSOR_AGENT_SOCKET, noCache: true };
  await assert.rejects(issueToken({ ...request, timeoutMs: NaN }), { kind: "usage" });
});
