// The library as a service gets it: packed, installed without Deno, and imported by name.
import assert from "node:assert/strict";
import { buildLibrary } from "../../tools/build_library.ts";
import { assertFails, ROOT, until } from "../support/harness.ts";
import { testIssuer } from "../support/issuer.ts";
import {
  CLIENTS,
  documented,
  interopTest,
  makeCertificate,
  startServer,
} from "../support/programs.ts";
import { startValkey } from "../support/valkey.ts";

const RUNTIMES = {
  Node: "node",
  "Node 22": `${ROOT}/.tools/node-22/bin/node`,
  Deno: `'${Deno.execPath()}' run -A --no-lock`,
};
const AUD = "https://api.example.com";

let built;

/** Makes the folder `service`, and returns options to run in it. */
async function install(box) {
  await (built ??= buildLibrary());
  box.write("service/package.json", { type: "module" });
  const line = documented("docs/library.md", "npm install").trim()
    .replace(/RELEASE\S+/, "../cursor-id-*.tgz");
  await box.sh(
    `mkdir package; cp -r '${ROOT}/dist/library' package; (cd package; mkdir dist; mv library dist)
    cp '${ROOT}/package.json' package; tar -czf cursor-id-0.tgz package
    cd service; ${line} --offline --no-audit --loglevel error
    cp '${ROOT}'/examples/*.?s .
    for name in express hono @hono; do ln -s '${CLIENTS}'/node_modules/$name node_modules; done`,
  );
  assert.equal(box.stat("service/node_modules/@deno"), undefined);
  return { cwd: box.path("service") };
}

const script = (box, code) => box.write("service/script.js", code);

interopTest(
  "Node's bundle reaches no part of Deno, and names no folder of its builder",
  async (box) => {
    await install(box);
    const code = box.read("service/node_modules/cursor-id/dist/library/node.js");
    // This one is only the default of a parameter, which the key store always passes.
    assert.deepEqual(code.match(/\bDeno\.(?!osUptime)\w+/g), null);
    assert.deepEqual(code.match(/^\/\/ (\.\.)?\/.*/m), null);
  },
);

for (const example of ["express", "hono"]) {
  interopTest(`the ${example} example guards its route`, async (box) => {
    const issuer = await testIssuer(box);
    await install(box);
    const marker = example === "hono" ? "c.req" : "request.headers";
    assert.ok(box.read(`service/${example}.js`).includes(documented("docs/library.md", marker)));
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

interopTest("TypeScript accepts right calls and refuses wrong ones; require works", async (box) => {
  const options = await install(box);
  box.write(
    "service/typed.ts",
    `import { createVerifier, statusOf, type Verdict } from "cursor-id";
    const verdict: Verdict = await createVerifier({ aud: ["a"], team: ["1"], fetch })("token");
    export const result: string | number = verdict.ok ? verdict.claims.sub : statusOf(verdict);
    // @ts-expect-error: only an accepted verdict has claims
    verdict.claims;
    // @ts-expect-error: there is no such option
    createVerifier({ teams: ["1"] });`,
  );
  for (const modules of ["nodenext", "preserve"]) {
    await box.sh(
      `node '${CLIENTS}/node_modules/typescript/bin/tsc' --noEmit --strict --target es2022 \
      --module ${modules} --typeRoots none typed.ts`,
      options,
    );
  }
  assert.equal(
    await box.sh(`node -p 'typeof require("cursor-id").createVerifier'`, options),
    "function\n",
  );
});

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
