// Azure's SDKs keep a token file's content for as long as a Cursor token lives, or longer. So the
// command gets an endpoint on loopback to ask each time: App Service's managed-identity protocol
// for the SDKs, and the token-request protocol of CI systems for Terraform.
import { Deadline } from "../../system/deadline.ts";
import { SECOND } from "../../system/duration.ts";
import type { EnvChanges } from "../../system/env.ts";
import { CursorIdError, reasonOf } from "../../system/errors.ts";
import { redactTokens } from "../../system/text.ts";
import type { ExecSession } from "../exec/session.ts";
import { type AzureTarget, entraEndpoint } from "../../targets/azure/settings.ts";

const ANSWER_DEADLINE_MS = 25 * SECOND;

export async function prepare(target: AzureTarget, session: ExecSession): Promise<EnvChanges> {
  const { env } = session;
  // A wrong authority should stop the command before it starts.
  entraEndpoint(env, target.tenant);
  await session.mintFor(target);
  const secret = crypto.randomUUID();
  const origin = serve(secret, { target, session });
  // A proxy must see neither the secret nor the tokens.
  const withLoopback = (hosts?: string) =>
    hosts === "*" ? "*" : [hosts ?? [], "127.0.0.1"].flat().join(",");
  return {
    IDENTITY_ENDPOINT: `${origin}/msi/token`,
    IDENTITY_HEADER: secret,
    // It would make the SDKs speak Service Fabric's protocol.
    IDENTITY_SERVER_THUMBPRINT: undefined,
    AZURE_CLIENT_ID: target.client,
    AZURE_TENANT_ID: target.tenant,
    ARM_USE_OIDC: "true",
    // Scripts written for GitHub's endpoint append "&audience=…".
    ARM_OIDC_REQUEST_URL: `${origin}/oidc?api-version=1`,
    ARM_OIDC_REQUEST_TOKEN: secret,
    ARM_CLIENT_ID: target.client,
    ARM_TENANT_ID: target.tenant,
    NO_PROXY: withLoopback(env("NO_PROXY") ?? env("no_proxy")),
    no_proxy: withLoopback(env("no_proxy") ?? env("NO_PROXY")),
  };
}

interface Served {
  target: AzureTarget;
  session: ExecSession;
}

/** Answers whoever has the secret, until the process ends. Returns the server's origin. */
function serve(secret: string, served: Served): string {
  const expected = new TextEncoder().encode(secret);

  async function answer({ url, method, headers }: Request): Promise<Response> {
    // It takes as long to load as the rest of exec, so the command starts without it.
    const { timingSafeEqual } = await import("node:crypto");
    const { pathname, searchParams } = new URL(url);
    const isForTerraform = pathname === "/oidc";
    const header = isForTerraform ? "Authorization" : "X-IDENTITY-HEADER";
    const given = new TextEncoder().encode(headers.get(header)?.replace(/^bearer /i, "") ?? "");
    if (given.length !== expected.length || !timingSafeEqual(given, expected)) {
      return failure(401, `${header} is missing or wrong`);
    }
    if (method !== "GET") return failure(400, "expected GET");
    try {
      return await (isForTerraform ? assertion : accessToken)(searchParams, served);
    } catch (error) {
      served.session.onTrouble(error);
      const isFinal = error instanceof CursorIdError && ["forbidden", "usage"].includes(error.kind);
      return failure(isFinal ? 400 : 503, redactTokens(reasonOf(error)));
    }
  }

  let origin = "";
  const onListen = ({ port }: { port: number }) => origin = `http://127.0.0.1:${port}`;
  Deno.serve({ hostname: "127.0.0.1", port: 0, onListen }, answer);
  return origin;
}

async function accessToken(query: URLSearchParams, { target, session }: Served): Promise<Response> {
  const resource = query.get("resource");
  if (!resource) return failure(400, "expected a resource");
  const { client } = target;
  const isOtherIdentity =
    ["object_id", "principal_id", "mi_res_id"].some((name) => query.has(name)) ||
    (query.get("client_id") ?? client).toLowerCase() !== client.toLowerCase();
  if (isOtherIdentity) return failure(400, `only the client_id ${client} is served`);
  const deadline = new Deadline(ANSWER_DEADLINE_MS);
  const { value } = await session.token(target, { deadline, scope: resource });
  return Response.json({
    access_token: value.token,
    expires_on: String(value.expiresAt),
    resource,
    token_type: "Bearer",
    client_id: client,
  });
}

async function assertion(query: URLSearchParams, { target, session }: Served): Promise<Response> {
  const { aud } = target;
  // Terraform asks for its cloud's usual audience, whatever the federated credential names.
  const asked = query.get("audience") ?? aud;
  if (asked !== aud && !asked.startsWith("api://AzureADTokenExchange")) {
    return failure(400, `only the audience ${aud} is served`);
  }
  const deadline = new Deadline(ANSWER_DEADLINE_MS);
  const { value } = await session.token({ ...target, type: "oidc" }, { deadline });
  return Response.json({ value: value.token });
}

function failure(statusCode: number, message: string): Response {
  return Response.json({ statusCode, message }, { status: statusCode });
}
