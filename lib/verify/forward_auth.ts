import type { JWK } from "jose";
import { SECOND } from "../system/duration.ts";
import { reasonOf } from "../system/errors.ts";
import type { JsonObject } from "../system/json.ts";
import { checkSignature } from "./signature.ts";
import { type Failure, isPolicyMiss } from "./verdict.ts";
import type { Verifier } from "./verifier.ts";

const MAX_REMEMBERED = 2048;

const CLAIM_OF_HEADER = {
  "X-Cursor-Sub": "sub",
  "X-Cursor-Team-Id": "team_id",
  "X-Cursor-Agent-Id": "cloud_agent_id",
  "X-Cursor-Repo-Urls": "repo_urls",
  "X-Cursor-Branch-Name": "branch_name",
};

interface Accepted {
  answer: ResponseInit;
  expiresAtMs: number;
  key: JWK;
}

type Handler = (request: Request) => Response | Promise<Response>;

/** The endpoint that a reverse proxy asks about each request. */
export function forwardAuth(verifier: Verifier, logRefusal: (line: string) => void): Handler {
  const remembered = new Map<string, Accepted>();

  function refuse(status: number, reason: string, challenge?: string): Response {
    logRefusal(`${status} ${reason}`);
    // Proxies pass this on to the caller, who must not learn the policy from it.
    return new Response(null, {
      status,
      headers: challenge ? { "WWW-Authenticate": challenge } : {},
    });
  }

  function refuseFor(failures: Failure[]): Response {
    const reason = failures.map(({ code, message }) => `${code}: ${message}`).join("; ");
    if (failures[0]?.code === "replay_unrecorded") return refuse(503, reason);
    if (failures.every(isPolicyMiss)) return refuse(403, reason);
    return refuse(401, reason, 'Bearer error="invalid_token"');
  }

  async function check(authorization: string): Promise<Response> {
    remembered.delete(authorization);
    const token = /^bearer +(\S+)$/i.exec(authorization)?.[1];
    if (!token) return refuse(401, "no bearer token", "Bearer");
    const signed = await checkSignature(token, verifier.keys);
    if (!signed.ok) return refuseFor(signed.failures);
    const verdict = verifier.judge(signed);
    if (!verdict.ok) return refuseFor(verdict.failures);

    const answer = { headers: identityHeaders(signed.claims) };
    if (!verifier.policy.once) {
      if (remembered.size >= MAX_REMEMBERED) remembered.delete(remembered.keys().next().value!);
      const expiresAtMs = Number(signed.claims.exp) * SECOND;
      remembered.set(authorization, { answer, expiresAtMs, key: signed.key });
    }
    return new Response(null, answer);
  }

  return (request) => {
    // Not normalised: Envoy appends the caller's path, and /verify/../healthz must not pass.
    const path = request.url.slice(request.url.indexOf("/", "http://".length));
    if (!/^\/verify(?:[/?]|$)/.test(path)) {
      // Deno builds the URL from the Host header, so a slash there could forge the path.
      const isHealth = /^\/healthz(?:\?|$)/.test(path) &&
        !request.headers.get("host")?.includes("/");
      return isHealth ? new Response("ok\n") : new Response(null, { status: 404 });
    }
    const authorization = request.headers.get("authorization") ?? "";
    const known = remembered.get(authorization);
    if (known && Date.now() < known.expiresAtMs && verifier.keys.stillHolds(known.key)) {
      return new Response(null, known.answer);
    }
    return check(authorization).catch((error) => refuse(503, reasonOf(error)));
  };
}

/** An absent claim gives an empty header, so that a proxy overwrites any that the caller sent. */
function identityHeaders(claims: JsonObject): [string, string][] {
  return Object.entries(CLAIM_OF_HEADER)
    .map(([header, claim]) => [header, [claims[claim] ?? []].flat().map(percentEncode).join(",")]);
}

/** Encodes all but visible ASCII, and the `%` and `,` that give the value its structure. */
function percentEncode(value: unknown): string {
  return String(value).toWellFormed().replace(/[^!-~]+|[%,]/g, encodeURIComponent);
}
