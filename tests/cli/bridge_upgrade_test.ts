// Homes that earlier releases really wrote; tests/fixtures/cursor_homes/record.ts says how.
import assert from "node:assert/strict";
import { homeTest, signIn, tokensOnly } from "../support/cursor_home.ts";
import { assertFails, ROOT } from "../support/harness.ts";
import { restoreHome } from "../support/recorded_home.ts";

const MEMBERS = ["tree", "adopter", "trusting", "unresolved", "launched"];

for (const name of ["format_1_everything", "format_2_everything", "format_2_everything_0.2.0"]) {
  homeTest(`the home ${name} opens whole`, async (home, box) => {
    restoreHome(box, name);
    const before = home.snapshot();
    const { servers, excludedRoots } = await box.json("bridge status");
    assert.deepEqual(
      servers.map(({ name, origin, signedOut, url }) => [name, origin, signedOut, url]),
      [
        ["docs", "source", false, null],
        ["figma", "adopted", false, null],
        ["linear", "source", false, "https://mcp.test/mcp?…"],
        ["notion", "link", false, "https://mcp.test/mcp"],
        ["old", null, true, null],
      ],
    );
    assert.deepEqual([excludedRoots, home.snapshot()], [[box.path("work/private")], before]);

    // The one change is the refresh that no sync had seen. Consents and the profile still hold.
    assert.deepEqual(await home.settle(), ["notion refreshed"]);
    const shared = {
      docs: { clientInfo: { client_id: "d" } },
      figma: signIn("f"),
      linear: signIn("a", 2),
      notion: signIn("n", 1),
    };
    assert.deepEqual(MEMBERS.map((name) => home.auth(name)), MEMBERS.map(() => shared));
    assert.equal(JSON.parse(box.read(home.ledgerPath)).version, 2);

    // Spent tokens are still known, and neither another account nor a sign-out is forgotten.
    home.change("tree", { linear: signIn("a", 1), old: signIn("o") });
    home.change("main", { linear: signIn("a") });
    home.change("first", { linear: signIn("first", 1), old: signIn("o2", 1) });
    await home.settle();
    assert.deepEqual([home.master, home.auth("main").linear], [shared, signIn("a", 2)]);

    // The URL and the consents now include the query.
    home.declare("tree", { linear: "https://mcp.test/mcp?tenant=b" });
    home.declare("trusting", { linear: "https://proxy.test/mcp?via=2" });
    home.declare("unresolved", { linear: "https://${REGION}.evil.test/mcp" });
    assertFails(await box.run("bridge sync"), 0, /withheld/);
    assert.deepEqual(home.entries("linear", "tree", "trusting", "unresolved"), Array(3).fill());
    assert.equal(
      home.auth("launched").linear.tokens.refresh_token,
      signIn("a", 2).tokens.refresh_token,
    );
  });
}

homeTest("links that Cursor replaced under format 1 are members again", async (home, box) => {
  restoreHome(box, "format_1_replaced_links");
  const members = ["synced", "unsynced", "idle", "../home/.kandev/tasks/7"];
  await home.settle();
  const latest = {
    docs: signIn("d", 1),
    linear: signIn("a", 1),
    notion: signIn("n", 1),
    slack: tokensOnly("s", 1),
  };
  for (const name of [...members, "main"]) assert.deepEqual(home.auth(name), latest, name);
  assert.ok(members.every((name) => home.isLinked(name)));
  // The sign-in is still that of the project in which it was made.
  await box.ok("bridge unlink work/synced");
  assert.equal(box.stat(home.authPath("synced")), undefined);
});

homeTest("unlink may be the first command after the upgrade", async (home, box) => {
  restoreHome(box, "format_1_replaced_links");
  await box.ok("bridge unlink work/unsynced");
  assert.deepEqual([box.stat(home.authPath("unsynced")), home.auth("main").notion], [
    undefined,
    signIn("n", 1),
  ]);
});

homeTest("a format 1 ledger is enough to restore the master", async (home, box) => {
  box.write(home.ledgerPath, box.read(`${ROOT}/tests/fixtures/ledger_v1.json`));
  const source = box.write(`${home.dir}/projects/srv-main/mcp-auth.json`, {
    linear: signIn("a"),
    old: signIn("o"),
  });
  await home.settle();
  assert.deepEqual(home.master, { linear: signIn("a", 1), notion: signIn("n") });
  assert.deepEqual(JSON.parse(box.read(source)).linear, signIn("a", 1));
  const { excludedRoots, consents } = JSON.parse(box.read(home.ledgerPath));
  assert.deepEqual([excludedRoots, consents.length], [["/srv/tasks"], 1]);
});
