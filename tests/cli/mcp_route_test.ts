import assert from "node:assert/strict";
import { expandVariables } from "../../lib/cursor/mcp_config.ts";
import { parseJsonc } from "../../lib/system/jsonc.ts";
import { assertFails, ROOT, SECRET, test } from "../support/harness.ts";
import { driveRelay, scriptedServer } from "../support/relay.ts";
import { scriptedProvider, signIn } from "../support/scripted_provider.ts";

const FILE = "home/.cursor/mcp.json";
const entries = (box, file = FILE) =>
  structuredClone(parseJsonc(box.read(file).replace("\uFEFF", "")).mcpServers);

/** Starts an entry as a desktop editor does: from /, with a bare PATH, and its variables expanded. */
function launch(box, { command, args, env = {} }, variables = {}) {
  const expand = (text) => expandVariables(text, (name) => variables[name]);
  const own = Object.fromEntries(Object.entries(env).map(([name, text]) => [name, expand(text)]));
  const options = { cwd: "/", stdin: "open", env: { PATH: "/usr/bin:/bin", ...own } };
  return driveRelay(box.spawn([command, ...args.map(expand)], options));
}

test("route takes the servers with a sign-in, and an editor can start them", async (box) => {
  const provider = scriptedProvider(box);
  const others = { other: { url: "https://other.invalid/mcp" }, local: { command: "npx" } };
  box.write(FILE, { mcpServers: { linear: { url: provider.url }, ...others } });
  assertFails(await box.run("mcp route"), 0, /sign in first/);
  const env = { XDG_STATE_HOME: box.path("state") };
  await signIn(box, "linear", { env });

  const before = box.read(FILE);
  assert.match(await box.ok("mcp route --dry-run", { env }), /^Would route linear in /);
  assert.equal(box.read(FILE), before);
  assert.match(await box.ok("mcp route", { env }), /^Routed linear in .*\nRestart Cursor/);
  const { linear, ...rest } = entries(box);
  assert.deepEqual(rest, others);
  assert.deepEqual(linear.args, ["mcp", "connect", provider.url]);
  assert.ok((await launch(box, linear).ask("ping")).result);
  assert.equal(await box.ok("mcp route", { env }), "linear is already routed.\n");
  assert.deepEqual(
    (await box.ok("mcp list", { env })).split("\n").map((line) => line.split(/ {2,}/)),
    [
      ["SERVER", "DECLARED IN", "REACHED BY", "STATE"],
      ["linear", "~/.cursor/mcp.json", "the relay", "signed in"],
      ["other", "~/.cursor/mcp.json", "Cursor alone", "no sign-in seen"],
      [""],
    ],
  );
  assert.deepEqual((await box.json("mcp unroute")).changed, ["linear"]);
  assert.equal(box.read(FILE), before);
});

