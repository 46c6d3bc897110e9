// Each project gets the right account, for the right URL.
import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import {
  bothWaysTest,
  homeTest,
  registration,
  signIn,
  tokensOnly,
} from "../support/cursor_home.ts";
import { assertFails, SECRET } from "../support/harness.ts";

const [PRODUCTION, STAGING] = ["https://mcp.test/mcp", "https://staging.mcp.test/mcp"];

const FIXED_CLIENTS = {
  "only tokens": tokensOnly,
  "one client_id": (account, generation) => ({
    ...tokensOnly(account, generation),
    ...registration("fixed"),
  }),
};

for (const [form, fixed] of Object.entries(FIXED_CLIENTS)) {
  bothWaysTest(`two people with ${form} never get each other's tokens`, async (home, box) => {
    home.save("club", { slack: fixed("club") });
    home.save("work", { slack: fixed("work") });
    await home.link("tree");
    const text = box.read(home.authPath("work"));
    home.change("club", { slack: fixed("club", 1) });
    assert.deepEqual(await home.settle(), []);
    assert.deepEqual([box.read(home.authPath("work")), home.master.slack], [text, fixed("work")]);
    home.change("tree", { slack: fixed("work", 1) });
    assert.deepEqual(await home.settle(), ["slack refreshed"]);
    assert.deepEqual(home.entries("slack", "work", "club"), [fixed("work", 1), fixed("club", 1)]);
  });

  bothWaysTest(`with ${form}, staging and production stay apart`, async (home) => {
    const urls = { s: STAGING, "s-tree": STAGING, p: PRODUCTION, "p-tree": PRODUCTION };
    for (const [name, slack] of Object.entries(urls)) home.declare(name, { slack });
    for (const name of ["s", "p"]) home.save(name, { slack: fixed(name) });
    for (const name of ["s-tree", "p-tree"]) await home.link(name);
    const expect = async (s, p) => {
      await home.settle();
      assert.deepEqual(home.entries("slack", ...Object.keys(urls)), [s, s, p, p]);
    };
    await expect(fixed("s"), fixed("p"));
    home.change("s-tree", { slack: fixed("s", 1) });
    home.change("p", { slack: fixed("p", 1) });
    await expect(fixed("s", 1), fixed("p", 1));
    home.change("p-tree", { slack: fixed("p", 2) });
    await expect(fixed("s", 1), fixed("p", 2));

    // The source moves to staging and signs in there, over its production entry.
    home.declare("p", { slack: STAGING });
    home.change("p", { slack: fixed("moved") });
    await home.settle();
    assert.deepEqual(home.auth("p-tree").slack, fixed("p", 2));
  });

  for (const where of ["main", "tree"]) {
    bothWaysTest(`with ${form}, signing in again in ${where} ends a sign-out`, async (home) => {
      await home.share({ slack: fixed("first") });
      await home.link("next");
      home.change(where, { slack: undefined });
      await home.settle();
      assert.deepEqual(home.auth("next"), {});
      home.change(where, { slack: fixed("second") });
      assert.deepEqual(await home.settle(), ["slack added"]);
      assert.deepEqual(home.auth("next"), { slack: fixed("second") });
      if (where === "tree") assert.deepEqual(home.auth("main"), { slack: fixed("first") });
    });
  }
}

bothWaysTest(
  "after forget, a running agent's refresh is no sign-in, but a login is",
  async (home, box) => {
    await home.share({ linear: signIn("a"), slack: tokensOnly("first") });
    for (const server of ["linear", "slack"]) await box.ok(`bridge forget ${server}`);
    home.save("tree", { linear: signIn("a", 1), slack: tokensOnly("second") });
    await home.settle();
    assert.deepEqual([home.auth("tree"), home.auth("main")], [
      { slack: tokensOnly("second") },
      { linear: signIn("a", 1), slack: tokensOnly("first") },
    ]);
    // A provider that gives the same client id again: a login saves the registration first.
    for (const linear of [registration("a"), signIn("a", 9)]) {
      home.change("tree", { linear });
      await home.settle();
    }
    assert.deepEqual(home.entries("linear", "tree", "main"), [signIn("a", 9), signIn("a", 1)]);
  },
);

