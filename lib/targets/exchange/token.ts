import type { Token } from "../../identity/token_request.ts";
import type { Expiring } from "../../system/cache.ts";
import { SECOND } from "../../system/duration.ts";
import { usageError } from "../../system/errors.ts";
import type { HttpRequest } from "../../system/http_request.ts";
import type { JsonObject } from "../../system/json.ts";
import { fieldOf } from "../json_field.ts";
import type { TargetRequest } from "../target.ts";
import { ask, EXCHANGE_GRANT, issuedToken, JWT_TYPE } from "../token_endpoint.ts";
import { exchange } from "../token_exchange.ts";
import { type ExchangeTarget, TOKEN_PLACEHOLDER } from "./settings.ts";

const RFC_8693_BODY = {
  grant_type: EXCHANGE_GRANT,
  subject_token_type: JWT_TYPE,
  subject_token: TOKEN_PLACEHOLDER,
};
/** RFC 7523 lets a server take each assertion only once, and Anthropic's does. */
const ASSERTION_GRANT = "urn:ietf:params:oauth:grant-type:jwt-bearer";

export function obtainToken(
  target: ExchangeTarget,
  request: TargetRequest,
): Promise<Expiring<Token>> {
  const asked = { ...target, scope: request.scope ?? target.scope };
  const fresh = request.fresh || target.body?.grant_type === ASSERTION_GRANT;
  return exchange(target, { ...request, fresh }, async ({ token, realNowMs, connection }) => {
    const { url, ...content } = requestOf(asked, token);
    const reply = await ask(url, {
      ...connection,
      ...content,
      server: url.host,
      hint: "check the target's aud, and that the broker trusts this agent's team or subject",
    });
    const issued = fieldOf(reply.body, target.read ?? "access_token");
    if (issued === undefined && target.read) {
      throw usageError(
        `the reply from ${url.host} has no field "${target.read}"`,
        `check "read" of the target ${target.name}`,
      );
    }
    const seconds = secondsLeft(reply.body, realNowMs);
    return issuedToken(reply, { token: issued, seconds, realNowMs });
  });
}

function requestOf(
  { url: address, send = "form", body, scope, resource, audience }: ExchangeTarget,
  token: string,
): { url: URL } & Omit<HttpRequest, "limitMs"> {
  const url = new URL(address);
  const extras = {
    ...scope && { scope },
    ...resource && { resource },
    ...audience && { audience },
  };
  const headers = send === "bearer" ? { Authorization: `Bearer ${token}` } : undefined;
  if (headers && !body) {
    for (const [name, value] of Object.entries(extras)) url.searchParams.set(name, value);
    return { url, headers };
  }
  const fields = Object.entries({ ...body ?? RFC_8693_BODY, ...extras })
    .map(([name, value]) => [name, value === TOKEN_PLACEHOLDER ? token : value]);
  return send === "form"
    ? { url, form: Object.fromEntries(fields.map(([name, value]) => [name, String(value)])) }
    : { url, headers, json: Object.fromEntries(fields) };
}

/** The token's life, in each of the ways that services state it. */
function secondsLeft(reply: JsonObject, realNowMs: number): unknown {
  const end = reply.expires_at ?? reply.expiry;
  const untilEnd = typeof end === "string" ? (Date.parse(end) - realNowMs) / SECOND : NaN;
  return reply.expires_in ?? reply.expiresIn ?? (Number.isNaN(untilEnd) ? undefined : untilEnd);
}
