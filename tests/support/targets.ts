// Targets files, and a stand-in for the token endpoints of Google, Entra, Vault and a broker.
import { createRemoteJWKSet, jwtVerify } from "jose";
import { SECRET } from "./harness.ts";
import { ROLE } from "./sts.ts";

export const PROVIDER = "projects/1/locations/global/workloadIdentityPools/cursor/providers/cursor";
export const ACCOUNT = "agent@acme.iam.gserviceaccount.com";
export const SETUP = "home/.local/state/cursor-id/setup";

export function writeTargets(box, targets, dir = ".") {
  return box.write(`${dir}/.cursor/identity.jsonc`, { targets });
}

/** One target of each type, with every server at `url`. */
export function everyKind(url = "http://127.0.0.1:2") {
  return {
    dev: { type: "aws", role: ROLE, region: "eu-west-1" },
    data: { type: "gcp", provider: PROVIDER, service_account: ACCOUNT, project: "acme" },
    entra: { type: "azure", client: "app", tenant: "tenant" },
    secrets: { type: "vault", address: url, role: "agent", aud: "vault" },
    cluster: { type: "kubernetes", server: url, aud: "k8s" },
    code: {
      type: "exchange",
      url: `${url}/token`,
      aud: "broker",
      git: ["https://git.test/acme"],
      docker: ["registry.test"],
    },
    api: { type: "oidc", aud: "https://api.test" },
  };
}

/** Every file and folder under `dir`, with each file's mode and bytes. */
export function snapshot(box, dir = "home") {
  return Object.fromEntries(
    box.list(dir).flatMap((name) => {
      const path = `${dir}/${name}`;
      if (box.stat(path).isDirectory) {
        return [[path, "folder"], ...Object.entries(snapshot(box, path))];
      }
      const bytes = Buffer.from(Deno.readFileSync(box.path(path))).toString("latin1");
      return [[path, `${box.mode(path).toString(8)} ${bytes}`]];
    }),
  );
}

/**
 * Takes only tokens that the sandbox's issuer signed, and issues `SECRET-TEAM-N` for them. It gives
 * `replies` first. `calls` records each request, with the claims of the token that it stood on.
 */
export function fakeClouds(
  box,
  { replies = [], seconds = 3600, tls = undefined, keys = undefined } = {},
) {
  const calls = [];
  const issued = new Map();
  async function claimsOf(token) {
    const issuer = box.env.CURSOR_ID_ISSUER;
    const keySet = keys ?? createRemoteJWKSet(new URL(`${issuer}/keys`));
    return issued.get(token) ?? (await jwtVerify(token, keySet, { issuer })).payload;
  }
  const url = box.serve(async (request) => {
    const { pathname: path } = new URL(request.url);
    const text = await request.text();
    const body = text.startsWith("{")
      ? JSON.parse(text)
      : Object.fromEntries(new URLSearchParams(text));
    const presented = body.subject_token ?? body.client_assertion ?? body.jwt ?? body.token ??
      request.headers.get("authorization")?.split(" ")[1];
    const claims = await claimsOf(presented).catch(() => undefined);
    if (!claims) return Response.json({ error: "invalid_grant" }, { status: 401 });
    const call = { path, body, claims, presented, headers: Object.fromEntries(request.headers) };
    const token = `${SECRET}-${claims.team_id}-${calls.push(call)}`;
    issued.set(token, claims);
    const reply = replies.shift()?.(call);
    if (reply) return reply;
    if (path.endsWith("/introspect")) {
      return Response.json({ active: true, username: `principal://pool/subject/${claims.sub}` });
    }
    if (path.endsWith("/login")) {
      return Response.json({ auth: { client_token: token, lease_duration: seconds, num_uses: 0 } });
    }
    if (path.endsWith(":generateIdToken")) return Response.json({ token });
    if (path.endsWith(":generateAccessToken")) {
      const expireTime = new Date(Date.now() + seconds * 1000).toISOString().replace(/\.\d+/, "");
      return Response.json({ accessToken: token, expireTime });
    }
    return Response.json({ access_token: token, token_type: "Bearer", expires_in: seconds });
  }, tls);
  box.env.AZURE_AUTHORITY_HOST = url;
  box.env.CLOUDSDK_API_ENDPOINT_OVERRIDES_STS = `${url}/`;
  box.env.CLOUDSDK_API_ENDPOINT_OVERRIDES_IAMCREDENTIALS = `${url}/`;
  return { url, calls, issued, replies };
}

/** A command that runs `script` as the child of a program named vault. Flags may be added to it. */
export function asVault(box, script) {
  const file = box.write(`fake/${crypto.randomUUID()}.sh`, `${script}; exit $?`);
  if (!box.stat("fake/vault")) Deno.symlinkSync("/bin/bash", box.path("fake/vault"));
  return `${box.path("fake/vault")} ${file}`;
}