for (const urls of [[PRODUCTION, PRODUCTION], [PRODUCTION, STAGING], []]) {
  bothWaysTest(`a worktree gets its own repository's account, at [${urls}]`, async (home, box) => {
    for (const [i, name] of ["one", "two"].entries()) {
      home.worktree(`${name}-tree`, name);
      for (const it of urls[i] ? [name, `${name}-tree`] : []) home.declare(it, { linear: urls[i] });
      home.save(name, { linear: signIn(name) });
    }
    for (const name of ["one-tree", "two-tree", "stranger"]) await home.link(name);
    const held = () => home.entries("linear", "one", "one-tree", "two-tree", "stranger");
    assert.deepEqual(held(), [signIn("one"), signIn("one"), signIn("two"), signIn("two")]);
    assert.match(
      await box.ok("bridge status"),
      /one-tree\n +linear: has another sign-in, from \S+one\n/,
    );

    home.change("one-tree", { linear: signIn("one", 1) });
    await home.settle();
    assert.deepEqual(held(), [signIn("one", 1), signIn("one", 1), signIn("two"), signIn("two")]);
    home.change("one-tree", { linear: undefined });
    await home.settle();
    assert.deepEqual(held(), [signIn("one", 1), undefined, signIn("two"), signIn("two")]);
  });
}

homeTest("only the server whose URL differs is withheld, and it is named", async (home, box) => {
  home.declare("main", { linear: PRODUCTION, notion: PRODUCTION });
  home.save("main", { linear: signIn("a"), notion: signIn("n") });
  home.declare("tree", { linear: STAGING, notion: PRODUCTION });
  const result = await home.run("link", "tree", "--json");
  assertFails(result, 0, /warning: withheld .*linear is https:\/\/staging/, /--trust-endpoints/);
  const { result: outcome, withheld } = JSON.parse(result.stdout);
  assert.deepEqual([outcome, withheld.map(({ server }) => server)], ["linked", ["linear"]]);
  assert.deepEqual([home.auth("tree"), box.mode(home.authPath("tree"))], [
    { notion: signIn("n") },
    0o600,
  ]);
  assert.match(await box.ok("bridge status"), /withheld: linear is/);

  home.declare("tree", { linear: STAGING, notion: STAGING });
  assertFails(await home.run("link", "tree"), 1, /not linked: linear is .*; notion is/);
  assert.deepEqual(home.auth("tree"), {});
  home.declare("tree", {});
  await home.settle();
  assert.ok(home.isLinked("tree"));
});

bothWaysTest("a withheld sign-in does not come back as a running agent's refresh", async (home) => {
  home.declare("main", { linear: PRODUCTION });
  await home.share();
  home.declare("tree", { linear: STAGING });
  await home.settle();
  home.save("tree", { linear: signIn("a", 1) });
  await home.settle();
  assert.deepEqual(home.entries("linear", "main", "tree"), [signIn("a", 1), undefined]);
});

homeTest("URLs that differ only in the query differ, and no query is shown", async (home, box) => {
  const at = (tenant) => ({ linear: `${PRODUCTION}?tenant=${SECRET}${tenant}` });
  home.declare("main", at("a"));
  home.save("main", { linear: signIn("a") });
  home.declare("tree", at("b"));
  assertFails(await home.run("link", "tree", "--json"), 1, /mcp\?… .*differ in a part that is not/);
  await home.link("tree", "--trust-endpoints");
  home.declare("tree", at("c"));
  // Each run also checks that the secret is not shown.
  for (const command of ["doctor --only bridge", "bridge status --json", "bridge sync"]) {
    assert.doesNotMatch(Object.values(await box.run(command)).join(), /tenant/);
  }
  assert.deepEqual(home.auth("tree"), {});
  home.declare("tree", at("a"));
  assert.equal((await home.link("tree")).result, "linked");
});

for (const refreshes of [false, true]) {
  homeTest(
    `a displaced account stays bound to its first URL (refreshes: ${refreshes})`,
    async (home) => {
      for (const name of ["a", "b", "tree"]) home.declare(name, { linear: PRODUCTION });
      home.declare("astray", { linear: STAGING });
      for (const name of ["a", "b"]) {
        home.save(name, { linear: signIn(name) });
        await home.link("tree");
      }
      home.declare("a", { linear: STAGING });
      if (refreshes) home.change("a", { linear: signIn("a", 1) });
      await home.sync();
      Deno.removeSync(home.authPath("b"));
      await home.settle();
      assert.deepEqual(home.auth("tree"), { linear: signIn("a", +refreshes) });
      assertFails(await home.run("link", "astray"), 1, /made for https:\/\/mcp.test/);
    },
  );
}

homeTest("a sign-in made with no declaration cannot be claimed by a later one", async (home) => {
  await home.link("tree", "--allow-empty");
  home.change("tree", { linear: signIn("a") });
  await home.sync();
  home.declare("tree", { linear: STAGING });
  assertFails(await home.run("link", "tree"), 1, /made for an unknown URL/);
});

