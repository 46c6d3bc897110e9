import assert from "node:assert/strict";
import { DatabaseSync } from "node:sqlite";
import { bytesOf } from "../../lib/system/text.ts";
import { forgetfulDatabase } from "../../lib/wiring/gcloud/token_cache.ts";
import { test } from "../support/harness.ts";

test("gcloud's replacement cache is a sound database that keeps no token", (box) => {
  const database = new DatabaseSync(box.write("tokens.db", bytesOf(forgetfulDatabase())));
  database.exec("REPLACE INTO access_tokens (account_id, access_token) VALUES ('a', 'token')");
  assert.equal(database.prepare("PRAGMA integrity_check").get().integrity_check, "ok");
  assert.deepEqual(database.prepare("SELECT * FROM access_tokens").all(), []);
  database.close();
});
