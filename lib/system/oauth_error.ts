// Why a server that hands out tokens refused. Some quote what they were sent, so that is hidden.
import type { HttpRequest } from "./http_request.ts";
import { isObject, type JsonObject } from "./json.ts";
import { redactTokens } from "./text.ts";

const MAX_REASON_LENGTH = 500;
/** A word that shares this many characters in a row with a secret may be a cut or encoded copy. */
const SHARED_LENGTH = 6;
/** Too long and too mixed for a word or a UUID, so perhaps a token that we did not send just now. */
const RANDOM_RUN = /(?=[a-z]*\d)[a-z\d]{24}/i;
/** Vault puts its reason on the line after this. */
const VAULT_PREAMBLE = /^\d+ errors? occurred:\s+\* /;
const SECRET_FIELD = /(token|secret|assertion|jwt|verifier|^code|^authorization)$/i;

export interface StatedError {
  /** OAuth's `error`, if it has the form of a code such as `invalid_grant`. */
  code?: string;
  /** The server's own words, on one line and without any secret of the request. */
  reason?: string;
}

/** Reads an error as OAuth, the clouds' APIs, Vault, Kubernetes and token brokers write it. */
export function statedError(
  { error, error_description, errors, message, Message, messages, detail }: JsonObject,
  { form, json, headers }: Omit<HttpRequest, "limitMs"> = {},
): StatedError {
  const code = typeof error === "string" && /^[a-z_]{1,40}$/.test(error) ? error : undefined;
  const text = [error_description, error, errors, message, Message, messages, detail].flat()
    .map((each) => isObject(each) ? each.message : each)
    .find((text): text is string => typeof text === "string" && text !== "");
  const secrets = [form, json, headers].filter(isObject).flatMap(Object.entries)
    .filter(([name, value]) => SECRET_FIELD.test(name) && typeof value === "string" && value)
    .flatMap(([, value]) => secretsIn(value));
  return { code, reason: text && withoutSecrets(text, secrets) };
}

function secretsIn(value: string): string[] {
  const [, scheme, credential = value] = /^(Basic|Bearer) (.+)/.exec(value) ?? [];
  if (scheme !== "Basic") return [credential];
  return [credential, decodeURIComponent(atob(credential).replace(/^[^:]*:/, ""))];
}

function withoutSecrets(text: string, secrets: string[]): string {
  const hidden = secrets.reduce((rest, secret) => rest.replaceAll(secret, "[token]"), text);
  return redactTokens(hidden).replace(VAULT_PREAMBLE, "").replace(/\r?\n.*/s, "").slice(
    0,
    MAX_REASON_LENGTH,
  )
    .replace(
      /[\w.~+/=%-]+/g,
      (word) => RANDOM_RUN.test(word) || sharesPart(word, secrets) ? "[token]" : word,
    );
}

function sharesPart(word: string, secrets: string[]): boolean {
  for (let start = 0; start + SHARED_LENGTH <= word.length; start++) {
    const part = word.slice(start, start + SHARED_LENGTH);
    if (secrets.some((secret) => secret.includes(part))) return true;
  }
  return false;
}
