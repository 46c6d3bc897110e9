import type { JsonObject } from "../system/json.ts";
import { createSigner } from "./signer.ts";

export const SUB_CLAIMS = ["team_id", "organization_id", "environment_id"];

export interface IssuerOptions {
  /** Defaults to any free one. */
  port?: number;
  /** PEM text; serves HTTPS. */
  tls?: { cert: string; key: string };
}

export interface Issuer {
  url: string;
  sign(claims: JsonObject): Promise<string>;
  close(): Promise<void>;
}

/** Serves discovery and keys on loopback, for a key that lives only in this process. */
export async function startIssuer({ port = 0, tls }: IssuerOptions): Promise<Issuer> {
  const signer = await createSigner();
  let url = "";
  const server = Deno.serve({
    hostname: "127.0.0.1",
    port,
    ...tls,
    onListen: (address) => url = `${tls ? "https" : "http"}://127.0.0.1:${address.port}`,
  }, (request) => {
    switch (new URL(request.url).pathname) {
      case "/keys":
        return Response.json(signer.jwks);
      case "/.well-known/openid-configuration":
        return Response.json({
          issuer: url,
          jwks_uri: `${url}/keys`,
          response_types_supported: ["id_token"],
          subject_types_supported: ["public"],
          id_token_signing_alg_values_supported: ["RS256"],
          x_cursor_audience_bound: true,
          x_cursor_sub_claims_supported: SUB_CLAIMS,
        });
      default:
        return Response.json({ error: "not_found" }, { status: 404 });
    }
  });

  return {
    url,
    sign: (claims) => signer.sign({ ...claims, iss: url }),
    close: () => server.shutdown(),
  };
}
