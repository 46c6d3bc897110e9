import assert from "node:assert/strict";
import { assertFails, ROOT, until } from "../support/harness.ts";
import { testIssuer } from "../support/issuer.ts";
import { AUD, install } from "../support/library.ts";
import { documented, interopTest, makeCertificate, startServer } from "../support/programs.ts";
import { startValkey } from "../support/valkey.ts";

const RUNTIMES = {
  Node: "node",
  "Node 22": `${ROOT}/.tools/node-22/bin/node`,
  Deno: `'${Deno.execPath()}' run -A --no-lock`,
};

const script = (box, code) => box.write("service/script.js", code);

for (const example of ["express", "fastify", "hono"]) {
  interopTest(`the ${example} example guards its route`, async (box) => {
    const issuer = await testIssuer(box);
    await install(box);
    assert.ok(box.read("service/express.js").includes(documented("docs/library.md", "app.use")));
    const server = await startServer(box, `node service/${example}.js`, {
      env: { PORT: "0" },
      isReady: ({ stdout }) => stdout.includes("\n"),
    });
    async function ask(claims) {
      const token = claims && await issuer.sign({ aud: AUD, ...claims });
      const headers = token ? { Authorization: `Bearer ${token}` } : {};
      const response = await fetch(`${/http\S+/.exec(server.stdout)}/whoami`, { headers });
      const text = await response.text();
      return response.ok ? text : response.status;
    }
    issuer.override = () => new Response(null, { status: 404 });
    assert.equal(await ask({}), 503);
    issuer.override = undefined;
    await until(async () => await ask({}) === "user:42");
    assert.deepEqual([await ask(), await ask({ exp: 1 }), await ask({ team_id: "9" })], [
      401,
      401,
      403,
    ]);
  });
}

for (const [name, run] of Object.entries(RUNTIMES)) {
  interopTest(
    `on ${name} it verifies, retries, reads files and leaves its host alone`,
    async (box) => {
      const issuer = await testIssuer(box);
      const options = await install(box);
      const token = await issuer.sign({ aud: AUD });
      // A script with nothing else to do must live through the wait before the second attempt.
      issuer.override = () => (issuer.override = undefined, new Response(null, { status: 503 }));
      script(
        box,
        `const authorization = "Bearer ${token}";\n${
          documented("docs/library.md", "verify(authorization)")
        }`,
      );
      assert.equal(await box.sh(`${run} script.js`, options), "accepted user:42\n");

      box.write("service/keys.json", `\uFEFF${JSON.stringify({ keys: issuer.keys })}`);
      box.write("service/policy.jsonc", documented("docs/verify.md", '"rules"'));
      script(
        box,
        `import assert from "node:assert/strict";
      import process from "node:process";
      const host = () => [{ ...process.env }, Object.getOwnPropertyNames(globalThis), fetch];
      await fetch("${issuer.url}");
      const before = host();
      if (globalThis.Deno) Deno.env.set = Deno.env.delete = () => assert.fail("set a variable");
      const { createVerifier, CursorIdError, readPolicyFile } = await import("cursor-id");
      for (const jwks of ["keys.json", undefined]) {
        assert.ok((await createVerifier({ ...readPolicyFile("policy.jsonc"), jwks })("${token}")).ok);
      }
      assert.throws(() => readPolicyFile("/dev/zero"), /limit of 1 MiB/);
      const dead = createVerifier({ aud: ["a"], team: ["1"], issuer: "http://127.0.0.1:2" });
      await assert.rejects(dead("${token}"), (error) => error instanceof CursorIdError && /refused/i.test(error.message));
      assert.deepEqual(host(), before);`,
      );
      await box.sh(`${run} script.js`, options);
      assert.equal(box.stat("cache"), undefined);
    },
  );
}

interopTest("each runtime says how to trust a private CA, and that way works", async (box) => {
  const token = await (await testIssuer(box, await makeCertificate(box))).sign();
  const options = await install(box);
  script(
    box,
    `import { createVerifier } from "cursor-id";
    const verify = createVerifier({ aud: ["api"], team: ["123"], ...JSON.parse(process.argv[2] ?? "{}") });
    console.log(await verify("${token}").then(({ ok }) => ok, ({ hint }) => hint));`,
  );
  const { Node, Deno } = RUNTIMES;
  const least = "--allow-net=127.0.0.1 --allow-env=CURSOR_ID_ISSUER --allow-sys";
  assert.match(await box.sh(`${Node} script.js`, options), /NODE_EXTRA_CA_CERTS/);
  assert.match(await box.sh(`${Deno} script.js`, options), /`caFile`/);
  for (
    const command of [
      `NODE_EXTRA_CA_CERTS=../ca.crt ${Node} script.js`,
      `SSL_CERT_FILE=../ca.crt ${Deno.replace("-A", least)} script.js`,
      `${Deno} script.js '{"caFile":"../ca.crt"}'`,
    ]
  ) assert.equal(await box.sh(command, options), "true\n");
});

interopTest("on Deno a program exits while another process holds the cache's lock", async (box) => {
  await box.emulator();
  const options = await install(box);
  await box.sh("cursor-id issue --aud api; rm cache/*.json");
  const lock = Deno.openSync(box.path(`cache/${box.list("cache")[0]}`));
  box.defer(() => lock.close());
  lock.lockSync(true);
  script(
    box,
    `import { issueToken } from "cursor-id";
    console.log((await issueToken({ aud: "api", timeoutMs: 3000 })).token);`,
  );
  let output;
  box.sh(`exec ${RUNTIMES.Deno} script.js`, options).then(
    (text) => output = text,
    (error) => output = String(error),
  );
  assert.match(await until(() => output), /^eyJ/);
});