test("headers and variables reach the server, and neither the file nor the arguments", async (box) => {
  const server = scriptedServer(box);
  const before = `\uFEFF// Mine.
{
\t"mcpServers": {
\t\t"api": {
\t\t\t"type": "http", // the transport
\t\t\t"url": "\${env:BASE}/mcp?key=\${KEY}",
\t\t\t"headers": {
\t\t\t\t/* rotated monthly */ "Authorization": "Bearer \${env:KEY}",
\t\t\t\t"X-Literal": "${SECRET}-literal",
\t\t\t},
\t\t\t"disabled": false,
\t\t},
\t},
}`.replaceAll("\n", "\r\n");
  const real = box.write("dotfiles/mcp.json", before, 0o640);
  Deno.mkdirSync(box.path("home/.cursor"));
  Deno.symlinkSync(real, box.path(FILE));
  const env = { BASE: server.origin, KEY: `${SECRET}-variable` };
  await box.ok("mcp route api", { env });

  const after = box.read(FILE);
  assert.doesNotMatch(after, /-variable|[^\r]\n/);
  assert.match(after, /^\uFEFF\/\/ Mine.*the transport.*rotated monthly.*"disabled"/s);
  assert.deepEqual([box.stat(FILE).isSymlink, box.mode(real)], [true, 0o640]);
  const { api } = entries(box);
  assert.deepEqual([api.url, api.type, api.headers], [undefined, undefined, undefined]);
  assert.doesNotMatch(api.args.join(), /\$\{|S3CRET/);
  await launch(box, api, env).ask("ping");
  const [{ path, headers }] = server.requests;
  assert.deepEqual(
    [path, headers.authorization, headers["x-literal"]],
    [`/mcp?key=${env.KEY}`, `Bearer ${env.KEY}`, `${SECRET}-literal`],
  );
  assert.match(await box.ok("mcp list --json", { env }), /mcp\?…/);

  box.write(real, after.replace("-literal", "-edited"));
  await box.ok("mcp unroute api");
  assert.equal(box.read(FILE), before.replace("-literal", "-edited"));
});

test("a routed entry keeps its fixed client for the next login", async (box) => {
  const provider = scriptedProvider(box);
  box.write(FILE, { mcpServers: { slack: { url: provider.url, auth: { CLIENT_ID: "app" } } } });
  assertFails(await box.run("mcp route slack --account work"), 0, /mcp login --account work slack/);
  const { query } = await signIn(box, "slack --redirect-uri http://127.0.0.1:0/");
  assert.equal(query.client_id, "app");
  assert.ok((await launch(box, entries(box).slack).ask("ping")).result);
  assertFails(await box.run("mcp route slack --account club"), 0, /mcp login --account club slack/);
  assert.match(
    await box.ok("mcp list"),
    /slack .* no sign-in seen as club; unused sign-in as work/,
  );
});

test("--project edits the project's file from any of its folders", async (box) => {
  const config = { mcpServers: { api: { url: "https://api.invalid/mcp", headers: { A: "b" } } } };
  box.write("repo/.git", "");
  box.write("repo/src/a", "");
  for (const file of [FILE, "repo/.cursor/mcp.json"]) box.write(file, config);
  const result = await box.run("mcp route --project api", { cwd: box.path("repo/src") });
  assertFails(result, 0, /before you commit it/);
  assert.ok(entries(box, "repo/.cursor/mcp.json").api.command.startsWith("/"));
  assert.deepEqual(entries(box), config.mcpServers);
});

test("route and unroute change nothing if any entry cannot be done", async (box) => {
  assertFails(await box.run("mcp route a"), 2, /does not exist/);
  box.write(FILE, `{ "mcpServers": {\n "a": { "url": "${SECRET}" `);
  assertFails(await box.run("mcp route a"), 2, /mcp\.json line 2/);
  const connect = (...flags) => ({
    command: "cursor-id",
    args: ["mcp", "connect", "https://a.invalid/", ...flags],
  });
  const mcpServers = {
    good: { url: "https://a.invalid/mcp" },
    plain: { url: "http://a.invalid/mcp" },
    broken: { url: "https://a.invalid/mcp", headers: { A: `${SECRET}\nB: c` } },
    agent: connect("--aud", "a"),
    tuned: { ...connect(), env: { HTTPS_PROXY: SECRET } },
    stranger: { ...connect(), command: "docker" },
  };
  box.write(FILE, { mcpServers });
  for (
    const [args, pattern] of [
      ["route good nope", /no remote server is named nope/],
      ["route good plain", /must use HTTPS/],
      ["route good broken", /one line of ASCII/],
      ["unroute agent", /agent has --aud/],
      ["unroute", /tuned has HTTPS_PROXY/],
      ["unroute stranger", /no remote server is named stranger/],
    ]
  ) assertFails(await box.run(`mcp ${args}`), 2, pattern);
  assert.deepEqual(JSON.parse(box.read(FILE)), { mcpServers });
});

test("the file keeps its mode, its owner and the spelling of its URL", async (box) => {
  const before = '{"mcpServers":{"a":{"url":"https:\\/\\/a.invalid\\/mcp"}}}';
  const path = box.write(FILE, before);
  Deno.chmodSync(path, 0o664);
  // As after `sudo cursor-id mcp route`.
  if (Deno.uid() === 0) Deno.chownSync(path, 12345, 12345);
  const { uid, gid } = box.stat(FILE);
  await box.sh("umask 077; cursor-id mcp route a && cursor-id mcp unroute a");
  assert.deepEqual(
    [box.read(FILE), box.mode(FILE), box.stat(FILE).uid, box.stat(FILE).gid],
    [before, 0o664, uid, gid],
  );
});

test("a relay that another program starts is left as it is", async (box) => {
  const provider = scriptedProvider(box);
  await signIn(box, provider.url);
  const args = ["run", "--", "cursor-id", "mcp", "connect", provider.url];
  box.write(FILE, { mcpServers: { wrapped: { command: "op", args } } });
  const before = box.read(FILE);
  for (const action of ["route", "unroute"]) {
    assert.equal((await box.run(`mcp ${action}`)).status, 0);
    assert.equal(box.read(FILE), before);
  }
});

test("what was added to a routed entry by hand is never lost", async (box) => {
  const entry = (args, more = "") =>
    `{"mcpServers":{"a":{"command":"cursor-id","args":["mcp","connect",${args}]${more}}}}`;
  const url = '"https://a.invalid/"';
  for (
    const [text, args, pattern] of [
      [entry(`${url} // staging\n`), "unroute", /comment .* would be lost/],
      [entry(`${url} /* staging */`), "route a --account b", /comment .* would be lost/],
      [entry('"--url-env","U"', `,"env":{/* why */"U":${url}}`), "unroute", /comment/],
      [entry(url, ',"auth":{},"cursor-id:auth":{}'), "unroute", /would have auth twice/],
      [entry(url, `,"url":${url}`), "unroute", /would have url twice/],
      [entry(`${url},"--aud","x"`), "route a --account b", /credential of its own/],
      [
        `{"mcpServers":{"a":{"url":${url},"headers":{"Authorization":"x"}}}}`,
        "route a --account b",
        /credential of its own/,
      ],
    ]
  ) {
    box.write(FILE, text);
    assertFails(await box.run(`mcp ${args}`), 2, pattern);
    assert.equal(box.read(FILE), text);
  }
});

test("login finds a client that was put in the entry after routing", async (box) => {
  const provider = scriptedProvider(box);
  const args = ["mcp", "connect", provider.url];
  box.write(FILE, {
    mcpServers: { a: { command: "cursor-id", args, auth: { CLIENT_ID: "app" } } },
  });
  assert.equal((await signIn(box, "a --redirect-uri http://127.0.0.1:0/")).query.client_id, "app");
});

test("routes that 0.2.0 wrote are listed, and unrouted to the byte", async (box) => {
  const fixture = (name) => box.read(`${ROOT}/tests/fixtures/routes_0.2.0/${name}.txt`);
  box.write(FILE, fixture("routed"));
  const { servers } = await box.json("mcp list");
  assert.deepEqual(servers.map(({ routed }) => routed), [true, true, true]);
  await box.ok("mcp unroute");
  assert.equal(box.read(FILE), fixture("original"));
});
