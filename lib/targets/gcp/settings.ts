import { usageError } from "../../system/errors.ts";
import { matching } from "../parsers.ts";
import type { Settings, Target } from "../target.ts";

export interface GcpTarget extends Target {
  /** Its full resource name, from `//iam.googleapis.com/`. */
  provider: string;
  service_account?: string;
  project?: string;
}

export const SETTINGS: Settings = {
  about: "A Google workload identity provider.",
  keys: {
    provider: {
      about: "projects/NUMBER/locations/global/workloadIdentityPools/POOL/providers/NAME",
      parse: (typed) => parseGoogleProvider(typed).audience,
      isRequired: true,
      pattern: /projects\/\d+\/locations\/global\/workloadIdentityPools\//,
    },
    service_account: {
      about: "The email of a service account to impersonate.",
      parse: parseServiceAccount,
      pattern: /@/,
    },
    project: {
      about: "The default project of gcloud and of Google's libraries.",
      parse: matching(/^[a-z0-9][a-z0-9.:-]{0,127}$/, "not a project's id"),
    },
    aud: {
      about: "The token's audience. The default is the provider's full name.",
      // It goes into a command line, and Google's libraries disagree about quotes.
      parse: matching(/^[\w@%+=:,./~-]{1,256}$/, "not an audience that Google's tools can pass on"),
    },
  },
  defaultAudience: (target: GcpTarget) => target.provider,
};

export interface GoogleProvider {
  /** The full resource name, which is also the audience. */
  audience: string;
  pool: string;
  id: string;
}

/** Takes a workload identity provider's name as gcloud or the console shows it. */
export function parseGoogleProvider(typed: string): GoogleProvider {
  const name = typed.trim().replace(/^(https:)?\/\/iam\.googleapis\.com\//, "");
  const [, pool, id] =
    /^projects\/\d+\/locations\/global\/workloadIdentityPools\/([\w-]+)\/providers\/([\w-]+)$/
      .exec(name) ?? [];
  if (pool && id) return { audience: `//iam.googleapis.com/${name}`, pool, id };
  throw usageError(
    "not a provider's full name",
    "write projects/NUMBER/locations/global/workloadIdentityPools/POOL/providers/NAME, " +
      "with the project's number and not its id",
  );
}

export function parseServiceAccount(typed: string): string {
  const email = typed.trim();
  if (/^[\w.-]+@[\w.-]+$/.test(email)) return email;
  throw usageError("not a service account's email");
}
