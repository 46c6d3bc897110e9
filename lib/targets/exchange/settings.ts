import { secureUrl } from "../../system/url.ts";
import { parseScope, parseWord, URL_PATTERN } from "../parsers.ts";
import type { Settings, Target } from "../target.ts";

export interface ExchangeTarget extends Target {
  url: string;
  scope?: string;
  resource?: string;
  audience?: string;
}

export const SETTINGS: Settings = {
  about: "A broker that trades the agent's token for another, as in RFC 8693.",
  keys: {
    url: {
      about: "The broker's token endpoint.",
      parse: (typed) => secureUrl(typed.trim(), "the address").href,
      isRequired: true,
      pattern: URL_PATTERN,
    },
    scope: { about: "The scope to ask for.", parse: parseScope },
    resource: { about: "The resource to ask for.", parse: parseWord },
    audience: { about: "The audience to ask for, for the new token.", parse: parseWord },
  },
};
