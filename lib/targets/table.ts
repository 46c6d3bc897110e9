import type { Expiring } from "../system/cache.ts";
import type { Token } from "../identity/mint.ts";
import type { EnvChanges } from "../system/env.ts";
import type { ExecSession } from "./exec/session.ts";
import type { Site, Wiring } from "./setup/wiring.ts";
import type { Settings, Target, TargetRequest, TargetType } from "./target.ts";
import type { TrustKind } from "./trust/kind.ts";

/** One kind of target. Each part is loaded only by the command that needs it. */
export interface Kind {
  /** Its keys in the targets file, and the variables that would win over it. */
  settings(): Promise<{ SETTINGS: Settings }>;
  /** For `token`: its bearer token, uncached. "own" means the agent's token as it is. */
  token?:
    | "own"
    | (() => Promise<{
      obtainToken(target: Target, request: TargetRequest): Promise<Expiring<Token>>;
    }>);
  /** What a request for its token may also say. */
  takes?: ("scope" | "idTokenFor")[];
  /** For `setup`: the hooks of its tools. */
  wiring?(): Promise<{ wire(targets: Target[], site: Site): Wiring }>;
  /** For `exec`: the variables that lead one command to it. */
  exec(): Promise<{ equip(target: Target, session: ExecSession): Promise<EnvChanges> }>;
  /** For `doctor`, where obtaining a token would not show that the other side accepts us. */
  check?(): Promise<{ check(target: Target, request: TargetRequest): Promise<unknown> }>;
  /** For `trust`. */
  trust?(): Promise<{ default: TrustKind }>;
}

export const KINDS: Record<TargetType, Kind> = {
  aws: {
    settings: () => import("./aws/settings.ts"),
    wiring: () => import("./aws/wiring.ts"),
    exec: () => import("./aws/exec.ts"),
    check: async () => ({ check: (await import("./aws/sts.ts")).obtainKeys }),
    trust: () => import("./aws/trust.ts"),
  },
  gcp: {
    settings: () => import("./gcp/settings.ts"),
    token: () => import("./gcp/token.ts"),
    takes: ["scope", "idTokenFor"],
    wiring: () => import("./gcp/wiring.ts"),
    exec: () => import("./gcp/exec.ts"),
    trust: () => import("./gcp/trust.ts"),
  },
  azure: {
    settings: () => import("./azure/settings.ts"),
    token: () => import("./azure/token.ts"),
    takes: ["scope"],
    wiring: () => import("./azure/wiring.ts"),
    exec: () => import("./azure/exec.ts"),
    check: () => import("./azure/token.ts"),
    trust: () => import("./azure/trust.ts"),
  },
  vault: {
    settings: () => import("./vault/settings.ts"),
    token: () => import("./vault/token.ts"),
    wiring: () => import("./vault/wiring.ts"),
    exec: () => import("./vault/exec.ts"),
    trust: () => import("./vault/trust.ts"),
  },
  kubernetes: {
    settings: () => import("./kubernetes/settings.ts"),
    token: "own",
    wiring: () => import("./kubernetes/wiring.ts"),
    exec: () => import("./kubernetes/exec.ts"),
    check: () => import("./kubernetes/check.ts"),
    trust: () => import("./kubernetes/trust.ts"),
  },
  exchange: {
    settings: () => import("./exchange/settings.ts"),
    token: () => import("./exchange/token.ts"),
    takes: ["scope"],
    wiring: () => import("./exchange/wiring.ts"),
    exec: () => import("./oidc/exec.ts"),
  },
  oidc: {
    settings: () => import("./oidc/settings.ts"),
    token: "own",
    exec: () => import("./oidc/exec.ts"),
  },
};
