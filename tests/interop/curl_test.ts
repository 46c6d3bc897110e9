import assert from "node:assert/strict";
import { claimsOf } from "../support/harness.ts";
import { interopTest } from "../support/programs.ts";

interopTest("the curl commands on Cursor's page work against the emulator", async (box) => {
  await box.emulator();
  for (
    const body of [{ aud: "sts.amazonaws.com" }, {
      aud: "https://oidc.example.com",
      nonce: "unpredictable-value",
    }]
  ) {
    const reply = await box.sh(
      `curl --unix-socket "\${CURSOR_AGENT_SOCKET:-/run/cursor/api.sock}" \\
      -H 'Content-Type: application/json' \\
      -d '${JSON.stringify(body)}' \\
      http://cursor-agent/v1/tokens/oidc`,
    );
    const { aud, nonce } = claimsOf(JSON.parse(reply).token);
    assert.deepEqual({ aud, nonce }, { nonce: undefined, ...body });
    await box.ok(`verify --aud ${aud} --team 123`, { stdin: reply });
  }
  assert.match(
    await box.sh('curl -sS "$CURSOR_ID_ISSUER/.well-known/openid-configuration"'),
    /x_cursor_audience_bound/,
  );
  assert.match(await box.sh('curl -sS "$CURSOR_ID_ISSUER/keys"'), /"kty":"RSA"/);
});
