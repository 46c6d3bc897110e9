import assert from "node:assert/strict";
import { findSocket } from "../../lib/identity/agent_socket.ts";
import { Deadline } from "../../lib/system/deadline.ts";
import { Resolver } from "../../lib/targets/variables/resolver.ts";
import { test } from "../support/harness.ts";

test("Key Vaults share a sign-in only within one of Azure's clouds", async (box) => {
  await box.emulator();
  let signIns = 0;
  box.env.AZURE_AUTHORITY_HOST = box.serve(async (request) => {
    signIns++;
    const scope = new URLSearchParams(await request.text()).get("scope");
    return Response.json({ access_token: scope, expires_in: 3600 });
  });
  // The hosts below are real, so nothing may leave loopback. A secret is the token that asked for it.
  const realFetch = fetch;
  globalThis.fetch = (url, init) =>
    url.hostname === "127.0.0.1"
      ? realFetch(url, init)
      : Promise.resolve(Response.json({ value: init.headers.Authorization.slice(7) }));
  box.defer(() => globalThis.fetch = realFetch);

  const env = (name) => box.env[name];
  const resolver = new Resolver(
    [{ name: "entra", type: "azure", client: "app", tenant: "tenant", aud: "a" }],
    {
      env,
      agent: { socket: findSocket(env) },
      deadline: new Deadline(60_000),
    },
  );
  const clouds = ["azure.net", "azure.cn", "usgovcloudapi.net", "azure.cn"];
  const values = await Promise.all(clouds.map(async (cloud, index) => {
    const secret = `https://v${index}.vault.${cloud}/secrets/key`;
    return (await resolver.valueOf({ name: "KEY", target: "entra", secret })).value;
  }));
  assert.deepEqual(values, clouds.map((cloud) => `https://vault.${cloud}/.default`));
  assert.equal(signIns, 3);
});
