import * as oauth from "oauth4webapi";
import { readCertificates } from "../../system/certificates.ts";
import { type Deadline, TIMED_OUT, within } from "../../system/deadline.ts";
import { formatDuration, SECOND } from "../../system/duration.ts";
import { CursorIdError, reasonOf } from "../../system/errors.ts";
import { shellCommand } from "../../system/text.ts";
import { scopesIn } from "../challenge.ts";
import {
  checkIssuer,
  codeIn,
  flagsForRefreshToken,
  hintForRefusal,
  type LoginPlan,
  parametersOf,
  resourceOf,
  scopesOf,
  workaroundFor,
} from "./authorization.ts";
import { type Callback, listenForReply } from "./callback.ts";
import { fixedClient, type GivenClient, registerClient } from "./client.ts";
import { discover, probe, type ServerAccess } from "./discovery.ts";
import type { Choices, OAuthClient, SignIn, SignInFile, Tokens } from "./store.ts";
import { requestTokens, TokenRefusal } from "./token_request.ts";

/** Web firewalls refuse the number more often than providers refuse the name. */
const NAMED_REDIRECT_URI = "http://localhost:0/callback";
const NUMERIC_REDIRECT_URI = "http://127.0.0.1:0/callback";

export interface LoginOptions extends GivenClient {
  scopes?: string[];
  /** Added to those that are stored with the earlier sign-in. */
  choices?: Choices;
  /** Sent to the MCP server, never to the provider. */
  headers: Record<string, string>;
  caFile?: string;
  /** The time allowed for one exchange with a server. */
  deadline(): Deadline;
  /** The time allowed to the person. */
  waitMs: number;
  /** Gets the person to the provider's page. It is called again if the request has to change. */
  present(address: URL, callback: Callback): void;
  warn(problem: CursorIdError): void;
}

type NewSignIn = SignIn & { tokens: Tokens };

/** One login that is under way. */
interface Flow extends LoginOptions, ServerAccess {
  file: SignInFile;
  plan: LoginPlan;
  callback: Callback;
}

/** Signs in with OAuth and stores the result. Until that succeeds, an earlier sign-in stays. */
export async function login(file: SignInFile, options: LoginOptions): Promise<NewSignIn> {
  const earlier = file.read();
  const caFile = options.caFile ?? earlier?.caFile;
  const certificates = caFile && readCertificates(caFile);
  const access = () => ({ certificates, deadline: options.deadline() });
  const choices = merged(earlier?.choices, options.choices);
  const found = await discover(file.url, { access, headers: options.headers, choices });
  const fixed = fixedClient(found.provider, { ...options, earlier });
  const isSameProvider = earlier?.provider.token_endpoint === found.provider.token_endpoint;
  const plan: LoginPlan = {
    server: file.url,
    found,
    choices,
    chosenScopes: options.scopes,
    isNewClient: !fixed,
    workarounds: (isSameProvider ? earlier.workarounds ?? [] : [])
      // A resource that the user has just named gets its chance, whatever became of the last one.
      .filter((name) => !(options.choices?.resource && name.startsWith("no_resource"))),
  };

  const given = fixed?.fixedRedirectUri ?? options.redirectUri;
  const callback = listenForReply(given ?? NAMED_REDIRECT_URI);
  const flow = { ...options, caFile, file, plan, callback, access };
  try {
    const party = fixed && given
      ? { client: fixed, redirectUri: withPort(given, callback) }
      : await register(flow);
    const signIn = await authorize(flow, party);
    await tryToken(signIn, flow);
    await file.locked(options.deadline(), () => file.write(signIn));
    if (!signIn.tokens.refresh) warnOfEnd(flow);
    return signIn;
  } finally {
    // Time for the browser's page to go out; a browser may keep its connection open for longer.
    await within(SECOND / 4, callback.close());
  }
}

function merged(stored: Choices = {}, given: Choices = {}): Choices {
  const params = { ...stored.params, ...given.params };
  return {
    resource: given.resource ?? stored.resource,
    issuer: given.issuer ?? stored.issuer,
    params: Object.keys(params).length > 0 ? params : undefined,
  };
}

/** Providers compare the address as text, so the rest of it stays as it was written. */
function withPort(address: string, { port }: Callback): string {
  return address.replace(/:0(?=\/|$)/, `:${port}`);
}

interface Party {
  client: OAuthClient;
  redirectUri: string;
}

async function register({ plan, callback, access, redirectUri: given }: Flow): Promise<Party> {
  async function registerAt(address: string): Promise<Party> {
    const redirectUri = withPort(address, callback);
    const client = await registerClient(plan.found.provider, {
      ...access(),
      redirectUri,
      scopes: scopesOf(plan),
      hasChosenScopes: plan.chosenScopes !== undefined,
    });
    return { client, redirectUri };
  }
  if (given) return await registerAt(given);
  if (plan.workarounds.includes("numeric_redirect")) return await registerAt(NUMERIC_REDIRECT_URI);
  try {
    return await registerAt(NAMED_REDIRECT_URI);
  } catch (error) {
    if (!(error instanceof CursorIdError) || error.code !== "registration_refused") throw error;
    plan.workarounds.push("numeric_redirect");
    return await registerAt(NUMERIC_REDIRECT_URI);
  }
}

