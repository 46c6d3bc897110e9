import assert from "node:assert/strict";
import { createServer } from "node:http";
import { connect } from "node:net";
import { assertFails } from "../support/harness.ts";
import { testIssuer } from "../support/issuer.ts";
import { interopTest, makeCertificate } from "../support/programs.ts";
import { ROLE, stsError } from "../support/sts.ts";

const VERIFY = "verify --aud api --team 123";

async function connectProxy(box) {
  const tunnels = [];
  const proxy = createServer().on("connect", (request, client) => {
    tunnels.push(request.url);
    const upstream = connect(request.url.split(":")[1], "127.0.0.1", () => {
      client.write("HTTP/1.1 200 OK\r\n\r\n");
      client.pipe(upstream).pipe(client);
    });
    for (const socket of [client, upstream]) {
      socket.on("error", () => {});
      box.defer(() => socket.destroy());
    }
  });
  await new Promise((resolve) => proxy.listen(0, "127.0.0.1", resolve));
  box.defer(() => void proxy.close());
  return { tunnels, url: `http://127.0.0.1:${proxy.address().port}` };
}

interopTest(
  "a private CA is trusted through --ca-file or the system's store, and not otherwise",
  async (box) => {
    const stdin = await (await testIssuer(box, await makeCertificate(box))).sign();
    box.write("windows.crt", `\uFEFF${box.read("ca.crt").replaceAll("\n", "\r\n")}`);
    await box.ok(`${VERIFY} --ca-file windows.crt`, { stdin });
    assertFails(await box.run(VERIFY, { stdin }), 69, /certificate/, /--ca-file/);
    assertFails(await box.run(`${VERIFY} --ca-file tls.key`, { stdin }), 2, /no PEM certificate/);
    await box.ok(VERIFY, { stdin, env: { SSL_CERT_FILE: box.path("ca.crt") } });
  },
);

interopTest("keys come through HTTPS_PROXY, unless NO_PROXY says otherwise", async (box) => {
  const issuer = await testIssuer(box, await makeCertificate(box));
  const { tunnels, url } = await connectProxy(box);
  const verify = async (env) =>
    box.ok(`${VERIFY} --ca-file ca.crt`, { stdin: await issuer.sign(), env });
  await verify({ HTTPS_PROXY: url, NO_PROXY: "127.0.0.1", CURSOR_ID_CACHE_DIR: box.path("other") });
  assert.deepEqual(tunnels, []);
  await verify({ https_proxy: url });
  assert.deepEqual(new Set(tunnels), new Set([new URL(issuer.url).host]));
});

interopTest("aws honours AWS_CA_BUNDLE and the proxy", async (box) => {
  await box.emulator();
  const { tunnels, url } = await connectProxy(box);
  const sts = box.serve(() => stsError("AccessDenied", 403), await makeCertificate(box));
  const env = { AWS_ENDPOINT_URL_STS: sts, HTTPS_PROXY: url };
  assertFails(await box.run(`aws --role-arn ${ROLE}`, { env }), 69, /certificate/);
  assertFails(
    await box.run(`aws --role-arn ${ROLE}`, { env: { ...env, AWS_CA_BUNDLE: "ca.crt" } }),
    77,
    /AccessDenied/,
  );
  assert.equal(tunnels.length, 2);
});

interopTest(
  "a stale SSL_CERT_FILE stops no call, and is named when a CA is missing",
  async (box) => {
    for (const name of ["SSL_CERT_FILE", "SSL_CERT_DIR", "DENO_CERT"]) {
      const env = { [name]: box.path("gone"), CURSOR_ID_CACHE_DIR: box.path(name) };
      await box.ok(VERIFY, { stdin: await (await testIssuer(box)).sign(), env });
      const stdin = await (await testIssuer(box, await makeCertificate(box))).sign();
      assertFails(await box.run(VERIFY, { stdin, env }), 69, new RegExp(`${name} was ignored`));
      await box.ok(`${VERIFY} --ca-file ca.crt`, { stdin, env });
    }
  },
);
