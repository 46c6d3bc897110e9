// Services that trade a token, each against a stand-in that takes the request that it documents.
import assert from "node:assert/strict";
import { parseJsonc } from "../../lib/system/jsonc.ts";
import { assertFails, claimsOf, SECRET, test } from "../support/harness.ts";
import { documented } from "../support/programs.ts";
import { writeTargets } from "../support/targets.ts";

const EXCHANGE = "urn:ietf:params:oauth:grant-type:token-exchange";
const TYPE = "urn:ietf:params:oauth:token-type";
const rfc8693 = (type, ...others) => ({
  token: "subject_token",
  fixed: { grant_type: EXCHANGE, subject_token_type: `${TYPE}:${type}` },
  others,
});
const OAUTH = { access_token: SECRET, expires_in: 3600 };

const SERVICES = {
  anthropic: {
    form: "json",
    token: "assertion",
    fixed: { grant_type: "urn:ietf:params:oauth:grant-type:jwt-bearer" },
    others: ["federation_rule_id", "organization_id", "service_account_id"],
  },
  openai: { form: "json", ...rfc8693("jwt", "identity_provider_id", "service_account_id") },
  jfrog: { form: "json", ...rfc8693("id_token", "provider_name") },
  databricks: { form: "form", ...rfc8693("jwt", "client_id", "scope") },
  pulumi: { form: "form", ...rfc8693("id_token", "audience", "requested_token_type") },
  cloudsmith: {
    form: "json",
    token: "oidc_token",
    others: ["service_slug"],
    reply: { token: SECRET },
  },
  doppler: { form: "json", token: "token", others: ["identity"], reply: { token: SECRET } },
  infisical: { form: "form", token: "jwt", others: ["identityId"], reply: { accessToken: SECRET } },
  tailscale: { form: "form", token: "jwt", others: ["client_id"] },
};

async function service(box, answer) {
  await box.emulator({ burst: 99 });
  const calls = [];
  const url = box.serve(async (request) => {
    const text = await request.text();
    const form = request.headers.get("content-type") === "application/json" ? "json" : "form";
    const body = form === "json" ? JSON.parse(text) : Object.fromEntries(new URLSearchParams(text));
    const { method, headers } = request;
    const call = { method, form, body, url: new URL(request.url), headers };
    calls.push(call);
    const reply = answer(call);
    return reply instanceof Response ? reply : Response.json(reply);
  });
  return { url, calls };
}

const tokenOf = (box, words) => box.ok(`token ${words}`, { printsSecrets: true });

test("each recipe of the manual sends its service's request, and reads its reply", async (box) => {
  const { url, calls } = await service(
    box,
    (it) => SERVICES[it.url.pathname.slice(1)].reply ?? OAUTH,
  );
  const { targets } = parseJsonc(documented("docs/reference/exchanges.md", "api.doppler.com"));
  assert.deepEqual(Object.keys(targets).sort(), Object.keys(SERVICES).sort());
  for (const [name, { form, token, fixed = {}, others }] of Object.entries(SERVICES)) {
    writeTargets(box, { [name]: { ...targets[name], url: `${url}/${name}` } });
    assert.equal(await tokenOf(box, name), SECRET);
    const { body, ...call } = calls.at(-1);
    assert.deepEqual([call.method, call.form], ["POST", form], name);
    assert.deepEqual(Object.keys(body).sort(), [token, ...Object.keys(fixed), ...others].sort());
    assert.deepEqual({ ...body, ...fixed }, body, name);
    assert.equal(claimsOf(body[token]).aud, targets[name].aud);
  }
});

