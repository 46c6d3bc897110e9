// What keeps a secret out of other people's files, and out of what is printed.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { CacheSlot } from "../../lib/system/cache.ts";
import { findCacheDir, memoryCacheDir } from "../../lib/system/cache_dir.ts";
import { now } from "../../lib/system/clock.ts";
import { statedError } from "../../lib/system/oauth_error.ts";
import { giveToHomeOwner, makeFolder } from "../../lib/system/owner.ts";
import { isPrivate, readFoundFile, readText } from "../../lib/system/read.ts";
import { shellExports } from "../../lib/system/text.ts";
import { secureUrl, shownUrl } from "../../lib/system/url.ts";
import { changeFile } from "../../lib/system/user_file.ts";
import { SECRET, test } from "../support/harness.ts";

Deno.test("a URL's password is refused, and its keys are not shown", () => {
  assert.throws(() => secureUrl(`https://u:${SECRET}@127.0.0.1`, "it"), /user or password/);
  const url = new URL(`https://127.0.0.1/v1/${SECRET}?key=${SECRET}`);
  assert.equal(shownUrl(url), "https://127.0.0.1/v1/…?…");
});

Deno.test("a server's error shows no short secret, no JWT and no code that is not one", () => {
  const error = "a!b is not eyJhbGciOiJ9.e30.c2ln";
  assert.deepEqual(statedError({ error }, { form: { client_secret: "a!b" } }), {
    code: undefined,
    reason: "[token] is not [token]",
  });
});

test("an exported value stays text", async (box) => {
  const value = "a $(echo b) 'c'";
  assert.equal(await box.sh(`${shellExports({ VALUE: value })}printf %s "$VALUE"`), value);
});

test("a cache entry answers only to its own key, and a sweep spares other files", (box) => {
  const old = box.write("cache/notes.txt", "mine");
  Deno.utimeSync(old, 1, 1);
  const [first, second] = ["a", "b"].map((key) => new CacheSlot(box.path("cache"), [key]));
  for (const slot of [first, second]) {
    slot.write({ value: "t", obtainedAt: now(), lifetimeMs: 1e6 });
  }
  assert.equal(box.read(old), "mine");
  const [one, other] = box.list("cache").filter((name) => name.endsWith(".json"));
  box.write(`cache/${other}`, box.read(`cache/${one}`));
  assert.equal([first, second].filter((slot) => slot.read()).length, 1);
});

test("the cache is a folder that is this user's alone", (box) => {
  const file = box.write("file", "", 0o700);
  assert.equal(findCacheDir(() => file).problem, "it is not a folder");
  const uid = Deno.uid();
  const infos = [{ uid, mode: 0o700 }, { uid, mode: 0o750 }, { uid: uid + 1, mode: 0o700 }];
  assert.deepEqual(infos.map(isPrivate), [true, false, false]);
});

Deno.test({
  name: "the cache in memory is neither on a disk nor open to others (Linux alone)",
  ignore: Deno.build.os !== "linux",
  fn() {
    const [disk, memory] = ["/var/tmp", "/dev/shm"].map((dir) => Deno.makeTempDirSync({ dir }));
    try {
      for (const dir of [disk, memory]) {
        // Some containers keep either folder in the other place.
        const type = execFileSync("stat", ["-f", "-c", "%T", dir], { encoding: "utf8" });
        assert.equal(memoryCacheDir(() => dir), /tmpfs|ramfs/.test(type) ? dir : undefined);
      }
      Deno.chmodSync(memory, 0o755);
      assert.equal(memoryCacheDir(() => memory), undefined);
    } finally {
      for (const dir of [disk, memory]) Deno.removeSync(dir);
    }
  },
});

test("a new folder is private, and root gives away only what is inside the home", (box) => {
  makeFolder(box.path("a/b"));
  assert.deepEqual([box.mode("a"), box.mode("a/b")], [0o700, 0o700]);
  if (Deno.uid() === 0) Deno.chownSync(box.home, 65534, 65534);
  const home = Deno.env.get("HOME");
  box.defer(() => home === undefined ? Deno.env.delete("HOME") : Deno.env.set("HOME", home));
  Deno.env.set("HOME", box.home);
  const files = ["home/inside", "home-2/beside"].map((name) => box.write(name, ""));
  for (const file of files) giveToHomeOwner(file);
  assert.deepEqual(files.map((file) => box.stat(file).uid), [box.stat("home").uid, Deno.uid()]);
});

test("a change follows no link to nothing, and replaces no file that has just appeared", (box) => {
  Deno.symlinkSync(box.path("nothing"), box.path("link"));
  assert.throws(() => changeFile(box.path("link"), () => "ours"), /link to nothing/);
  let calls = 0;
  changeFile(box.path("file"), (current = "") => {
    // The first call plans the change, and the second is for making it.
    if (++calls === 2) box.write("file", "theirs ");
    return `${current}ours`;
  });
  assert.equal(box.read("file"), "theirs ours");
});

test("a file or a stream past its limit is refused", (box) => {
  const tooLarge = { code: "too_large" };
  assert.throws(() => readFoundFile(box.write("file", "12345"), { maxBytes: 4 }), tooLarge);
  const counts = [3, 2, null];
  assert.throws(() => readText({ readSync: () => counts.shift() }, 4), tooLarge);
});