homeTest("consent is kept as the URL's SHA-256, not as a fingerprint", async (home, box) => {
  home.declare("main", { linear: PRODUCTION });
  home.save("main", { linear: signIn("a") });
  home.declare("tree", { linear: "https://${TENANT}.mcp.test/mcp" });
  await home.link("tree", "--trust-endpoints");
  const [{ signInUrl, workspaceUrl }] = JSON.parse(box.read(home.ledgerPath)).consents;
  const digests = [PRODUCTION, "https://${TENANT}.mcp.test/mcp"]
    .map((url) => `sha256:${createHash("sha256").update(url).digest("hex")}`);
  assert.deepEqual([signInUrl, workspaceUrl], digests);
});

homeTest("a member's URLs keep the variables that it was linked with", async (home, box) => {
  home.declare("main", { linear: PRODUCTION });
  home.save("main", { linear: signIn("a") });
  home.declare("tree", { linear: "${MCP_URL}" });
  await box.ok("bridge link work/tree", { env: { MCP_URL: PRODUCTION } });
  for (const env of [{}, { MCP_URL: STAGING }]) await box.ok("bridge sync", { env });
  assert.ok(home.isLinked("tree"));
});

homeTest("no file of the bridge's has the value of a variable in a URL", async (home, box) => {
  const env = { KEY: "hunter2", HOST: "hunter3.test" };
  const urls = { linear: "https://${env:HOST}/${KEY}?key=${KEY}", bait: "https://b.test/${KEY}" };
  const holders = () => home.snapshot().filter(([, , , text]) => /hunter/.test(text));
  for (const name of ["main", "tree", "next"]) home.declare(name, urls);
  home.declare("literal", { linear: "https://hunter3.test/hunter2?key=hunter2" });
  home.declare("trusted", { linear: "https://other.test/${KEY}" });
  home.save("main", { linear: signIn("a") });
  await box.ok("bridge link work/tree", { env });
  await box.ok("bridge link work/literal");
  await box.ok("bridge link work/trusted --trust-endpoints", { env });
  const other = await box.run("bridge link work/next", { env: { ...env, KEY: "other" } });
  assertFails(other, 1, /not linked/);
  assert.doesNotMatch(other.stderr, /hunter/);
  await home.settle();
  assert.deepEqual(
    home.entries("linear", "tree", "literal", "trusted"),
    Array(3).fill(signIn("a")),
  );
  assert.deepEqual(holders(), []);

  // This is how earlier releases recorded a launch, and the URL of a sign-in.
  const ledger = JSON.parse(box.read(home.ledgerPath));
  ledger.launches = ledger.launches.map(({ workspace }) => ({
    workspace,
    variables: Object.entries(env),
  }));
  ledger.servers[0].signIns[0].endpoint.url = "https://hunter3.test/hunter2?key=hunter2";
  box.write(home.ledgerPath, ledger);
  await home.settle();
  assert.deepEqual(
    home.entries("linear", "tree", "literal", "trusted"),
    Array(3).fill(signIn("a")),
  );
  assert.deepEqual(holders(), []);
});

homeTest("an earlier ledger's consents and idle sources lose those values", async (home, box) => {
  const [env, url] = [{ KEY: "hunter2" }, "https://a.test/mcp?key=hunter2"];
  for (const name of ["idle", "main"]) {
    home.declare(name, { linear: "https://a.test/mcp?key=${KEY}" });
    home.trust(name);
    home.save(name, { linear: signIn(name) });
  }
  home.declare("trusted", { linear: STAGING });
  await box.ok("bridge link work/trusted --trust-endpoints", { env });

  // Earlier releases had the URL wherever its digest is now.
  const text = box.read(home.ledgerPath).replaceAll(/sha256:\w+\?\w+/g, url);
  const { consents, servers } = JSON.parse(text);
  assert.deepEqual([consents[0].signInUrl, servers[0].idle.includes(url)], [url, true]);
  box.write(home.ledgerPath, text);
  await home.settle();
  assert.doesNotMatch(box.read(home.ledgerPath), /hunter/);
  assert.deepEqual(home.entries("linear", "idle", "trusted"), [signIn("idle"), signIn("main")]);
});

homeTest("the consent of a deleted worktree loses them too", async (home, box) => {
  await home.share();
  const consent = {
    workspace: box.path("work/deleted"),
    server: "linear",
    signInUrl: PRODUCTION,
    workspaceUrl: `${STAGING}?key=hunter2`,
  };
  box.write(home.ledgerPath, { ...JSON.parse(box.read(home.ledgerPath)), consents: [consent] });
  await home.settle();
  assert.equal(JSON.parse(box.read(home.ledgerPath)).consents.length, 1);
  assert.doesNotMatch(box.read(home.ledgerPath), /hunter/);
});

homeTest("a bare registration is not given to another URL", async (home) => {
  home.declare("main", { linear: PRODUCTION });
  home.declare("tree", { linear: STAGING });
  await home.share({ linear: registration("r") });
  assert.deepEqual([home.auth("tree"), home.master], [{}, { linear: registration("r") }]);
});

