// The request that the user approves in the browser, and the provider's reply to it.
import { CursorIdError } from "../../system/errors.ts";
import { statedError } from "../../system/oauth_error.ts";
import { shellCommand } from "../../system/text.ts";
import { scopesIn } from "../challenge.ts";
import { SCOPE_HINT } from "./client.ts";
import type { Discovery } from "./discovery.ts";
import { isSameIssuer, mismatch } from "./metadata.ts";
import type { Choices, Workaround } from "./store.ts";
import { ABOUT_RESOURCE, isOwnProvider } from "./token_request.ts";

const OFFLINE = "offline_access";
const GOOGLE = "https://accounts.google.com";

/** Everything that decides what one login asks for. */
export interface LoginPlan {
  server: URL;
  found: Discovery;
  choices: Choices;
  /** The scopes that the user gave, if any. */
  chosenScopes?: string[];
  isNewClient: boolean;
  workarounds: Workaround[];
}

export function scopesOf({ found, chosenScopes, workarounds }: LoginPlan): string[] {
  if (chosenScopes) return scopesIn(...chosenScopes);
  if (workarounds.includes("no_offline_access")) return found.scopes.filter((it) => it !== OFFLINE);
  // Asked for alone, it would take the place of the provider's default scopes.
  const canLast = found.scopes.length > 0 && found.provider.scopes.includes(OFFLINE);
  return canLast ? scopesIn(...found.scopes, OFFLINE) : found.scopes;
}

export function resourceOf({ found, choices, workarounds }: LoginPlan): string | undefined {
  if (choices.resource) return choices.resource === "none" ? undefined : choices.resource;
  return workarounds.includes("no_resource") ? undefined : found.resource;
}

/** The request's optional parameters. One that is empty or undefined is not sent. */
export function parametersOf(plan: LoginPlan): Record<string, string | undefined> {
  const scopes = scopesOf(plan);
  // OpenID providers ignore offline_access without it. A new client needs consent in any case,
  // but for a company's own client it can mean that an administrator has to approve.
  const needsConsent = scopes.includes(OFFLINE) && plan.isNewClient &&
    !plan.workarounds.includes("no_prompt");
  return {
    resource: resourceOf(plan),
    scope: scopes.join(" "),
    prompt: needsConsent ? "consent" : undefined,
    // Google gives a refresh token only for both of these.
    ...plan.found.provider.issuer === GOOGLE && { access_type: "offline", prompt: "consent" },
    ...plan.choices.params,
  };
}

/** The flags that are most likely to bring a refresh token, after a login that got none. */
export function flagsForRefreshToken(plan: LoginPlan): string | undefined {
  const scopes = scopesOf(plan);
  const { prompt, access_type } = parametersOf(plan);
  if (scopes.includes(OFFLINE) && !prompt) return "--param prompt=consent";
  if (!scopes.includes(OFFLINE) && plan.found.provider.scopes.includes(OFFLINE)) {
    return shellCommand("--scope", [...scopes, OFFLINE].join(" "));
  }
  return access_type ? undefined : "--param access_type=offline --param prompt=consent";
}

/** What to leave out of the next request after an error, if that is safe and was not the user's choice. */
export function workaroundFor(reply: URLSearchParams, plan: LoginPlan): Workaround | undefined {
  if (!reply.has("error")) return undefined;
  const words = `${reply.get("error")} ${reply.get("error_description")}`;
  const { server, found, choices, chosenScopes } = plan;
  const { resource, prompt } = parametersOf(plan);
  if (resource && !choices.resource && ABOUT_RESOURCE.test(words)) {
    return isOwnProvider(found.provider, server) ? "no_resource" : undefined;
  }
  if (!chosenScopes && scopesOf(plan).includes(OFFLINE) && /invalid_scope|offline/i.test(words)) {
    return "no_offline_access";
  }
  const isOurPrompt = prompt && !choices.params?.prompt && !plan.workarounds.includes("no_prompt");
  return isOurPrompt && /prompt|consent_required|admin/i.test(words) ? "no_prompt" : undefined;
}

/** Another provider's code must not go to this one, nor its error change a request (RFC 9207). */
export function checkIssuer(
  reply: URLSearchParams,
  { found: { provider }, choices }: LoginPlan,
): void {
  const issuer = reply.get("iss");
  if (!issuer || isSameIssuer(issuer, provider.issuer) || isSameIssuer(issuer, choices.issuer)) {
    return;
  }
  const { message, hint } = mismatch('the reply has an unexpected "iss"', {
    flag: "--issuer",
    found: issuer,
    expected: provider.issuer,
  });
  throw new CursorIdError("failed", message, { hint });
}

/** The code in a reply whose `state` and issuer have been checked. */
export function codeIn(
  reply: URLSearchParams,
  { found: { provider }, choices }: LoginPlan,
): string {
  const { host } = new URL(provider.authorization_endpoint);
  if (reply.has("error")) {
    const { code, reason } = statedError(Object.fromEntries(reply));
    const words = [...new Set([code, reason])].filter(Boolean).join(": ");
    throw new CursorIdError("forbidden", `${host} refused the sign-in: ${words}`, {
      hint: hintForRefusal(words),
    });
  }
  if (!reply.get("iss") && provider.sendsIssuer && !choices.issuer) {
    const flag = shellCommand("--issuer", provider.issuer);
    throw new CursorIdError("failed", `the reply lacks the "iss" that ${host} promises`, {
      hint: `if you signed in at ${host}, run the command again with ${flag}`,
    });
  }
  const code = reply.get("code");
  if (code) return code;
  throw new CursorIdError("failed", `the reply from ${host} has no code`);
}

export function hintForRefusal(words: string): string | undefined {
  if (ABOUT_RESOURCE.test(words)) {
    return "if this provider is the server's own, run the command again with --resource none, " +
      "or with the --resource that the provider knows the server by";
  }
  if (/scope|offline/i.test(words)) return SCOPE_HINT;
  return /client/i.test(words)
    ? "check the client's id and secret; if the provider admits only Cursor, run: cursor-id bridge link"
    : undefined;
}
