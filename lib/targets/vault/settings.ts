import { usageError } from "../../system/errors.ts";
import { parseAddress, parseWord, URL_PATTERN } from "../parsers.ts";
import type { Settings, Target } from "../target.ts";

export const DEFAULT_MOUNT = "cursor";

export interface VaultTarget extends Target {
  address: string;
  role: string;
  mount?: string;
  namespace?: string;
}

export const SETTINGS: Settings = {
  about: "A role of Vault's JWT method.",
  keys: {
    address: {
      about: "Vault's address.",
      parse: parseAddress,
      isRequired: true,
      pattern: URL_PATTERN,
    },
    role: { about: "The role to log in as.", parse: parseWord, isRequired: true },
    mount: {
      about: `Where the JWT method is mounted. The default is ${DEFAULT_MOUNT}.`,
      parse: parseMount,
    },
    namespace: { about: "The Vault namespace of the mount.", parse: parseWord },
  },
};

/** Takes a mount's path with or without the `auth/` and the slash that Vault shows. */
export function parseMount(typed: string): string {
  const mount = typed.trim().replace(/^\/?(auth\/)?|\/$/g, "");
  if (mount.split("/").every((part) => /^\w[\w.-]*$/.test(part))) return mount;
  throw usageError("not the path of a mount", "use letters, digits and _ . - with / between parts");
}