homeTest("adopting keeps an account that differs from the shared one", async (home) => {
  home.save("own", { linear: signIn("b") });
  await home.share();
  assert.equal((await home.link("own", "--adopt")).result, "linked");
  await home.settle();
  assert.deepEqual(home.entries("linear", "own", "tree"), [signIn("b"), signIn("a")]);
});

for (const [form, fixed] of Object.entries(FIXED_CLIENTS)) {
  bothWaysTest(
    `with ${form}, an agent on the earlier account overwrites nothing`,
    async (home, box) => {
      const findings = async () =>
        JSON.parse((await box.run("doctor --only bridge --json")).stdout).findings
          .filter(({ path }) => path === home.authPath("tree"));
      await home.share({ slack: fixed("a") });
      await home.link("next");
      home.save("other", { slack: fixed("b") });
      await home.settle();
      assert.deepEqual((await findings()).map(({ id }) => id), ["account-switched"]);
      for (let generation = 1; generation <= 6; generation++) {
        home.save("tree", { slack: fixed("a", generation) });
        await home.sync();
        assert.deepEqual(
          [home.master.slack, ...home.entries("slack", "other", "next", "main", "tree")],
          [fixed("b"), fixed("b"), fixed("b"), fixed("a"), fixed("a", generation)],
        );
      }
      const [{ id, message, fix }] = await findings();
      assert.deepEqual([id, message.includes(home.workspace("tree"))], ["tokens-in-doubt", true]);

      await box.sh(fix);
      assert.deepEqual([await findings(), home.auth("tree").slack], [[], fixed("b")]);
      home.change("tree", { slack: fixed("b", 1) });
      await home.settle();
      assert.deepEqual(home.entries("slack", "other", "next"), Array(2).fill(fixed("b", 1)));
    },
  );
}

homeTest("a refresh is not written back to a source that is now at another URL", async (home) => {
  for (const name of ["main", "tree"]) home.declare(name, { linear: PRODUCTION });
  await home.share();
  home.declare("main", { linear: STAGING });
  home.change("tree", { linear: signIn("a", 1) });
  await home.settle();
  assert.deepEqual(home.entries("linear", "main", "tree"), [signIn("a"), signIn("a", 1)]);
});

homeTest("spent tokens beside another client are left alone", async (home) => {
  await home.share();
  home.change("tree", { linear: signIn("a", 1) });
  await home.sync();
  const mixed = { ...signIn("a"), ...registration("another") };
  home.save("other", { linear: mixed });
  await home.settle();
  assert.deepEqual(home.entries("linear", "other", "tree"), [mixed, signIn("a", 1)]);
});

for (const where of ["other", "tree"]) {
  bothWaysTest(
    `an agent whose account was signed out replaces no sign-in made in ${where}`,
    async (home) => {
      await home.share({ slack: tokensOnly("a") });
      await home.link("next");
      home.change("tree", { slack: undefined });
      await home.settle();
      home.save(where, { slack: tokensOnly("b") });
      await home.settle();
      home.save("tree", { slack: tokensOnly("a", 1) });
      assert.deepEqual(await home.settle(), ["slack doubtful"]);
      assert.deepEqual(
        [home.master.slack, home.auth("next").slack],
        Array(2).fill(tokensOnly("b")),
      );
    },
  );
}

homeTest("tokens in doubt go to no other URL, and unlink takes them away", async (home, box) => {
  for (const name of ["main", "other", "tree"]) home.declare(name, { slack: PRODUCTION });
  await home.share({ slack: tokensOnly("a") });
  home.save("other", { slack: tokensOnly("b") });
  await home.sync();
  home.save("tree", { slack: tokensOnly("b", 1) });
  await home.sync();
  for (const [slack, expected] of [[STAGING, undefined], [PRODUCTION, tokensOnly("b", 1)]]) {
    home.declare("tree", { slack });
    await home.settle();
    assert.deepEqual(home.auth("tree").slack, expected);
  }
  await box.ok("bridge unlink work/tree");
  assert.equal(box.stat(home.authPath("tree")), undefined);
});

homeTest("unlink gives nothing back to a project that is now at another URL", async (home, box) => {
  for (const name of ["main", "tree"]) home.declare(name, { linear: PRODUCTION });
  await home.share();
  await home.link("main", "--adopt");
  home.declare("main", { linear: STAGING });
  await home.sync();
  assertFails(await home.run("unlink", "main"), 0, /withheld .*linear is https:\/\/staging/);
  assert.deepEqual([box.stat(home.authPath("main")), home.auth("tree").linear], [
    undefined,
    signIn("a"),
  ]);
});
