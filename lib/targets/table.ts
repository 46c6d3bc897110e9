// How a credential is got. lib/wiring/table.ts says how a program is handed one.
import type { Token } from "../identity/mint.ts";
import type { Expiring } from "../system/cache.ts";
import { usageError } from "../system/errors.ts";
import type { Settings, Target, TargetRequest } from "./target.ts";
import type { TrustKind } from "./trust/kind.ts";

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
  /** For `trust`. */
  trust?(): Promise<{ default: TrustKind }>;
}

export const KINDS: Record<string, Kind> = {
  aws: {
    settings: () => import("./aws/settings.ts"),
    check: async () => ({ check: (await import("./aws/sts.ts")).obtainKeys }),
    trust: () => import("./aws/trust.ts"),
  },
  gcp: {
    settings: () => import("./gcp/settings.ts"),
    token: () => import("./gcp/token.ts"),
    takes: ["scope", "idTokenFor"],
    trust: () => import("./gcp/trust.ts"),
  },
  azure: {
    settings: () => import("./azure/settings.ts"),
    token: () => import("./azure/token.ts"),
    takes: ["scope"],
    check: () => import("./azure/token.ts"),
    trust: () => import("./azure/trust.ts"),
  },
  vault: {
    settings: () => import("./vault/settings.ts"),
    token: () => import("./vault/token.ts"),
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
