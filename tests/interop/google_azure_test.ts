import assert from "node:assert/strict";
import { createRemoteJWKSet, jwtVerify } from "jose";
import { CLIENTS, documented, interopTest, makeCertificate } from "../support/programs.ts";

const PROVIDER = "projects/1/locations/global/workloadIdentityPools/cursor/providers/cursor";
const LIFETIME_MS = 8000;

/** A token endpoint that fails once, and otherwise takes only a living token for its audience. */
async function tokenEndpoint(box, { field, audience, answer, tls }) {
  const { issuer } = await box.emulator({ lifetimeMs: LIFETIME_MS, failures: ["502"] });
  const keys = createRemoteJWKSet(new URL(`${issuer}/keys`));
  const accepted = [];
  let requests = 0;
  const url = box.serve(async (request) => {
    const form = Object.fromEntries(await request.formData());
    if (requests++ === 0) {
      return Response.json({ error: "temporarily_unavailable" }, { status: 503 });
    }
    const { payload } = await jwtVerify(form[field], keys, { issuer, audience });
    accepted.push({ ...payload, form, path: new URL(request.url).pathname });
    return Response.json(answer(form, accepted.length));
  }, tls);
  return { url, accepted };
}

for (const route of ["exec", "an executable source"]) {
  interopTest(
    `Google's library works through ${route}, across a retry and an expiry`,
    async (box) => {
      const { url, accepted } = await tokenEndpoint(box, {
        field: "subject_token",
        audience: `//iam.googleapis.com/${PROVIDER}`,
        answer: (_, count) => ({
          access_token: `google-${count}`,
          token_type: "Bearer",
          expires_in: 1,
        }),
      });
      const client = `node ${CLIENTS}/google.js ${url}/v1/token ${LIFETIME_MS}`;
      const config = documented("docs/clouds.md", '"executable"').replace("PROVIDER", PROVIDER)
        .replace("/usr/local/bin/cursor-id", box.program);
      const script = route === "exec"
        ? documented("docs/clouds.md", "exec --gcp-provider").replace("gcloud storage ls", client)
        : `GOOGLE_EXTERNAL_ACCOUNT_ALLOW_EXECUTABLES=1 GOOGLE_APPLICATION_CREDENTIALS=${
          box.write("c.json", config)
        } ${client}`;
      assert.equal(await box.sh(script, { env: { PROVIDER } }), "google-1\ngoogle-2\n");
      assert.ok(accepted[1].exp > accepted[0].exp);
    },
  );
}

interopTest("Azure's library works through exec, across a retry and an expiry", async (box) => {
  const { url, accepted } = await tokenEndpoint(box, {
    tls: await makeCertificate(box),
    field: "client_assertion",
    audience: "api://AzureADTokenExchange",
    answer: ({ scope }) => ({
      access_token: `for ${scope}`,
      token_type: "Bearer",
      expires_in: 3599,
    }),
  });
  const script = documented("docs/clouds.md", "exec --azure-client").replace(
    "node app.js",
    `node ${CLIENTS}/azure.js ${LIFETIME_MS}`,
  );
  const printed = await box.sh(script, {
    env: {
      APP_ID: "app",
      TENANT_ID: "tenant",
      AZURE_AUTHORITY_HOST: url,
      SSL_CERT_FILE: box.path("ca.crt"),
    },
  });
  assert.equal(
    printed,
    "for https://vault.azure.net/.default\nfor https://storage.azure.com/.default\n",
  );
  const { sub, path, form: { client_id, grant_type, client_assertion_type } } = accepted[1];
  assert.deepEqual([sub, path, client_id, grant_type, client_assertion_type], [
    "team_id:123",
    "/tenant/oauth2/v2.0/token",
    "app",
    "client_credentials",
    "urn:ietf:params:oauth:client-assertion-type:jwt-bearer",
  ]);
});
