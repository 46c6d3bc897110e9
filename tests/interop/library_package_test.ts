import assert from "node:assert/strict";
import * as esbuild from "esbuild";
import { freePort, ROOT, until } from "../support/harness.ts";
import { testIssuer } from "../support/issuer.ts";
import { AUD, install } from "../support/library.ts";
import { answers, CLIENTS, documented, interopTest, startServer } from "../support/programs.ts";

const BIN = `${CLIENTS}/node_modules/.bin`;
const INSTALLED = "service/node_modules/cursor-id";

interopTest(
  "the library's tarball brings no Deno, and names no folder of its builder",
  async (box) => {
    await install(box);
    const { bin, scripts, optionalDependencies } = JSON.parse(
      box.read(`${INSTALLED}/package.json`),
    );
    assert.deepEqual([bin, scripts, optionalDependencies], [undefined, undefined, undefined]);
    assert.deepEqual(box.list(INSTALLED), ["dist", "package.json"]);
    for (const entry of ["node", "edge", "testing"]) {
      const code = box.read(`${INSTALLED}/dist/library/${entry}.js`);
      // This one is only the default of a parameter, which the library always passes.
      assert.deepEqual(code.match(/\bDeno\.(?!osUptime)\w+/g), null);
      assert.deepEqual(code.match(/^\/\/ (\.\.)?\/.*/m), null);
      assert.equal(code.includes('"node:'), entry === "node");
    }
  },
);

interopTest("publint and Are the Types Wrong find nothing in either tarball", async (box) => {
  await install(box);
  for (const tarball of ["cursor-id-0.tgz", "cursor-id-library-0.tgz"]) {
    await box.sh(`'${BIN}/publint' run --strict ${tarball}
      '${BIN}/attw' --no-definitely-typed ${tarball}`);
  }
});

interopTest(
  "the manual's unit test passes under Jest's defaults, as does issueToken",
  async (box) => {
    await box.emulator();
    const options = await install(box, {});
    box.write(
      "service/guard.test.js",
      `${documented("docs/library.md", "createTestIssuer")}
    test("a token from the socket", async () => {
      const { token } = await require("cursor-id").issueToken({ aud: "api" });
      expect((await createVerifier({ aud: "api", team: 123 })(token)).ok).toBe(true);
    });`,
    );
    const { numPassedTests } = JSON.parse(await box.sh(`'${BIN}/jest' --json`, options));
    assert.equal(numPassedTests, 2);
  },
);

interopTest("Bun passes the manual's unit test, and gets and judges a token", async (box) => {
  await box.emulator();
  const options = await install(box, {});
  box.write(
    "service/guard.test.js",
    `${documented("docs/library.md", "createTestIssuer")}
    test("a token from the socket", async () => {
      const { token } = await (await import("cursor-id")).issueToken({ aud: "api" });
      expect((await createVerifier({ aud: "api", team: 123 })(token)).ok).toBe(true);
    });`,
  );
  const printed = await box.sh(`DO_NOT_TRACK=1 '${ROOT}/.tools/bun/bin/bun' test 2>&1`, options);
  assert.match(printed, /\b2 pass\b/);
});

