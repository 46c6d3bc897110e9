import { freePort, ROOT } from "./harness.ts";
import { answers, startServer } from "./programs.ts";

export const SECRETS_BIN = `${ROOT}/.tools/secrets/bin`;
export const AS_ADMIN = {
  env: { AWS_ACCESS_KEY_ID: "admin", AWS_SECRET_ACCESS_KEY: "admin", AWS_REGION: "eu-west-1" },
};

/** Starts moto, which imitates AWS, on loopback and points the sandbox's clients at it. */
export async function startMoto(box) {
  const port = freePort();
  const url = box.env.AWS_ENDPOINT_URL = `http://127.0.0.1:${port}`;
  const server = await startServer(box, `${SECRETS_BIN}/moto_server -H 127.0.0.1 -p ${port}`, {
    isReady: () => answers(`${url}/moto-api/`),
  });
  return { url, requests: () => server.stderr.match(/POST \/ HTTP/g)?.length ?? 0 };
}
