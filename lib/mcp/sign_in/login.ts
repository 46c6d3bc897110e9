import * as oauth from "oauth4webapi";
import { readCertificates } from "../../system/certificates.ts";
import { type Deadline, TIMED_OUT, within } from "../../system/deadline.ts";
import { formatDuration, SECOND } from "../../system/duration.ts";
import { CursorIdError, reasonOf } from "../../system/errors.ts";
import { statedError } from "../../system/oauth_error.ts";
import { shownUrl } from "../../system/url.ts";
import { scopesIn } from "../challenge.ts";
import { type Callback, listenForReply } from "./callback.ts";
import { authMethodFor, registerClient } from "./client.ts";
import { discover, type Discovery } from "./discovery.ts";
import { requestTokens } from "./provider.ts";
import type { OAuthClient, SignIn, SignInFile } from "./store.ts";

/** Cursor's own, which a client that was set up for Cursor already allows. */
export const FIXED_REDIRECT_URI = "http://localhost:8787/callback";
const ANY_REDIRECT_URI = "http://127.0.0.1:0/callback";

export interface LoginOptions {
  /** A client that was registered beforehand. */
  client?: { id: string; secret?: string };
  redirectUri?: string;
  scopes?: string[];
  /** Sent to the MCP server, never to the provider. */
  headers: Record<string, string>;
  caFile?: string;
  /** The time allowed for one exchange with a server. */
  deadline(): Deadline;
  /** The time allowed to the person. */
  waitMs: number;
  /** Gets the person to the provider's page. */
  present(address: URL, callback: Callback): void;
}

/** Signs in with OAuth and stores the result. Until that succeeds, an earlier sign-in stays. */
export async function login(file: SignInFile, options: LoginOptions): Promise<SignIn> {
  const earlier = file.read();
  const caFile = options.caFile ?? earlier?.caFile;
  const certificates = caFile && readCertificates(caFile);
  const access = () => ({ certificates, deadline: options.deadline() });
  const found = await discover(file.url, { ...access(), headers: options.headers });
  const { provider, resource } = found;
  const scopes = scopesFor(found, options.scopes);
  const fixed = fixedClient(provider, { ...options, earlier });

  const state = oauth.generateRandomState();
  const verifier = oauth.generateRandomCodeVerifier();
  const callback = listenForReply(
    fixed?.fixedRedirectUri ?? options.redirectUri ?? ANY_REDIRECT_URI,
    state,
  );
  try {
    const { redirectUri } = callback;
    const client = fixed ?? await registerClient(provider, { ...access(), redirectUri, scopes });
    const address = new URL(provider.authorization_endpoint);
    const query = {
      response_type: "code",
      client_id: client.id,
      redirect_uri: redirectUri,
      code_challenge: await oauth.calculatePKCECodeChallenge(verifier),
      code_challenge_method: "S256",
      state,
      resource,
      scope: scopes.join(" "),
      // OpenID providers give no refresh token without it.
      prompt: scopes.includes("offline_access") && "consent",
    };
    for (const [name, value] of Object.entries(query)) {
      if (value) address.searchParams.set(name, value);
    }
    options.present(address, callback);
    const code = await awaitCode(callback, { ...options, provider, client, state });
    const granted = await requestTokens({ url: file.url.href, provider, client, resource }, {
      ...access(),
      fields: {
        grant_type: "authorization_code",
        code,
        redirect_uri: redirectUri,
        code_verifier: verifier,
      },
    });
    const { issuer, token_endpoint, revocation_endpoint } = provider;
    const signIn: SignIn = {
      url: file.url.href,
      account: file.account,
      provider: { issuer, token_endpoint, revocation_endpoint },
      resource,
      client,
      scopes: granted.scopes ?? scopes,
      caFile,
      tokens: granted.tokens,
    };
    await file.locked(options.deadline(), () => file.write(signIn));
    return signIn;
  } finally {
    // Time for the browser's page to go out; a browser may keep its connection open for longer.
    await within(SECOND / 4, callback.close());
  }
}

function scopesFor({ provider, scopes: needed }: Discovery, chosen?: string[]): string[] {
  const scopes = scopesIn(...chosen ?? needed);
  // Asked for alone, it would take the place of the provider's default scopes.
  const canLast = scopes.length > 0 && provider.scopes_supported?.includes("offline_access");
  return canLast ? scopesIn(...scopes, "offline_access") : scopes;
}

function fixedClient(
  provider: Discovery["provider"],
  { client, redirectUri, earlier }: LoginOptions & { earlier?: SignIn },
): OAuthClient | undefined {
  // The server chooses the provider, so a secret goes only to the one that it went to before.
  const isSameProvider = earlier?.provider.token_endpoint === provider.token_endpoint;
  if (!isSameProvider && client?.secret && client.secret === earlier?.client.secret) {
    const problem = `the server now names another provider, ${
      shownUrl(new URL(provider.token_endpoint))
    }`;
    throw new CursorIdError("forbidden", `${problem}, which would get the client's secret`, {
      hint: "if you expected that, run cursor-id mcp logout for this server first",
    });
  }
  const kept = isSameProvider && earlier.client.fixedRedirectUri ? earlier.client : undefined;
  const { id, secret } = client ?? kept ?? {};
  if (!id) return undefined;
  return {
    id,
    secret,
    authMethod: secret ? authMethodFor(provider, true) : "none",
    fixedRedirectUri: redirectUri ?? (kept?.id === id ? kept.fixedRedirectUri : FIXED_REDIRECT_URI),
  };
}

async function awaitCode(
  callback: Callback,
  { provider, client, state, waitMs }: {
    provider: Discovery["provider"];
    client: OAuthClient;
    state: string;
    waitMs: number;
  },
): Promise<string> {
  const reply = await within(waitMs, callback.reply);
  if (reply === TIMED_OUT) {
    throw new CursorIdError("busy", `nobody signed in within ${formatDuration(waitMs)}`, {
      hint: "run the command again",
    });
  }
  const { host } = new URL(provider.authorization_endpoint);
  try {
    const checked = oauth.validateAuthResponse(provider, { client_id: client.id }, reply, state);
    const code = checked.get("code");
    if (!code) throw new Error("it has no code");
    return code;
  } catch (error) {
    if (!(error instanceof oauth.AuthorizationResponseError)) {
      throw new CursorIdError("failed", `the reply from ${host} is unusable: ${reasonOf(error)}`);
    }
    const { code, reason: words } = statedError(Object.fromEntries(reply));
    const reason = [...new Set([code, words])].filter(Boolean).join(": ");
    throw new CursorIdError("forbidden", `${host} refused the sign-in: ${reason}`);
  }
}
