// Variables from secret managers, against a stand-in for each. tests/interop has Vault and moto.
import assert from "node:assert/strict";
import { assertFails, claimsOf, linuxTest, SECRET, test } from "../support/harness.ts";
import {
  cacheInMemory,
  fakeStores,
  filesWithSecrets,
  variablesOf,
  withVariables,
  writeEnv,
} from "../support/secret_stores.ts";
import { everyKind } from "../support/targets.ts";

const DB = JSON.stringify({ url: `${SECRET}-url`, port: 5432, tls: { mode: "full" }, "a.b": "c" });

test("exec gives every variable, from each store, with one read a secret", async (box) => {
  const { url, reads, forms, clouds, targets } = await fakeStores(box, { db: DB, key: SECRET });
  writeEnv(box, {
    V_URL: { target: "dev", secret: "shop/db", field: "url" },
    V_PORT: { target: "dev", secret: "shop/db", field: "port" },
    V_NESTED: { target: "dev", secret: "shop/db", field: "tls.mode" },
    V_DOTTED: { target: "dev", secret: "shop/db", field: "a.b" },
    V_PARAMETER: { target: "dev", parameter: "arn:aws:ssm:us-east-2:123456789012:parameter/key" },
    V_GOOGLE: { target: "data", secret: "key" },
    V_PINNED: { target: "data", secret: "projects/p/locations/us-east1/secrets/key/versions/3" },
    V_AZURE: { target: "entra", secret: `${url}/secrets/key` },
    V_VAULT: { target: "vault", secret: "kv/db", field: "url" },
    V_TOKEN: { target: "code" },
  }, targets);
  const { V_TOKEN, ...values } = await variablesOf(box, ["--no-cache"]);
  assert.deepEqual(values, {
    V_URL: `${SECRET}-url`,
    V_PORT: "5432",
    V_NESTED: "full",
    V_DOTTED: "c",
    V_PARAMETER: SECRET,
    V_GOOGLE: SECRET,
    V_PINNED: SECRET,
    V_AZURE: SECRET,
    V_VAULT: `${SECRET}-url`,
  });
  assert.equal(clouds.issued.get(V_TOKEN).aud, "broker");
  assert.deepEqual(reads.map(({ path, headers }) => headers["x-amz-target"] ?? path).sort(), [
    "/secrets/key?api-version=7.4",
    "/v1/kv/data/db",
    "/v1/projects/acme/secrets/key/versions/latest:access",
    "/v1/projects/p/locations/us-east1/secrets/key/versions/3:access",
    "AmazonSSM.GetParameter",
    "secretsmanager.GetSecretValue",
  ]);
  const parameter = reads.find(({ body }) => body.Name);
  assert.equal(parameter.body.WithDecryption, true);
  assert.match(parameter.headers.authorization, /\/us-east-2\/ssm\/aws4_request/);
  assert.equal(forms.length, 1);
  const entra = clouds.calls.find(({ body }) => body.client_assertion);
  assert.equal(entra.body.scope, "https://vault.azure.net/.default");
});

test("secrets are fetched in parallel", async (box) => {
  const { promise: allHaveCome, resolve } = Promise.withResolvers();
  let count = 0;
  const waiting = async () => (++count === 20 && resolve(), await allHaveCome, "value");
  const names = Array.from({ length: 20 }, (_, i) => [`V_${i}`, waiting]);
  await withVariables(box, Object.fromEntries(names));
  assert.equal(Object.keys(await variablesOf(box)).length, 20);
  assert.equal(count, 20);
});

test("--env chooses, and a target alone brings no variable", async (box) => {
  const { reads } = await withVariables(box, { V_A: "a", V_B: "b" });
  assert.deepEqual(await variablesOf(box, ["--target", "dev"]), {});
  assert.deepEqual(await variablesOf(box, ["--env", "V_B", "--target", "dev"]), { V_B: "b" });
  assert.equal(reads.length, 1);
  assertFails(await box.run("exec --env V_C -- true"), 2, /no variable named V_C/, /V_A, V_B/);
  assertFails(await box.run(`exec --env V_A=${SECRET} -- true`), 2, /no variable named V_A=…/);
  const file = ["--file", box.path(".cursor/identity.jsonc")];
  assert.deepEqual(await variablesOf(box, file, { cwd: "/", env: { V_A: "old" } }), {
    V_A: "a",
    V_B: "b",
  });
});

test("a value is the same however it was saved", async (box) => {
  const key = "-----BEGIN-----\nabc\n-----END-----\n";
  const odd = `é $(touch ran) '"\\ `;
  await withVariables(box, {
    V_ECHOED: "token\n",
    V_WINDOWS: "\ufefftoken\r\n",
    V_BINARY: new TextEncoder().encode("token"),
    V_FIELD: '\ufeff{"a": "token"}\r\n',
    V_KEY: key,
    V_ODD: odd,
    V_EMPTY: "",
  }, { V_FIELD: { field: "a" } });
  assert.deepEqual(await variablesOf(box), {
    V_ECHOED: "token",
    V_WINDOWS: "token",
    V_BINARY: "token",
    V_FIELD: "token",
    V_KEY: key,
    V_ODD: odd,
    V_EMPTY: "",
  });
});

