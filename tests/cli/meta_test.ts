import assert from "node:assert/strict";
import { assertFails, test } from "../support/harness.ts";
import { nodeSocket } from "../support/node_socket.ts";

test("meta prints a value, a listing or a tree", async (box) => {
  await box.emulator({ claims: { repo_urls: ["github.com/a/z", "github.com/a/b"] } });
  assert.equal(await box.ok("meta owner/team-id"), "123\n");
  assert.equal(await box.ok("meta"), "agent/\nowner/\nworkspace/\n");
  assert.equal(await box.ok("meta owner"), "user-id\nuser-email\nteam-id\n");
  assert.deepEqual((await box.json("meta")).workspace, {
    "repo-url": "github.com/a/z",
    "repo-urls": ["github.com/a/z", "github.com/a/b"],
    "branch-name": "main",
  });
  assert.equal(await box.json("meta /owner/user-id"), "42");
});

test("an absent key exits 1", async (box) => {
  await box.emulator();
  assertFails(await box.run("meta turn/id"), 1, /no metadata at turn\/id/);
  assertFails(await box.run(["meta", "a HTTP/1.1\r\nX: y"]), 1, /no metadata/);
  assertFails(await box.run("meta ../tokens/oidc"), 2);
});

test("a walk survives a retry and a turn that ends midway", async (box) => {
  const pages = { "": "agent/\nturn/\n", "agent/": "name\n", "agent/name": "a\x1b[2Jb\n" };
  await nodeSocket(box, (response, { url }, index) => {
    const page = pages[url.replace("/v1/meta-data/", "")];
    response.writeHead(index === 1 ? 502 : page ? 200 : 404).end(page);
  });
  assert.deepEqual(await box.json("meta"), { agent: { name: "a\x1b[2Jb" } });
  assert.equal(await box.ok("meta agent/name"), "a\\u001b[2Jb\n");
});

test("an endless tree is refused", async (box) => {
  await nodeSocket(box, (response) => response.end("deeper/\n"));
  assertFails(await box.run("meta --json"), 69, /over 200 keys/);
});
