// Google, Entra, Vault, Kubernetes and brokers all answer in JSON, and refuse in much the same way.
import type { Token } from "../identity/token_request.ts";
import type { Expiring } from "../system/cache.ts";
import { type Instant, now } from "../system/clock.ts";
import { SECOND } from "../system/duration.ts";
import { CursorIdError } from "../system/errors.ts";
import { httpRequest } from "../system/http_client.ts";
import { busyServer, type HttpRequest, unusableReply } from "../system/http_request.ts";
import { jsonIn, type JsonObject } from "../system/json.ts";
import { decodeJwt, MAX_TOKEN_BYTES } from "../system/jwt.ts";
import { statedError } from "../system/oauth_error.ts";

export const JWT_TYPE = "urn:ietf:params:oauth:token-type:jwt";
export const ACCESS_TOKEN_TYPE = "urn:ietf:params:oauth:token-type:access_token";
export const EXCHANGE_GRANT = "urn:ietf:params:oauth:grant-type:token-exchange";

/** Refusals that a new token may cure. The code is Entra's for an assertion that is too old. */
const STALE_TOKEN = /expired|stale|replay|already (been )?used|AADSTS700024/i;
/** The codes are Entra's for not reaching the issuer's keys. */
const TRANSIENT = /temporarily_unavailable|AADSTS(50166|501661|90061):/;
/** For a token that comes with no lifetime: that of the agent's own. */
const ASSUMED_LIFETIME_SECONDS = 300;

export interface EndpointRequest extends HttpRequest {
  /** Who answers, for messages. */
  server: string;
  /** The next step after a refusal. */
  hint: string;
  certificates?: string;
}

export interface EndpointReply {
  url: URL;
  body: JsonObject;
  askedAt: Instant;
}

/** Makes one request, and returns a successful reply or throws the server's reason. */
export async function ask(url: URL, request: EndpointRequest): Promise<EndpointReply> {
  const askedAt = now();
  const { status, text, retry } = await httpRequest(url, request);
  const body = jsonIn(text);
  if (status === 200 || status === 201) return { url, body, askedAt };

  const { code, reason: stated } = statedError(body, request);
  const reason = stated ?? "no reason given";
  const message = `${request.server} answered ${status}: ${reason}`;
  if (retry || TRANSIENT.test(`${code} ${reason}`)) {
    throw busyServer(message, retry);
  }
  if (!stated && status !== 401 && status !== 403) {
    throw unusableReply(url, `is a ${status} that is not ${request.server}'s`);
  }
  throw new CursorIdError("forbidden", message, {
    hint: request.hint,
    retry: STALE_TOKEN.test(reason) ? { attempts: 2 } : undefined,
  });
}

/** The token in a reply, which must be safe in a header and on one line of a helper's output. */
export function issuedToken(
  { url, askedAt }: EndpointReply,
  { token, seconds, realNowMs }: { token: unknown; seconds?: unknown; realNowMs: number },
): Expiring<Token> {
  if (typeof token !== "string" || token.length > MAX_TOKEN_BYTES || !/^[!-~]+$/.test(token)) {
    throw unusableReply(url, "holds no usable token");
  }
  const stated = Number(seconds ?? Number(decodeJwt(token)?.claims.exp) - realNowMs / SECOND);
  if (stated <= 0) throw unusableReply(url, "holds a token that has expired");
  // No more than a day, so that a wild figure is neither believed nor breaks a date.
  const lifetime = Math.min(stated || ASSUMED_LIFETIME_SECONDS, 24 * 3600);
  const expiresAt = Math.floor(realNowMs / SECOND + lifetime);
  return { value: { token, expiresAt }, obtainedAt: askedAt, lifetimeMs: lifetime * SECOND };
}

/** `issuedToken`, for a reply in OAuth's form. */
export function oauthToken(reply: EndpointReply, realNowMs: number): Expiring<Token> {
  const { access_token: token, expires_in: seconds } = reply.body;
  return issuedToken(reply, { token, seconds, realNowMs });
}
