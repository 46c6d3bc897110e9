import { sleep } from "../system/deadline.ts";
import { attempt } from "../system/errors.ts";
import type { HttpMessage } from "../system/http_message.ts";
import { type JsonObject, parseJsonObject } from "../system/json.ts";
import { decodeText, KIB } from "../system/text.ts";
import { metadataLines } from "./agent.ts";
import { type Issuer, SUB_CLAIMS } from "./issuer.ts";
import { rateLimit } from "./rate_limit.ts";
import { freshClaims } from "./signer.ts";

const CODE_OF_STATUS: Record<string, string> = {
  400: "backend_error",
  403: "backend_error",
  404: "not_found",
  405: "method_not_allowed",
  413: "body_too_large",
  415: "invalid_content_type",
  429: "rate_limited",
  500: "host_error",
  502: "backend_unreachable",
  503: "saturated",
  504: "backend_unreachable",
};

/** What a mint can be made to do instead of succeeding. */
export const FAILURES: string[] = [...Object.keys(CODE_OF_STATUS), "reset", "hang"];

const USAGE =
  'POST /v1/tokens/oidc with Content-Type: application/json and {"aud", "nonce"?, "sub_claim"?}';

export interface ApiOptions {
  mintsPerMinute?: number;
  burst?: number;
  latencyMs?: number;
  lifetimeMs?: number;
  /** Used up, one a mint, before any succeeds. */
  failures?: string[];
}

export interface Reply {
  status: number;
  headers: Record<string, string>;
  body: string;
}

export type SocketApi = (request: HttpMessage) => Promise<Reply | "reset" | "hang">;

export function refusal(status: number, code = CODE_OF_STATUS[status], retryAfter = 1): Reply {
  const usage = [400, 404, 405, 413, 415].includes(status) ? USAGE : undefined;
  const reply = jsonReply(status, { error: code, usage });
  if (status === 429 || status === 503) reply.headers["Retry-After"] = String(retryAfter);
  return reply;
}

/**
 * Cursor's socket API, as documented. It shares no rule with the client, so each checks the other.
 */
export function socketApi(issuer: Issuer, options: ApiOptions & { claims: JsonObject }): SocketApi {
  const { claims, mintsPerMinute = 30, burst = 10, latencyMs, lifetimeMs } = options;
  const failures = [...options.failures ?? []];
  const mintWait = rateLimit({ perMinute: mintsPerMinute, burst });
  const metadataWait = rateLimit({ perMinute: 120, burst: 20 });

  async function mint({ headers, body }: HttpMessage): ReturnType<SocketApi> {
    if (!/^application\/json *(;|$)/i.test(headers.get("content-type") ?? "")) return refusal(415);
    if (body.length > 4 * KIB) return refusal(413);
    const fields = attempt(() => parseJsonObject(decodeText(body)));
    if (!fields) return refusal(400, "invalid_json");
    const { aud, nonce, sub_claim: subClaim } = fields;
    if (typeof aud !== "string" || !/^[!-~]{1,512}$/.test(aud)) return refusal(400, "invalid_aud");
    if (nonce !== undefined && (typeof nonce !== "string" || [...nonce].length > 512)) {
      return refusal(400, "invalid_nonce");
    }
    const projected = SUB_CLAIMS.find((name) => name === subClaim && claims[name] !== undefined);
    if (subClaim !== undefined && !projected) return refusal(400, "invalid_sub_claim");

    const failure = failures.shift();
    if (failure === "reset" || failure === "hang") return failure;
    if (failure) return refusal(Number(failure));
    const wait = mintWait();
    if (wait > 0) return refusal(429, "rate_limited", wait);
    if (latencyMs) await sleep(latencyMs);

    const fresh = freshClaims(lifetimeMs);
    const sub = projected ? `${projected}:${claims[projected]}` : claims.sub;
    const token = await issuer.sign({ ...claims, sub, aud, nonce, ...fresh });
    return jsonReply(200, { token, expires_at: fresh.exp });
  }

  function metadata(key: string): Reply {
    const wait = metadataWait();
    if (wait > 0) return refusal(429, "rate_limited", wait);
    const body = metadataLines(claims, key).map((line) => `${line}\n`).join("");
    if (!body) return refusal(404);
    return { status: 200, headers: { "Content-Type": "text/plain; charset=utf-8" }, body };
  }

  return async (request) => {
    const [method, target = ""] = request.startLine.split(" ");
    const path = target.replace(/\?.*/, "");
    if (path === "/v1/tokens/oidc") return method === "POST" ? await mint(request) : refusal(405);
    const match = /^\/v1\/meta-data(?:\/(.*))?$/.exec(path);
    if (!match || claims.agent_runtime === "self_hosted") return refusal(404);
    return method === "GET" ? metadata(match[1] ?? "") : refusal(405);
  };
}

function jsonReply(status: number, body: JsonObject): Reply {
  return { status, headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
}