test("the target that trust octo-sts prints makes the broker's GET", async (box) => {
  const { url, calls } = await service(box, () => ({ token: SECRET }));
  const { stderr } = await box.run("trust octo-sts --team 123 --scope acme/lib --name agent");
  const file = stderr.match(/^# {3}.*/gm).map((line) => line.slice(1)).join("\n");
  box.write(".cursor/identity.jsonc", file.replace("https://octo-sts.dev", url));
  assert.equal(await tokenOf(box, "exchange"), SECRET);
  await tokenOf(box, "exchange --scope acme/other");
  assert.deepEqual(calls.map(({ method, url }) => `${method} ${url.pathname}${url.search}`), [
    "GET /sts/exchange?scope=acme/lib&identity=agent",
    "GET /sts/exchange?scope=acme%2Fother&identity=agent",
  ]);
  assert.equal(claimsOf(calls[0].headers.get("authorization").slice(7)).aud, "octo-sts.dev");
});

test("trust octo-sts prints a policy for an owner, and never a weaker one", async (box) => {
  const policy = async (flags) => JSON.parse((await box.run(`trust octo-sts ${flags}`)).stdout);
  const common = { issuer: box.env.CURSOR_ID_ISSUER, audience: "octo-sts.dev" };
  assert.deepEqual(await policy("--team 1 --team 2 --claim branch_name=fix.(a)/*"), {
    ...common,
    subject_pattern: "^(?:.*)$",
    claim_pattern: { team_id: "^(?:1|2)$", branch_name: "^(?:fix\\.\\(a\\)/.*)$" },
    permissions: { contents: "read" },
  });
  assert.deepEqual(await policy("--sub user:42 --permission pull-requests=Write"), {
    ...common,
    subject: "user:42",
    permissions: { pull_requests: "write" },
  });
  for (
    const [flags, pattern] of [
      ["--scope acme/lib", /owner/],
      ["--sub user:*", /owner/],
      ["--team 1 --repo github.com/acme/shop", /cannot confine/],
      ["--team 1 --claim repo_count=1", /cannot require repo_count/],
      ["--team 1 --scope acme", /not one repository/],
      ["--team 1 --permission contents", /not a permission/],
    ]
  ) assertFails(await box.run(`trust octo-sts ${flags}`), 2, pattern);
});

test("an assertion is never presented twice", async (box) => {
  const { url, calls } = await service(box, () => OAUTH);
  const body = { ...SERVICES.anthropic.fixed, assertion: "$token" };
  const target = { type: "exchange", aud: "a", url, send: "json", body };
  writeTargets(box, { one: target, two: target });
  await tokenOf(box, "one");
  await tokenOf(box, "two");
  assert.equal(new Set(calls.map(({ body }) => claimsOf(body.assertion).jti)).size, 2);
});

test("a reply's token and its life are read in each service's spelling", async (box) => {
  const inAnHour = new Date(Date.now() + 3600_000).toISOString();
  const replies = [{ expiresIn: 3600 }, { expires_at: inAnHour }];
  const { url, calls } = await service(box, () => ({ data: { key: SECRET }, ...replies.shift() }));
  const keys = { send: "Bearer", body: { ttl: 60 }, read: "data.key" };
  writeTargets(box, { a: { type: "exchange", aud: "a", url, ...keys } });
  for (let i = 0; i < 2; i++) {
    const { expires_at } = JSON.parse(await tokenOf(box, "a --fresh --json"));
    assert.ok(Math.abs(expires_at - Date.parse(inAnHour) / 1000) < 600);
  }
  assert.deepEqual([calls[0].method, calls[0].body], ["POST", { ttl: 60 }]);
});

test("a service's refusal and a mistaken recipe are each explained", async (box) => {
  const refusals = [{ detail: "no" }, { messages: ["no"] }, { errors: [{ message: "no" }] }];
  const { url } = await service(
    box,
    () => refusals.length > 0 ? Response.json(refusals.shift(), { status: 422 }) : OAUTH,
  );
  const tryWith = (keys) => {
    writeTargets(box, { a: { type: "exchange", aud: "a", url, ...keys } });
    return box.run("token a");
  };
  for (let i = 0; i < 3; i++) assertFails(await tryWith({}), 77, /422: no \(presented/);
  assertFails(await tryWith({ read: "token" }), 2, /no field "token"/);
  assertFails(await tryWith({ send: "xml" }), 2, /not form, json or bearer/);
  assertFails(await tryWith({ body: { jwt: "$TOKEN" } }), 2, /no field of its "body" is "\$token"/);
  assertFails(await tryWith({ body: { jwt: ["$token"] } }), 2, /must be a string or a number/);
});
