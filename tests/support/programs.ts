// Real programs, on loopback. tools/setup_interop.sh installs them; a missing one fails the test.
import assert from "node:assert/strict";
import { freePort, ROOT, test, until } from "./harness.ts";

export const CLIENTS = `${ROOT}/tests/interop/clients`;

export function usePrograms(box) {
  box.env.PATH += `:/usr/sbin:${ROOT}/.tools/interop/bin`;
  // Ahead of any other copies on this machine.
  for (const name of ["aws", "kubectl", "vault", "etcd"]) {
    Deno.symlinkSync(`${ROOT}/.tools/interop/bin/${name}`, box.path(`bin/${name}`));
  }
}

export function interopTest(name, body) {
  test(name, (box) => (usePrograms(box), body(box)));
}

/** Starts a server and waits until `isReady`. If it ends first, its log is the failure. */
export async function startServer(box, command, { isReady, env = {} }) {
  const server = box.spawn(["sh", "-c", `exec ${command}`], { env });
  let hasEnded = false;
  server.done.then(() => hasEnded = true);
  await until(() => {
    assert.ok(!hasEnded, `${command}\n${server.stdout}${server.stderr}`);
    return isReady(server);
  }, `${command} was ready`);
  return server;
}

export function answers(url) {
  return fetch(url).then(
    async (response) => (await response.arrayBuffer(), response.status < 500),
    () => false,
  );
}

/** Makes ca.crt, and tls.crt and tls.key for 127.0.0.1. */
export async function makeCertificate(box, address = "127.0.0.1") {
  const request = "openssl req -x509 -newkey rsa:2048 -nodes -days 2";
  await box.sh(`${request} -keyout ca.key -out ca.crt -subj /CN=test-ca
    ${request} -keyout tls.key -out tls.crt -subj /CN=loopback -CA ca.crt -CAkey ca.key \
      -addext subjectAltName=IP:${address} -addext basicConstraints=CA:FALSE`);
  return { cert: box.read("tls.crt"), key: box.read("tls.key") };
}

/** Starts MinIO as STS and S3 for the sandbox's issuer, and returns its role. */
export async function startMinio(box) {
  const address = `127.0.0.1:${freePort()}`;
  const roleIn = ({ stdout, stderr }) => /arn:minio:iam:::role\/[\w-]+/.exec(stdout + stderr)?.[0];
  const minio = await startServer(box, `minio server --address ${address} minio-data`, {
    env: {
      MINIO_UPDATE: "off",
      MINIO_BROWSER: "off",
      MINIO_IDENTITY_OPENID_CLIENT_ID: "sts.amazonaws.com",
      MINIO_IDENTITY_OPENID_CONFIG_URL:
        `${box.env.CURSOR_ID_ISSUER}/.well-known/openid-configuration`,
      MINIO_IDENTITY_OPENID_ROLE_POLICY: "readwrite",
    },
    isReady: async (server) =>
      roleIn(server) && await answers(`http://${address}/minio/health/cluster`),
  });
  Object.assign(box.env, { AWS_ENDPOINT_URL: `http://${address}`, AWS_REGION: "us-east-1" });
  return roleIn(minio);
}

/** The code block of the manual that contains `marker`, so that tests run the documented lines. */
export function documented(page, marker) {
  const blocks = Deno.readTextFileSync(`${ROOT}/${page}`).split(/^ *```.*\n/m).filter((_, i) =>
    i % 2
  );
  const found = blocks.filter((block) => block.includes(marker));
  assert.equal(found.length, 1, `${page} should have one block with ${marker}`);
  return found[0];
}