/** Asks the user, and asks again for as long as the provider refuses something that can go. */
async function authorize(flow: Flow, party: Party): Promise<NewSignIn> {
  const { plan } = flow;
  while (true) {
    const verifier = oauth.generateRandomCodeVerifier();
    let reply = await askUser(flow, { ...party, verifier });
    checkIssuer(reply, plan);
    try {
      return await redeem(flow, { ...party, verifier, code: codeIn(reply, plan) });
    } catch (error) {
      if (!(error instanceof CursorIdError)) throw error;
      // Keycloak refuses offline_access only when the code is redeemed.
      const isLate = error instanceof TokenRefusal;
      if (isLate) reply = new URLSearchParams({ error: error.words });
      const workaround = workaroundFor(reply, plan);
      if (!workaround) {
        const hint = isLate ? hintForRefusal(error.words) : error.hint;
        throw new CursorIdError(error.kind, error.message, { code: error.code, hint });
      }
      plan.workarounds.push(workaround);
      const message = `${error.message}; asking again without ${workaround.replace("no_", "")}`;
      flow.warn(new CursorIdError("forbidden", message));
    }
  }
}

async function askUser(
  { plan, callback, present, waitMs }: Flow,
  { client, redirectUri, verifier }: Party & { verifier: string },
): Promise<URLSearchParams> {
  const state = oauth.generateRandomState();
  const address = new URL(plan.found.provider.authorization_endpoint);
  const query = {
    ...parametersOf(plan),
    response_type: "code",
    client_id: client.id,
    redirect_uri: redirectUri,
    code_challenge: await oauth.calculatePKCECodeChallenge(verifier),
    code_challenge_method: "S256",
    state,
  };
  for (const [name, value] of Object.entries(query)) {
    if (value) address.searchParams.set(name, value);
  }
  const expected = callback.expect(state);
  present(address, callback);
  const reply = await within(waitMs, expected);
  if (reply !== TIMED_OUT) return reply;
  throw new CursorIdError("busy", `nobody signed in within ${formatDuration(waitMs)}`, {
    hint: "run the command again; if the provider's page showed an error, see --redirect-uri, " +
      "--resource, --scope and --param in: cursor-id mcp login --help",
  });
}

async function redeem(
  { file, plan, caFile, access }: Flow,
  { client, redirectUri, verifier, code }: Party & { verifier: string; code: string },
): Promise<NewSignIn> {
  const { issuer, token_endpoint, revocation_endpoint } = plan.found.provider;
  const asked = scopesOf(plan);
  const signIn = await requestTokens({
    url: file.url.href,
    account: file.account,
    provider: { issuer, token_endpoint, revocation_endpoint },
    resource: resourceOf(plan),
    client,
    scopes: asked,
    signedInAt: Date.now(),
    caFile,
    choices: plan.choices,
    workarounds: plan.workarounds,
  }, {
    access,
    fields: {
      grant_type: "authorization_code",
      code,
      redirect_uri: redirectUri,
      code_verifier: verifier,
    },
  });
  // Many leave it out of the scopes that they report, and a later login has to ask for it again.
  const isOffline = signIn.tokens.refresh && asked.includes("offline_access");
  return isOffline ? { ...signIn, scopes: scopesIn(...signIn.scopes, "offline_access") } : signIn;
}

/** A provider may grant a token that the server has no use for. */
async function tryToken(
  { tokens }: NewSignIn,
  { plan, headers, access, warn }: Flow,
): Promise<void> {
  const { server, found } = plan;
  access().deadline.report(`trying the token at ${server.host}`);
  const authorization = `Bearer ${tokens.access}`;
  let status: number;
  try {
    ({ status } = await probe(server, { access, headers: { ...headers, authorization } }));
  } catch (error) {
    return warn(new CursorIdError("unreachable", `the token was not tried: ${reasonOf(error)}`));
  }
  if (status === 401) {
    const audience = shellCommand("--param", `audience=${resourceOf(plan) ?? found.resource}`);
    throw new CursorIdError("forbidden", `the provider gave a token that ${server.host} refuses`, {
      hint:
        `run the command again with ${audience}, as Auth0 needs, or with another --resource or --scope`,
    });
  }
  if (status === 403 || status >= 500) {
    warn(new CursorIdError("failed", `${server.host} answered the new token with HTTP ${status}`));
  }
}

function warnOfEnd({ plan, warn }: Flow): void {
  const flags = flagsForRefreshToken(plan);
  const message = "the provider gave no refresh token, so this sign-in ends when its token does";
  const hint = flags && `to ask for one, run the command again with ${flags}`;
  warn(new CursorIdError("failed", message, { hint }));
}
