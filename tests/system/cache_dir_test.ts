import assert from "node:assert/strict";
import { cacheDirCandidates } from "../../lib/system/cache_dir.ts";

Deno.test("the cache prefers memory to the disk, and a chosen folder to both", () => {
  const own = `cursor-id-${Deno.uid()}`;
  const candidates = (env, hasShm = true) => cacheDirCandidates((name) => env[name], hasShm);
  assert.deepEqual(candidates({ CURSOR_ID_CACHE_DIR: "/c", XDG_RUNTIME_DIR: "/r" }), ["/c"]);
  assert.deepEqual(candidates({ XDG_RUNTIME_DIR: "/r" }), ["/r/cursor-id", `/dev/shm/${own}`]);
  assert.deepEqual(candidates({ TMPDIR: "/t" }, false), [`/t/${own}`]);
});
