// How a credential is got. lib/wiring/table.ts says how a program is handed one.
import type { Token } from "../identity/token_request.ts";
import type { Expiring } from "../system/cache.ts";
import type { Env } from "../system/env.ts";
import { usageError } from "../system/errors.ts";
import type { SecretStore } from "./secret_store.ts";
import type { Settings, Target, TargetRequest } from "./target.ts";
import type { TrustKind } from "./trust/kind.ts";
import type { StoreKey } from "./variables/variable.ts";

/** One kind of target. Each part is loaded only by the command that needs it. */
export interface Kind {
  /** Its keys in the targets file. */
  settings(): Promise<{ SETTINGS: Settings }>;
  /** For `token`: its bearer token, uncached. "own" means the agent's token as it is. */
  token?:
    | "own"
    | (() => Promise<{
      obtainToken(target: Target, request: TargetRequest): Promise<Expiring<Token>>;
    }>);
  /** What a request for its token may also say. */
  takes?: ("scope" | "idTokenFor")[];
  /** For `doctor`, where obtaining a token would not show that the other side accepts us. */
  check?(): Promise<{ check(target: Target, request: TargetRequest): Promise<unknown> }>;
  /** For the file's `env`: its secret managers, by the key that names a secret in each. */
  stores?: Partial<Record<StoreKey, () => Promise<SecretStore>>>;
  /** The caller's variables that change which secret a name means. */
  storesDependOn?: string[];
  /** How its cloud's registry wants to be signed in to, if not with any name and the token. */
  registry?: {
    username: string;
    password?(): Promise<{
      registryPassword(
        target: Target,
        request: TargetRequest & { registry: string },
      ): Promise<string>;
    }>;
  };
  /** For `trust`. */
  trust?(): Promise<{ default: TrustKind }>;
  /** That subcommand's name, if it is not the type. */
  trustName?: string;
}

export const KINDS: Record<string, Kind> = {
  aws: {
    settings: () => import("./aws/settings.ts"),
    check: async () => ({ check: (await import("./aws/sts.ts")).obtainKeys }),
    stores: {
      secret: async () => (await import("./aws/secret.ts")).secretsManager,
      parameter: async () => (await import("./aws/secret.ts")).parameterStore,
    },
    storesDependOn: [
      "AWS_REGION",
      "AWS_DEFAULT_REGION",
      "AWS_ENDPOINT_URL",
      "AWS_ENDPOINT_URL_SECRETS_MANAGER",
      "AWS_ENDPOINT_URL_SSM",
    ],
    registry: { username: "AWS", password: () => import("./aws/registry.ts") },
    trust: () => import("./aws/trust.ts"),
  },
  gcp: {
    settings: () => import("./gcp/settings.ts"),
    token: () => import("./gcp/token.ts"),
    takes: ["scope", "idTokenFor"],
    stores: { secret: async () => (await import("./gcp/secret.ts")).default },
    registry: { username: "oauth2accesstoken" },
    trust: () => import("./gcp/trust.ts"),
  },
  azure: {
    settings: () => import("./azure/settings.ts"),
    token: () => import("./azure/token.ts"),
    takes: ["scope"],
    check: () => import("./azure/token.ts"),
    stores: { secret: async () => (await import("./azure/secret.ts")).default },
    trust: () => import("./azure/trust.ts"),
  },
  vault: {
    settings: () => import("./vault/settings.ts"),
    token: () => import("./vault/token.ts"),
    stores: { secret: async () => (await import("./vault/secret.ts")).default },
    trust: () => import("./vault/trust.ts"),
  },
  kubernetes: {
    settings: () => import("./kubernetes/settings.ts"),
    token: "own",
    check: () => import("./kubernetes/check.ts"),
    trust: () => import("./kubernetes/trust.ts"),
  },
  exchange: {
    settings: () => import("./exchange/settings.ts"),
    token: () => import("./exchange/token.ts"),
    takes: ["scope"],
    trust: () => import("./exchange/octo_sts.ts"),
    trustName: "octo-sts",
  },
  oidc: {
    settings: () => import("./oidc/settings.ts"),
    token: "own",
  },
};

export function kindOf({ type }: Pick<Target, "type">): Kind {
  const kind = KINDS[type];
  if (kind) return kind;
  throw usageError(
    `a target has the unknown type ${type}`,
    "upgrade cursor-id, or run setup again",
  );
}

/** Everything that decides which secret a name means at this target. */
export function cacheKeyOf(target: Target, env: Env): unknown[] {
  return [target, kindOf(target).storesDependOn?.map((name) => env(name))];
}