interopTest("on Deno it issues tokens, and shares once with the command", async (box) => {
  await box.emulator();
  const options = await install(box);
  const env = { HTTP_PROXY: "http://127.0.0.1:2" };
  assert.equal(
    await box.sh(`${RUNTIMES.Deno} --quiet --check library.ts`, { ...options, env }),
    "accepted user:42\n",
  );
  const stdin = await box.ok("issue --aud api");
  await box.ok("verify --aud api --team 123 --once", { stdin });
  script(
    box,
    `import { createVerifier } from "cursor-id";
    const { failures } = await createVerifier({ aud: ["api"], team: ["123"], once: true })("${stdin}");
    console.log(failures[0].code);`,
  );
  assert.equal(await box.sh(`${RUNTIMES.Deno} script.js`, options), "replayed\n");
  const { stderr } = await box.spawn(["node", "script.js"], options).done;
  assert.match(stderr, /`once` needs a `replayStore`/);
});

interopTest(
  "the MCP example tells the SDK's own client who it is, and refuses others",
  async (box) => {
    const issuer = await testIssuer(box);
    const options = await install(box);
    const server = await startServer(box, "node service/mcp.js", {
      env: { PORT: "0" },
      isReady: ({ stdout }) => stdout.includes("\n"),
    });
    script(
      box,
      `import { Client } from "@modelcontextprotocol/sdk/client/index.js";
    import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
    for (const token of process.argv.slice(2)) {
      const client = new Client({ name: "test", version: "1" });
      const requestInit = { headers: { Authorization: "Bearer " + token } };
      const url = new URL("${/http\S+/.exec(server.stdout)}/mcp");
      console.log(await client.connect(new StreamableHTTPClientTransport(url, { requestInit }))
        .then(() => client.callTool({ name: "whoami" }))
        .then(({ content }) => content[0].text, ({ code }) => code));
      await client.close();
    }`,
    );
    const tokens = await Promise.all(
      [{}, { exp: 1 }, { team_id: "9" }].map((claims) => issuer.sign({ aud: AUD, ...claims })),
    );
    assert.equal(
      await box.sh(`node script.js ${tokens.join(" ")}`, options),
      "user:42\n401\n403\n",
    );
  },
);

for (const node of [RUNTIMES.Node, RUNTIMES["Node 22"]]) {
  interopTest(
    `issueToken retries, shares one mint and names its failures on ${node}`,
    async (box) => {
      const emulator = await box.emulator({ failures: ["reset", "500", "hang"] });
      const options = await install(box);
      const stale = await box.spawn([
        "node",
        "-e",
        'net.createServer().listen("service/stale.sock", () => process.kill(process.pid, 9))',
      ]).done;
      assert.equal(stale.stderr, "");
      script(
        box,
        `import assert from "node:assert/strict";
      import { createVerifier, issueToken } from "cursor-id";
      const first = await issueToken({ aud: "first", timeoutMs: 8000 });
      assert.ok((await createVerifier({ aud: "first", team: 123 })(first.token)).ok);
      const tokenOf = async (more) => (await issueToken({ aud: "api", ...more })).token;
      const together = await Promise.all(Array.from({ length: 50 }, () => tokenOf()));
      assert.equal(new Set([...together, await tokenOf()]).size, 1);
      const others = [{ noCache: true }, { nonce: "n" }, { subClaim: "team_id" }, { minTtlMs: 3e5 + 1 }, { fresh: true }];
      for (const more of others) {
        const before = await tokenOf();
        assert.notEqual(await tokenOf(more), before);
      }
      for (const [more, code] of [
        [{ socket: "absent.sock" }, "socket_absent"],
        [{ socket: "script.js" }, "not_a_socket"],
        [{ socket: "stale.sock" }, "socket_refused"],
        [{ subClaim: "nonsense", timeoutMs: 60000 }, "invalid_sub_claim"],
      ]) await assert.rejects(tokenOf({ timeoutMs: 300, ...more }), { name: "CursorIdError", code });
      console.log("done");`,
      );
      assert.equal(await box.sh(`${node} script.js`, options), "done\n");
      assert.equal(emulator.mints(), 7);
      assert.equal(box.stat("cache"), undefined);
      script(box, `${documented("docs/library.md", "issueToken(")}console.log(token, expiresAt);`);
      assert.match(await box.sh(`${node} script.js`, options), /^eyJ\S+ \d+\n$/);
    },
  );
}

interopTest("the documented replay store shares its records with --once-store", async (box) => {
  const stdin = await (await testIssuer(box)).sign({ aud: AUD });
  const { url } = await startValkey(box);
  const { Valkey } = (await import("iovalkey")).default;
  const { createVerifier, readPolicyFile } = await import("../../lib/library/node.ts");
  const redis = new Valkey(url);
  box.defer(() => redis.disconnect());
  const policy = box.write("policy.jsonc", documented("docs/verify.md", '"rules"'));
  const verify = new Function(
    "createVerifier, readPolicyFile, redis",
    `${documented("docs/library.md", "replayStore")}; return verify`,
  )(createVerifier, () => ({ ...readPolicyFile(policy), issuer: box.env.CURSOR_ID_ISSUER }), redis);
  assert.equal((await verify(stdin)).ok, true);
  assertFails(
    await box.run(`verify --policy ${policy} --once-store ${url}`, { stdin }),
    1,
    /replayed/,
  );
});