test("trouble stops the command, and names the variable, the reason and the permission", async (box) => {
  const refusal = (body, status) => () => Response.json(body, { status });
  const { url, targets } = await fakeStores(box, {
    db: DB,
    plain: SECRET,
    nul: `${SECRET}\0`,
    binary: new Uint8Array([0xff, 0xfe]),
    large: SECRET.repeat(11_000),
    long: '{"id": 12345678901234567890}',
    aws: refusal({ __type: "AccessDeniedException", Message: "no secretsmanager:Get" }, 400),
    other: refusal({ error: { message: "Caller is not allowed" } }, 403),
    vault: refusal({ errors: ["1 error occurred:\n\t* permission denied\n\n"] }, 403),
    proxy: () => new Response("<html>", { status: 404 }),
  });
  for (
    const [variable, status, ...patterns] of [
      [{ target: "dev", secret: "absent" }, 2, /ResourceNotFoundException: not here/, /GetSecret/],
      [{ target: "dev", secret: "aws" }, 77, /no secretsmanager:Get\n/, /grant secretsmanager:Get/],
      [{ target: "dev", parameter: "aws" }, 77, /grant ssm:GetParameter, and kms:Decrypt/],
      [{ target: "data", secret: "other" }, 77, /not allowed/, /secretmanager.versions.access/],
      [{ target: "data", secret: "absent" }, 2, /404: not here/],
      [{ target: "data", secret: "proxy" }, 69, /not Secret Manager's/],
      [{ target: "entra", secret: `${url}/secrets/other` }, 77, /Key Vault Secrets User/],
      [{ target: "vault", secret: "kv/vault" }, 77, /: permission denied/, /kv\/data\/vault/],
      [{ target: "dev", secret: "db", field: "URL" }, 2, /no field "URL"/],
      [{ target: "dev", secret: "db", field: "toString" }, 2, /no field/],
      [{ target: "dev", secret: "plain", field: "a" }, 2, /not a JSON object/],
      [{ target: "dev", secret: "long", field: "id" }, 2, /too long to read exactly/],
      [{ target: "dev", secret: "nul" }, 2, /NUL/],
      [{ target: "dev", secret: "binary" }, 2, /not UTF-8/],
      [{ target: "dev", secret: "large" }, 2, /limit of 64 KiB/],
    ]
  ) {
    writeEnv(box, { FINE: { target: "dev", secret: "plain" }, WANTED: variable }, targets);
    assertFails(await box.run("exec -- touch started"), status, /error: WANTED: /, ...patterns);
  }
  assert.equal(box.stat("started"), undefined);
});

test("throttling is waited out, and a refused credential is replaced once", async (box) => {
  const replies = [
    Response.json({ __type: "com.amazonaws#ThrottlingException" }, { status: 400 }),
    Response.json({ __type: "ExpiredTokenException" }, { status: 400 }),
  ];
  const { forms } = await withVariables(box, { V_A: () => replies.shift() ?? "a" });
  assert.deepEqual([await variablesOf(box), forms.length], [{ V_A: "a" }, 2]);
});

test("a Vault token with few uses reads just one secret", async (box) => {
  const { targets } = await fakeStores(box);
  const used = [];
  const address = box.serve(({ url, headers }) => {
    const auth = { client_token: crypto.randomUUID(), num_uses: 2 };
    if (url.endsWith("/login")) return Response.json({ auth });
    if (!url.includes("/sys/")) used.push(headers.get("x-vault-token"));
    return Response.json({ data: { type: "kv", key: "value" } });
  });
  const env = [1, 2, 3].map((i) => [`V_${i}`, { target: "v", secret: `kv/${i}`, field: "key" }]);
  writeEnv(box, Object.fromEntries(env), { v: { ...targets.vault, address } });
  assert.equal(Object.keys(await variablesOf(box)).length, 3);
  assert.equal(new Set(used).size, 3);
});

test("200 variables work, and more of them or more bytes are refused", async (box) => {
  const { targets } = await fakeStores(box, { small: "v", big: "x".repeat(65_536) });
  const write = (length, secret) =>
    writeEnv(
      box,
      Object.fromEntries(
        Array.from({ length }, (_, i) => [`V_${i}`, { target: "dev", secret: `${i}/${secret}` }]),
      ),
      targets,
    );
  write(200, "small");
  assert.equal(Object.keys(await variablesOf(box)).length, 200);
  write(201, "small");
  assertFails(await box.run("exec -- true"), 2, /limit of 200/);
  write(8, "big");
  await box.ok("exec -- true");
  write(9, "big");
  assertFails(await box.run("exec -- true"), 2, /limit of 512 KiB/);
});

test("mistakes in env are found when the file is read", async (box) => {
  const targets = everyKind();
  for (
    const [env, pattern] of [
      [{ "A-B": { target: "code" } }, /not a usable name/],
      [{ PATH: { target: "code" } }, /not a usable name/],
      [{ A: "text" }, /must be an object/],
      [{ A: { secret: "a" } }, /lacks the key "target"/],
      [{ A: { target: "dev", secrets: "a" } }, /nearest is "secret"/],
      [{ A: { target: "nope" } }, /variable A: there is no target named nope/],
      [{ A: { target: "dev" } }, /keys and no token/],
      [{ A: { target: "dev", secret: " " } }, /"env.A.secret" is wrong/],
      [{ A: { target: "dev", secret: "a", parameter: "b" } }, /both/],
      [{ A: { target: "code", secret: "a" } }, /type exchange has no "secret"/],
      [{ A: { target: "code", field: "a" } }, /"field" and no "secret"/],
      [{ A: { target: "secrets", secret: "kv/../sys/x" } }, /not a secret's path/],
      [{ A: { target: "data", secret: "a/b" } }, /not a secret's name/],
      [{ A: { target: "entra", secret: "key" } }, /not a secret's address/],
      [{ A: { target: "code", for: "gh" } }, /must be a list/],
      [{ A: { target: "code", for: ["npm test"] } }, /not a command's name/],
      [{ A: { target: "code", for: ["../gh"] } }, /not a command's name/],
      [{ A: { target: "code", for: ["cursor-id"] } }, /needs that command as it is/],
    ]
  ) {
    writeEnv(box, env, targets);
    assertFails(await box.run("setup --dry-run"), 2, pattern);
  }
  const role = { ...targets.dev, for: ["tofu"] };
  writeEnv(box, {}, { dev: role, prod: role });
  assertFails(await box.run("setup --dry-run"), 2, /dev and prod would set the same/, /give tofu/);
});

// The sandbox's cache is under /tmp, which on some machines is in memory.
test("with a cache on the disk, no value is written and each run fetches anew", async (box) => {
  box.env.CURSOR_ID_CACHE_DIR = Deno.makeTempDirSync({ dir: "/var/tmp", prefix: "cid-" });
  box.defer(() => Deno.removeSync(box.env.CURSOR_ID_CACHE_DIR, { recursive: true }));
  const { reads, targets } = await fakeStores(box, { key: "the-stored-value" });
  writeEnv(box, { V_KEY: { target: "dev", secret: "key" }, V_TOKEN: { target: "code" } }, targets);
  const runs = [await variablesOf(box), await variablesOf(box)];
  assert.equal(reads.length, 2);
  for (const value of runs.flatMap(Object.values)) {
    await box.sh(`! grep -rq ${value} "$CURSOR_ID_CACHE_DIR"`);
    assert.deepEqual(await filesWithSecrets(box, value), []);
  }
});

linuxTest("values stay in memory for five minutes, for this agent alone", async (box) => {
  const cache = cacheInMemory(box);
  const { reads, emulator } = await withVariables(box, { V_A: SECRET, V_B: SECRET });
  await Promise.all([1, 2, 3].map(() => box.ok("exec -- true")));
  await box.ok("exec --env V_A -- true");
  assert.deepEqual([reads.length, await filesWithSecrets(box)], [2, []]);

  function age(ms) {
    for (const name of box.list(cache).filter((name) => name.endsWith(".json"))) {
      const entry = JSON.parse(box.read(`${cache}/${name}`));
      entry.obtainedAt.wallMs -= ms;
      box.write(`${cache}/${name}`, entry);
    }
  }
  age(200_000);
  // A choice that is new takes what is cached, and does not make it last longer.
  await box.ok("exec --env V_B -- true");
  assert.equal(reads.length, 2);
  age(101_000);
  await box.ok("exec --env V_B -- true");
  assert.equal(reads.length, 3);

  await emulator.close();
  await box.emulator();
  await box.ok("exec --env V_B -- true");
  assert.equal(reads.length, 4);
  await box.ok("exec --env V_B -- true", { env: { AWS_REGION: "us-west-2" } });
  assert.equal(reads.length, 5);
});

test("an oidc target's variable is the agent's own token", async (box) => {
  await box.emulator();
  writeEnv(box, { V_TOKEN: { target: "api" } }, { api: everyKind().api });
  const { V_TOKEN } = await variablesOf(box, ["--sub-claim", "team_id"]);
  assert.deepEqual([claimsOf(V_TOKEN).aud, claimsOf(V_TOKEN).sub], [
    "https://api.test",
    "team_id:123",
  ]);
});
