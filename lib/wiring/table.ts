// How a program is handed a credential. lib/targets/table.ts says how one is got.
import type { EnvChanges } from "../system/env.ts";
import { kindOf } from "../targets/table.ts";
import type { Keys, Target } from "../targets/target.ts";
import type { ExecSession } from "./exec/session.ts";
import type { EditedFile, Editor, Machine, NonEmpty, Wiring } from "./setup/wiring.ts";

/** One program, or one family of them. Each part is loaded only by the command that needs it. */
export interface Program {
  /** Whether it can use a target of this type. */
  serves(type: string): boolean;
  /** The keys that it adds to those targets in the targets file. */
  keys?(): Promise<{ KEYS: Keys }>;
  /** For `setup`. */
  setup?(): Promise<{
    /** Its lasting hooks. */
    wire(targets: NonEmpty<Target>, machine: Machine): Wiring;
    /** Carries out the edits that name its `editor`. */
    edit?: Editor;
    /** The user's files in which to look for its hooks, if the record of them is lost. */
    editedFiles?(machine: Machine, targets: Target[]): EditedFile[];
  }>;
  /** The record of a setup stores this name, so it must never change. */
  editor?: string;
  /** For `exec`: the variables that lead one command to a target. The first row that serves it counts. */
  exec?(): Promise<{ prepare(target: Target, session: ExecSession): Promise<EnvChanges> }>;
  /** Credentials in the environment that it would use instead of ours. */
  rivals?: string[];
}

export const PROGRAMS: Record<string, Program> = {
  aws: {
    serves: (type) => type === "aws",
    setup: () => import("./aws/setup.ts"),
    editor: "aws-cache",
    exec: () => import("./aws/exec.ts"),
    rivals: [
      "AWS_ACCESS_KEY_ID",
      "AWS_SECRET_ACCESS_KEY",
      "AWS_SESSION_TOKEN",
      "AWS_SECURITY_TOKEN",
      "AWS_CREDENTIAL_EXPIRATION",
      "AWS_ACCESS_KEY",
      "AWS_SECRET_KEY",
    ],
  },
  gcloud: {
    serves: (type) => type === "gcp",
    setup: () => import("./gcloud/setup.ts"),
    editor: "gcloud",
    exec: () => import("./gcloud/exec.ts"),
    rivals: [
      "CLOUDSDK_AUTH_ACCESS_TOKEN",
      "CLOUDSDK_AUTH_ACCESS_TOKEN_FILE",
      "GOOGLE_CREDENTIALS",
      "GOOGLE_OAUTH_ACCESS_TOKEN",
    ],
  },
  azure: {
    serves: (type) => type === "azure",
    setup: () => import("./azure/setup.ts"),
    exec: () => import("./azure/exec.ts"),
    rivals: [
      "AZURE_CLIENT_SECRET",
      "AZURE_CLIENT_CERTIFICATE_PATH",
      "AZURE_USERNAME",
      "AZURE_PASSWORD",
      "AZURE_FEDERATED_TOKEN_FILE",
      "ARM_CLIENT_SECRET",
      "ARM_CLIENT_SECRET_FILE_PATH",
      "ARM_CLIENT_CERTIFICATE",
      "ARM_CLIENT_CERTIFICATE_PATH",
      "ARM_OIDC_TOKEN",
      "ARM_OIDC_TOKEN_FILE_PATH",
    ],
  },
  vault: {
    serves: (type) => type === "vault",
    setup: () => import("./vault/setup.ts"),
    exec: () => import("./vault/exec.ts"),
  },
  kubectl: {
    serves: (type) => type === "kubernetes",
    setup: () => import("./kubectl/setup.ts"),
    editor: "kubectl",
    exec: () => import("./kubectl/exec.ts"),
  },
  git: {
    serves: hasToken,
    keys: () => import("./git/places.ts"),
    setup: () => import("./git/setup.ts"),
    editor: "git",
  },
  docker: {
    serves: (type) => hasToken(type) || kindOf({ type }).registry !== undefined,
    keys: () => import("./docker/registries.ts"),
    setup: () => import("./docker/setup.ts"),
    editor: "docker",
  },
  tokenFile: { serves: hasToken, exec: () => import("./token_file/exec.ts") },
};

function hasToken(type: string): boolean {
  return kindOf({ type }).token !== undefined;
}