interopTest("TypeScript checks and runs it, as CommonJS and as a module", async (box) => {
  const options = await install(box, {});
  const source = `import { createVerifier, issueToken, statusOf, type Verdict } from "cursor-id";
    import { createVerifier as onEdge } from "cursor-id/edge";
    import { createTestIssuer } from "cursor-id/testing";
    createTestIssuer().then(async ({ issuer, jwks, sign }) => {
      for (const create of [createVerifier, onEdge]) {
        const verify = create({ aud: "a", team: [1, "123"], issuer, jwks, fetch });
        const verdict: Verdict = await verify(await sign({ aud: "a" }));
        console.log(verdict.ok ? verdict.claims.sub : statusOf(verdict));
        // @ts-expect-error: only an accepted verdict has claims
        verdict.claims;
      }
    });
    // @ts-expect-error: there is no such option
    () => createVerifier({ teams: ["1"] });
    (): Promise<{ token: string }> => issueToken({ aud: "a" });`;
  for (
    const [modules, file, output] of [
      ["node16", "typed.ts", "typed.js"],
      ["commonjs", "typed.ts", "typed.js"],
      ["nodenext", "typed.mts", "typed.mjs"],
      ["preserve", "typed.mts", "typed.mjs"],
    ]
  ) {
    box.write(`service/${file}`, source);
    const printed = await box.sh(
      `node '${CLIENTS}/node_modules/typescript/bin/tsc' --strict --target es2022 \
        --module ${modules} --typeRoots none ${file}
      node --no-experimental-require-module ${output}`,
      options,
    );
    assert.equal(printed, "user:42\nuser:42\n", modules);
  }
});

/** Bundles the example as Wrangler would, and serves it. `/leave` answers without waiting for it. */
async function startWorker(box, { issuer, date }) {
  await install(box);
  const entry = box.write(
    "service/entry.js",
    `import worker from "./worker.js";
    export default {
      async fetch(request, env) {
        if (!request.url.endsWith("/leave")) {
          const response = await worker.fetch(request, env);
          // This throws if the verdict came in another request's context.
          await request.text();
          return response;
        }
        worker.fetch(request, env);
        return new Response(await (await fetch(env.ISSUER + "/began")).text());
      },
    };`,
  );
  box.defer(() => esbuild.stop());
  await esbuild.build({
    entryPoints: [entry],
    outfile: box.path("bundle.js"),
    bundle: true,
    format: "esm",
    conditions: ["workerd", "worker", "browser"],
  });
  const address = `127.0.0.1:${freePort()}`;
  box.write(
    "config.capnp",
    `using Workerd = import "/workerd/workerd.capnp";
    const config :Workerd.Config = (
      services = [
        (name = "main", worker = (
          modules = [(name = "bundle.js", esModule = embed "bundle.js")],
          compatibilityDate = "${date}",
          bindings = [(name = "ISSUER", text = "${issuer.url}")],
        )),
        (name = "internet", network = (allow = ["127.0.0.1/32"])),
      ],
      sockets = [(name = "http", address = "${address}", http = (), service = "main")],
    );`,
  );
  await startServer(
    box,
    `'${CLIENTS}'/node_modules/@cloudflare/workerd-*/bin/workerd serve config.capnp`,
    {
      isReady: () => answers(`http://${address}`),
    },
  );
  return async (claims, path = "") => {
    const headers = { Authorization: `Bearer ${await issuer.sign({ aud: AUD, ...claims })}` };
    const response = await fetch(`http://${address}/${path}`, {
      headers,
      method: "POST",
      body: "x",
    });
    const text = await response.text();
    return response.ok ? text : response.status;
  };
}

// In between, workerd changed how it treats a promise that two requests share.
for (const date of ["2024-01-01", "2025-06-01"]) {
  interopTest(
    `on workerd ${date}, a request that ends during the key fetch harms no other`,
    async (box) => {
      const issuer = await testIssuer(box);
      const ask = await startWorker(box, { issuer, date });
      let isFetching = false;
      issuer.override = async ({ url }) => {
        if (url.endsWith("/began")) return until(() => isFetching).then(() => new Response("left"));
        if (isFetching) return undefined;
        isFetching = true;
        return await new Promise(() => {});
      };
      assert.equal(await ask({}, "leave"), "left");
      const later = await Promise.all(
        [{}, {}, {}, { exp: 1 }, { team_id: "9" }].map((it) => ask(it)),
      );
      assert.deepEqual(later, ["user:42", "user:42", "user:42", 401, 403]);
      const { keyFetches } = issuer;
      assert.equal(await ask({}), "user:42");
      assert.equal(issuer.keyFetches, keyFetches);
    },
  );
}
