// Trades a code or a refresh token for tokens, in the form that the provider takes.
import { SECOND } from "../../system/duration.ts";
import { CursorIdError } from "../../system/errors.ts";
import { jsonIn, type JsonObject } from "../../system/json.ts";
import { statedError } from "../../system/oauth_error.ts";
import { scopesIn } from "../challenge.ts";
import { askProvider, clientRequest, type ProviderAccess, providerUrl } from "./provider.ts";
import type { OAuthClient, SignIn, Tokens, Workaround } from "./store.ts";

/** The codes and words by which a provider says that the trouble is its own, and will pass. */
const PASSING =
  /temporar|unavailable|server.?error|internal|slow.?down|rate.?limit|too many|timeout|try again later/i;
/** A provider that needs `scope` at a refresh may say so only in these words of Entra's. */
const ABOUT_SCOPE = /scope|AADSTS90009\b/i;
export const ABOUT_RESOURCE = /invalid_target|\bresource\b(?! owner)/i;

export class TokenRefusal extends CursorIdError {
  /** The provider's code and its explanation. */
  readonly words: string;
  /** False if a firewall or a captive portal may have answered, or if the trouble will pass. */
  readonly isFinal: boolean;

  constructor(
    host: string,
    { status, code, reason }: { status: number; code?: string; reason?: string },
  ) {
    const detail = reason && reason !== code ? `: ${reason}` : "";
    super("forbidden", `${host} gave no token (${code ?? `HTTP ${status}`})${detail}`, { code });
    this.words = `${code ?? ""}${detail}`;
    const isProviders = status === 400 || status === 401 || code !== undefined ||
      /token|grant/i.test(detail);
    this.isFinal = code === "invalid_grant" || (isProviders && !PASSING.test(this.words));
  }
}

export interface GrantRequest {
  fields: Record<string, string>;
  /** Gives the time allowed for one exchange. */
  access(): ProviderAccess;
}

/**
 * Gives the sign-in with its new tokens, and with any change that it took to get them. A request
 * that was refused has spent nothing, so it can be sent again in another form.
 */
export async function requestTokens(
  signIn: SignIn,
  request: GrantRequest,
): Promise<SignIn & { tokens: Tokens }> {
  const isRefresh = request.fields.grant_type === "refresh_token";
  const otherProofs = otherProofsOf(signIn.client);
  let firstRefusal: TokenRefusal | undefined;
  for (let form = signIn;;) {
    try {
      const { tokens, scopes = form.scopes } = await exchange(form, request);
      return { ...form, tokens, scopes };
    } catch (error) {
      if (!(error instanceof TokenRefusal) || !error.isFinal) throw error;
      firstRefusal ??= error;
      const isAboutClient =
        /invalid_client|unauthorized_client|client.?(id|secret|auth)/i.test(error.words) ||
        !error.words;
      const client = isAboutClient ? otherProofs.shift() : undefined;
      const workaround = workaroundFor(error, { signIn: form, isRefresh });
      if (client) form = { ...form, client };
      else if (workaround) form = { ...form, workarounds: [...form.workarounds ?? [], workaround] };
      // Later forms were guesses, so their refusals prove nothing about the grant.
      else throw firstRefusal;
    }
  }
}

function workaroundFor(
  { code, words }: TokenRefusal,
  { signIn, isRefresh }: { signIn: SignIn; isRefresh: boolean },
): Workaround | undefined {
  const hasResource = resourceOf(signIn, { isRefresh }) !== undefined;
  const isAboutResource = hasResource && ABOUT_RESOURCE.test(words);
  if (!isRefresh) {
    const canGo = !signIn.choices?.resource && isOwnProvider(signIn.provider, new URL(signIn.url));
    return isAboutResource && canGo ? "no_resource" : undefined;
  }
  // The grant is already bound to its resource and its scopes, so neither change can widen it.
  if (isAboutResource) return "no_resource_at_refresh";
  const isVague = code === "invalid_request" && !/refresh.token/i.test(words);
  const canAddScope = signIn.scopes.length > 0 && !signIn.workarounds?.includes("scope_at_refresh");
  if (canAddScope && (isVague || ABOUT_SCOPE.test(words))) return "scope_at_refresh";
  return hasResource && isVague ? "no_resource_at_refresh" : undefined;
}

/**
 * Whether a login can safely leave `resource` out. At a provider on another host, its refusal may
 * be all that keeps a dishonest server from getting a token that is meant for another server.
 */
export function isOwnProvider(
  { token_endpoint }: { token_endpoint: string },
  server: URL,
): boolean {
  return new URL(token_endpoint).hostname === server.hostname;
}

/** The other ways to send the client's secret. Metadata does not say which a given client has. */
function otherProofsOf(client: OAuthClient): OAuthClient[] {
  if (!client.secret) return [];
  const proofs = [
    { authMethod: "client_secret_post", repeatsId: undefined },
    { authMethod: "client_secret_basic", repeatsId: undefined },
    { authMethod: "client_secret_basic", repeatsId: true },
  ] as const;
  return proofs.map((proof) => ({ ...client, ...proof })).filter((other) =>
    other.authMethod !== client.authMethod || other.repeatsId !== client.repeatsId
  );
}

function resourceOf(
  { resource, workarounds = [] }: SignIn,
  { isRefresh }: { isRefresh: boolean },
): string | undefined {
  const isRefused = workarounds.includes("no_resource") ||
    (isRefresh && workarounds.includes("no_resource_at_refresh"));
  return isRefused ? undefined : resource;
}

interface Grant {
  tokens: Tokens;
  scopes?: string[];
}

/**
 * oauth4webapi would throw new tokens away over an ID token that we do not use, a null, or a type
 * such as Slack's "user", when the old ones are spent.
 */
async function exchange(signIn: SignIn, { fields, access }: GrantRequest): Promise<Grant> {
  const { url, provider, client, scopes, workarounds } = signIn;
  const endpoint = providerUrl(new URL(url), provider.token_endpoint);
  const isRefresh = fields.grant_type === "refresh_token";
  const resource = resourceOf(signIn, { isRefresh });
  const sendsScope = isRefresh && workarounds?.includes("scope_at_refresh");
  const request = clientRequest(client, {
    ...fields,
    ...resource && { resource },
    ...sendsScope && { scope: scopes.join(" ") },
  });
  const obtainedAt = Date.now();
  const { status, text } = await askProvider(endpoint, { ...access(), ...request });
  const body = jsonIn(text);
  const grant = status < 300 && grantIn(body, obtainedAt);
  if (grant) return grant;
  throw new TokenRefusal(endpoint.host, { status, ...statedError(body, request) });
}

/** Undefined unless the reply has an access token that is safe in a header. */
export function grantIn(reply: JsonObject, obtainedAt: number): Grant | undefined {
  const { access_token: token, refresh_token: refresh, expires_in, scope } = reply;
  if (typeof token !== "string" || !/^[ -~]+$/.test(token)) return undefined;
  const lifetimeMs = Number(expires_in) * SECOND;
  return {
    tokens: {
      access: token,
      refresh: (typeof refresh === "string" && refresh) || undefined,
      obtainedAt,
      // A date cannot hold much more.
      expiresAt: lifetimeMs > 0 && lifetimeMs < 1e15 ? obtainedAt + lifetimeMs : undefined,
    },
    scopes: typeof scope === "string" ? scopesIn(scope) : undefined,
  };
}
