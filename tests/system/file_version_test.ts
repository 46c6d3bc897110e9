// Replacing a file on file systems that lack something, each of which is simulated.
import assert from "node:assert/strict";
import { exchange, renameIfFree } from "../../lib/system/rename.ts";
import { changeFile } from "../../lib/system/user_file.ts";
import { test } from "../support/harness.ts";
import { interceptRenames } from "../support/renames.js";

function stub(box, name, make) {
  const real = Deno[name];
  Deno[name] = make(real);
  box.defer(() => Deno[name] = real);
}

function refuse(box, name) {
  stub(box, name, () => () => {
    throw new Error("Operation not supported (os error 95)");
  });
}

/** Many FUSE file systems make an inode number up whenever a file has a new name. */
function renumberAtRenames(box) {
  let renames = 0;
  const renamedAt = new Map();
  box.defer(interceptRenames({
    after(target) {
      assert.ok(++renames < 100, "the renames never end");
      renamedAt.set(target, renames);
    },
  }));
  for (const name of ["lstatSync", "statSync"]) {
    stub(box, name, (stat) => (path) => ({ ...stat(path), ino: renamedAt.get(path) ?? 0 }));
  }
}

const FILE_SYSTEMS = {
  "an ordinary file system": () => {},
  "one that cannot exchange": (box) => refuse(box, "dlopen"),
  "one without hard links either": (box) => ["dlopen", "linkSync"].forEach((it) => refuse(box, it)),
  "one whose inode numbers change": renumberAtRenames,
};

for (const [name, simulate] of Object.entries(FILE_SYSTEMS)) {
  test(`a file is created, changed and removed on ${name}`, (box) => {
    const path = box.path("home/file");
    simulate(box);
    for (const expected of ["a", "aa"]) {
      changeFile(path, (current = "") => `${current}a`);
      assert.deepEqual([box.read(path), box.list("home")], [expected, ["file"]]);
    }
    changeFile(path, () => undefined);
    assert.deepEqual(box.list("home"), []);
  });
}

test("this system exchanges two names by itself, without the fallback", (box) => {
  const paths = ["first", "second"].map((name) => box.write(name, name));
  refuse(box, "renameSync");
  exchange(...paths);
  assert.deepEqual(paths.map((path) => box.read(path)), ["second", "first"]);
  assert.deepEqual([renameIfFree(...paths), renameIfFree(paths[0], box.path("free"))], [
    false,
    true,
  ]);
});

test("without an exclusive rename, a file that appears at the last moment is kept", (box) => {
  const [ours, path] = [box.write("ours", "ours"), box.path("file")];
  refuse(box, "dlopen");
  for (const name of ["linkSync", "renameSync"]) {
    stub(box, name, (real) => (from, to) => (box.write(path, "theirs"), real(from, to)));
  }
  assert.deepEqual([renameIfFree(ours, path), box.read(path)], [false, "theirs"]);
});

test("a disk that turns read-only keeps the file, and the error names it", (box) => {
  const path = box.write("home/file", "theirs");
  box.defer(interceptRenames({
    before(target) {
      if (target === path) throw new Error("Read-only file system (os error 30): rename 'a'");
    },
  }));
  assert.throws(() => changeFile(path, () => "ours"), {
    message: `cannot write ${path}: read-only file system`,
  });
  assert.deepEqual([box.read(path), box.list("home")], ["theirs", ["file"]]);
});
