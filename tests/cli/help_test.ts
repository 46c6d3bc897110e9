import assert from "node:assert/strict";
import { ROOT as COMMANDS } from "../../lib/cli/commands/mod.ts";
import { homeTest, signIn } from "../support/cursor_home.ts";
import { assertFails, ROOT, test } from "../support/harness.ts";
import { scriptedProvider } from "../support/scripted_provider.ts";
import { fakeSts } from "../support/sts.ts";
import { everyKind, fakeClouds } from "../support/targets.ts";

async function* walk(target, path = []) {
  yield { target, path };
  for (const [name, child] of Object.entries(target.commands ?? {})) {
    yield* walk((await child()).default, [...path, name]);
  }
}

const PAGES = await Array.fromAsync(walk(COMMANDS));

test("every help page fits 80 columns and ends with examples", async (box) => {
  for (const { path } of PAGES) {
    const page = await box.ok([...path, "--help"]);
    assert.match(page, /\nExamples:\n( {2}.*cursor-id.*\n)+$/);
    assert.deepEqual(page.split("\n").filter((line) => line.length > 80), []);
  }
});

// These never end, or need their own shell. Each has tests of its own.
const NOT_RUN = ["serve", "bridge watch", "completions"];

for (const name of Object.keys(COMMANDS.commands)) {
  const pages = PAGES.filter(({ path }) =>
    (path[0] ?? "doctor") === name && !NOT_RUN.includes(path.join(" "))
  );
  if (pages.length === 0) continue;
  homeTest(`the examples of ${name} work`, async (home, box) => {
    await box.emulator({ burst: 99 });
    fakeSts(box);
    const provider = scriptedProvider(box, {
      "/authorize": ({ path }) => {
        const query = new URLSearchParams(path.split("?")[1]);
        const back = `${query.get("redirect_uri")}?code=a&state=${query.get("state")}`;
        return Response.redirect(back);
      },
    });
    box.env.BROWSER = box.write("browser", '#!/bin/sh\ncurl -sL "$1" >/dev/null', 0o700);
    const cwd = home.workspace("tree");
    home.save("main", { linear: signIn("a") });
    for (const program of ["aws", "agent", "npm"]) {
      box.write(`bin/${program}`, "#!/bin/sh\n", 0o755);
    }
    if (name !== "doctor") {
      const [targets, env] = [everyKind(fakeClouds(box).url), { DATABASE_URL: { target: "api" } }];
      box.write(`${cwd}/.cursor/identity.jsonc`, { targets, env });
    }
    if (name === "helper") await box.sh("cursor-id setup", { cwd });
    if (name === "mcp") {
      box.write("home/.cursor/mcp.json", { mcpServers: { linear: { url: provider.url } } });
    }
    if (name === "trust") {
      await box.sh("cursor-id issue --aud sts.amazonaws.com --sub-claim team_id >token.jwt", {
        cwd,
      });
    }
    for (const example of pages.flatMap(({ target }) => target.examples)) {
      await box.sh(example.replace(/https:\/\/mcp\.[\w./]+/g, provider.url), { cwd });
    }
  });
}

test("each command's reference page names it", (box) => {
  const shared = box.read(`${ROOT}/docs/reference/commands.md`);
  for (const { path } of PAGES.slice(1)) {
    const page = new RegExp(`^\\|.*\`${path[0]}\`.*\\]\\((\\w+\\.md)\\) +\\|$`, "m").exec(shared)
      ?.[1];
    const reference = shared + (page ? box.read(`${ROOT}/docs/reference/${page}`) : "");
    assert.match(reference, new RegExp(`${path.at(-1)}(?![\\w-])`), path.join(" "));
  }
});

test("the reference names no flag that the help lacks", (box) => {
  const flags = ["help", ...PAGES.flatMap(({ target }) => Object.keys(target.flags ?? {}))];
  const ofOtherPrograms = ["query", "max-items"];
  for (const { name } of Deno.readDirSync(`${ROOT}/docs/reference`)) {
    const named = box.read(`${ROOT}/docs/reference/${name}`).matchAll(/`--([\w-]+)[ `]/g);
    for (const [, flag] of named) {
      assert.ok([...flags, ...ofOtherPrograms].includes(flag), `${name}: --${flag}`);
    }
  }
});

test("mistyped commands get a suggestion, and --version prints the package's", async (box) => {
  assertFails(await box.run("isue"), 2, /did you mean issue\?/);
  assertFails(await box.run("bridge lnik"), 2, /did you mean link\?/, /cursor-id bridge --help/);
  assertFails(await box.run("--aud a issue"), 2, /unknown command/);
  for (const name of ["constructor", "toString"]) {
    assertFails(await box.run(name), 2, /unknown command/);
  }
  assertFails(await box.run("verify --aud a --team 1 --constructor x"), 2, /unknown flag/);
  assert.equal(
    await box.ok("--version"),
    `${JSON.parse(box.read(`${ROOT}/package.json`)).version}\n`,
  );
});
