// What every command that changes a user's file has to keep.
import assert from "node:assert/strict";
import { assertFails, SECRET, test, until } from "../support/harness.ts";
import { everyKind, snapshot, writeTargets } from "../support/targets.ts";

const CONFIG = "home/.config/cursor-id/config.jsonc";
const NOBODY = 65534;
const rootTest = (name, body) =>
  Deno.uid() === 0 ? test(name, body) : Deno.test.ignore(`${name} (needs root)`, () => {});

test("bridge disable keeps a BOM, comments, the mode, the owner and a link", async (box) => {
  const text =
    '\ufeff{\r\n\t// mine\r\n\t"profiles": {"default": {"cursor_mcp_auth_enabled":  true}}\r\n}';
  const real = box.write("dotfiles/config", text);
  Deno.chmodSync(real, 0o660);
  if (Deno.uid() === 0) Deno.chownSync(real, NOBODY, 100);
  await box.sh(`mkdir -p home/.config/cursor-id; ln -s ${real} ${CONFIG}`);
  const access = () => ["mode", "uid", "gid"].map((key) => box.stat(real)[key]);
  const before = access();
  await box.ok("bridge disable");
  assert.deepEqual(
    Buffer.from(Deno.readFileSync(real)),
    Buffer.from(text.replace("true", "false")),
  );
  assert.deepEqual([access(), box.stat(CONFIG).isSymlink], [before, true]);
});

test("lines that are appended while setup runs are all kept", async (box) => {
  writeTargets(box, everyKind());
  const path = box.write("home/.bashrc", "# mine\n");
  let count = 0;
  const timer = setInterval(() => {
    Deno.writeTextFileSync(path, `: line ${++count}\n`, { append: true });
  }, 10);
  box.defer(() => clearInterval(timer));
  for (let round = 0; round < 3; round++) await box.sh("cursor-id setup; cursor-id setup --undo");
  clearInterval(timer);
  assert.equal(box.read(path).match(/^: line \d+$/gm).length, count);
});

test("the copy that a killed setup leaves is cleared by the next run", async (box) => {
  writeTargets(box, { dev: everyKind().dev });
  box.write("home/.aws/config", "[default]\n");
  const credentials = `[mine]\naws_secret_access_key = ${SECRET}\n#${"x".repeat(4e6)}\n`;
  const copies = () => box.list("home/.aws").filter((name) => name.startsWith(".credentials"));
  for (const next of ["setup", "setup --undo"]) {
    await until(async () => {
      box.write("home/.aws/credentials", credentials);
      const running = box.start("setup");
      let hasEnded = false;
      running.done.then(() => hasEnded = true);
      while (!hasEnded && !copies().some((name) => name.includes("replaced"))) {
        await new Promise((resolve) => setTimeout(resolve));
      }
      running.kill("SIGKILL");
      await running.done;
      return copies().length > 0;
    });
    await box.ok(next);
    assert.deepEqual(copies(), []);
  }
  assert.equal(box.read("home/.aws/credentials"), credentials);
});

test("one file that cannot be written stops a command, and its dry run, before any change", async (box) => {
  writeTargets(box, everyKind());
  box.write("home/.bashrc", "# mine\n", 0o444);
  box.write(CONFIG, "{}", 0o444);
  box.write(
    "home/.cursor/mcp.json",
    { mcpServers: { a: { url: "https://a.invalid/mcp" } } },
    0o444,
  );
  Deno.symlinkSync(box.write("store/zshenv", ""), box.path("home/.zshenv"));
  await box.dropRoot();
  async function assertRefused(command, pattern) {
    const before = snapshot(box);
    for (const words of [`${command} --dry-run`, command]) {
      assertFails(await box.run(words), 1, pattern, /nothing was changed/);
    }
    assert.deepEqual(snapshot(box), before);
  }
  await assertRefused("setup", /cannot write .*bashrc: permission denied/);
  await assertRefused("bridge disable", /cannot write .*config.jsonc/);
  await assertRefused("mcp route a", /cannot write .*mcp.json/);
  await box.sh("chmod 644 ~/.bashrc; chmod 555 store");
  await assertRefused("setup", /cannot write .*zshenv/);
});

rootTest("what root makes in another user's home belongs to that user", async (box) => {
  writeTargets(box, everyKind());
  box.write("home/.cursor/projects/other/mcp-auth.json", { a: { tokens: { access_token: "a" } } });
  await box.sh(`chown -R ${NOBODY}:100 home; mkdir -p project/.git`);
  await box.ok("setup");
  await box.ok("bridge link", { cwd: box.path("project") });
  await box.ok("bridge disable");
  assert.equal(await box.sh(`find home ! -type l \\( ! -user ${NOBODY} -o ! -group 100 \\)`), "");
  await box.dropRoot();
  assert.match(await box.sh("git config --global --list; cursor-id setup --undo"), /helper/);
});
