import { usageError } from "../../system/errors.ts";
import { secureUrl } from "../../system/url.ts";
import { matching, parseScope, parseWord, URL_PATTERN } from "../parsers.ts";
import type { Settings, Target } from "../target.ts";

/** In a `body`, this value stands for the agent's token. */
export const TOKEN_PLACEHOLDER = "$token";

export interface ExchangeTarget extends Target {
  url: string;
  send?: "form" | "json" | "bearer";
  body?: Record<string, string | number | boolean>;
  read?: string;
  scope?: string;
  resource?: string;
  audience?: string;
}

const SEND = /^(form|json|bearer)$/;

export const SETTINGS: Settings = {
  about: "A service that trades the agent's token for one of its own; by default as in RFC 8693.",
  keys: {
    url: {
      about: "The service's token endpoint.",
      parse: (typed) => secureUrl(typed.trim(), "the address").href,
      isRequired: true,
      pattern: URL_PATTERN,
    },
    send: {
      about: "How the token is sent: in a form (the default), in json, or as a bearer header.",
      parse: (typed) => matching(SEND, "not form, json or bearer")(typed.toLowerCase()),
      pattern: SEND,
    },
    body: {
      about: `All of the request's fields. "${TOKEN_PLACEHOLDER}" stands for the agent's token.`,
      parse: String,
      shape: "fields",
    },
    read: {
      about: "The reply's field that holds the new token. The default is access_token.",
      parse: parseWord,
    },
    scope: { about: "The scope to ask for.", parse: parseScope },
    resource: { about: "The resource to ask for.", parse: parseWord },
    audience: { about: "The audience to ask for, for the new token.", parse: parseWord },
  },
  check({ send, body }: ExchangeTarget) {
    if (!body || send === "bearer" || Object.values(body).includes(TOKEN_PLACEHOLDER)) return;
    throw usageError(
      `no field of its "body" is "${TOKEN_PLACEHOLDER}"`,
      "a body replaces the whole request, so it must say where the agent's token goes",
    );
  },
};
