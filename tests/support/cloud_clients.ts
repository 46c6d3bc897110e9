// The clouds' real clients, kept on loopback, and a check of what they leave behind.
import assert from "node:assert/strict";
import { furnishAgentHome } from "./agent_home.ts";
import { ROOT, SECRET } from "./harness.ts";
import { interopTest } from "./programs.ts";

/** Anything that is not on loopback goes to a proxy that is not there. */
const OFFLINE = {
  ...Object.fromEntries(
    ["http_proxy", "https_proxy", "HTTP_PROXY", "HTTPS_PROXY"].map((
      name,
    ) => [name, "http://127.0.0.1:2"]),
  ),
  no_proxy: "127.0.0.1",
  NO_PROXY: "127.0.0.1",
  CLOUDSDK_CORE_CHECK_GCE_METADATA: "false",
  CLOUDSDK_CORE_DISABLE_USAGE_REPORTING: "true",
  CLOUDSDK_COMPONENT_MANAGER_DISABLE_UPDATE_CHECK: "true",
  CLOUDSDK_API_ENDPOINT_OVERRIDES_STORAGE: "http://127.0.0.1:2/storage/v1/",
  ARM_USE_CLI: "false",
  ARM_USE_MSI: "false",
  ARM_METADATA_HOSTNAME: "127.0.0.1:2",
  GIT_CONFIG_NOSYSTEM: "1",
  GIT_TERMINAL_PROMPT: "0",
};

export const PYTHON = `${ROOT}/.tools/python/bin/python`;

export function cloudTest(name, body) {
  interopTest(name, (box) => {
    Object.assign(box.env, OFFLINE, { CLOUDSDK_PYTHON: PYTHON });
    Deno.symlinkSync(`${ROOT}/.tools/python/bin/gcloud`, box.path("bin/gcloud"));
    return body(box);
  });
}

/** The same in a cloud agent's home, with a user who is not root. */
export function agentCloudTest(name, body) {
  cloudTest(name, async (box) => {
    furnishAgentHome(box);
    await box.dropRoot({ alsoLaterFiles: true });
    await body(box);
  });
}

/** Cloud Storage with one bucket, named after the project and the team of whoever asks. */
export function fakeStorage(box, issued) {
  const url = box.serve((request) => {
    const claims = issued.get(request.headers.get("authorization")?.split(" ")[1]);
    if (!claims) return Response.json({ error: { message: "no" } }, { status: 403 });
    const project = new URL(request.url).searchParams.get("project");
    return Response.json({ items: [{ name: `${project}-${claims.team_id}` }] });
  });
  box.env.CLOUDSDK_API_ENDPOINT_OVERRIDES_STORAGE = `${url}/storage/v1/`;
}

/** No token of Cursor's, Vault's or a stand-in's, and no AWS key, is in the home or in TMPDIR. */
export async function assertNoCredentialOnDisk(box) {
  const pattern = `eyJ[[:alnum:]_-]+\\.eyJ|hvs\\.|SecretAccessKey|${SECRET}`;
  assert.equal(await box.sh(`grep -rlaE '${pattern}' home tmp || test $? = 1`), "");
}
