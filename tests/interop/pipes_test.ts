import assert from "node:assert/strict";
import { interopTest } from "../support/programs.ts";

interopTest("a non-blocking standard output with a slow reader loses nothing", async (box) => {
  await box.emulator();
  box.write("tokens", `${await box.ok("issue --aud a")}\n`.repeat(500));
  const nonBlocking = "perl -MFcntl -e 'fcntl STDOUT, F_SETFL, O_NONBLOCK; exec @ARGV'";
  const script =
    `${nonBlocking} cursor-id verify --aud a --team 123 --batch tokens | { sleep 1; wc -l; }`;
  assert.equal(Number(await box.sh(script)), 500);
});
