import { matching, parseAddress, URL_PATTERN } from "../parsers.ts";
import type { Settings, Target } from "../target.ts";

export interface KubernetesTarget extends Target {
  server: string;
  namespace?: string;
}

export const SETTINGS: Settings = {
  about: "A cluster that accepts Cursor's tokens. It becomes a context with the target's name.",
  keys: {
    server: {
      about: "The API server's address.",
      parse: parseAddress,
      isRequired: true,
      pattern: URL_PATTERN,
    },
    namespace: {
      about: "The context's namespace.",
      parse: matching(/^[a-z0-9][a-z0-9-]{0,62}$/, "not a namespace's name"),
    },
  },
};
