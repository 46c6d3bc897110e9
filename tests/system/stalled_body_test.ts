import assert from "node:assert/strict";
import { ROOT, test } from "../support/harness.ts";
import { eventStream } from "../support/relay.ts";

test("a body that stalls still times out after a garbage collection", async (box) => {
  const url = box.serve(() => eventStream().response);
  const script = box.write(
    "stall.js",
    `import { httpRequest } from "${ROOT}/lib/system/http_client.ts";
    setInterval(gc, 50);
    setTimeout(() => Deno.exit(1), 30_000);
    await httpRequest(new URL("${url}"), { limitMs: 1000 }).catch(({ code }) => console.log(code));
    Deno.exit(0);`,
  );
  const command = [Deno.execPath(), "run", "-A", "--no-config", "--v8-flags=--expose-gc", script];
  assert.equal((await box.spawn(command).done).stdout, "timeout\n");
});
