/**
 * Verify Cursor cloud agent tokens in a Node program.
 * @module
 */
import { closeSync, openSync, readSync } from "node:fs";
import process from "node:process";
import { usageError } from "../system/errors.ts";
import { readText } from "../system/read.ts";
import { MAX_KEY_SET_BYTES } from "../verify/key_source.ts";
import type { PolicyLayer } from "../verify/policy.ts";
import { readPolicy } from "../verify/policy_file.ts";
import type { PortableVerifyOptions, Verify } from "./types.ts";
import { createVerifierOn, type Runtime } from "./verifier.ts";

export { CursorIdError, type ErrorKind } from "../system/errors.ts";
export type { Rule } from "../verify/rule.ts";
export { type Claims, type Failure, statusOf, type Verdict } from "../verify/verdict.ts";
export type {
  KeyCache,
  PortableVerifyOptions as VerifyOptions,
  ReplayStore,
  Verify,
} from "./types.ts";

const NODE: Runtime = {
  env: (name) => process.env[name] || undefined,
  fetch: (url, init) => fetch(url, init),
  openFile: (path) => () => readFile(path, MAX_KEY_SET_BYTES),
  // A store in memory would let a token in once for each worker, and again after a restart.
  replayStore() {
    throw usageError("`once` needs a `replayStore` that all of the service's processes share");
  },
  caHint: "name its CA in NODE_EXTRA_CA_CERTS, or pass a `fetch` that trusts it",
};

/**
 * Makes a function that judges tokens as `cursor-id verify` does. Throws `CursorIdError` if the
 * policy has no audience or no owner.
 */
export function createVerifier(options: PortableVerifyOptions): Verify {
  return createVerifierOn(NODE, options);
}

/** Reads a policy file into options for `createVerifier`. */
export function readPolicyFile(path: string): PolicyLayer {
  return readPolicy(path, readFile);
}

function readFile(path: string, maxBytes: number): string {
  const file = openSync(path, "r");
  try {
    return readText({ readSync: (buffer) => readSync(file, buffer) || null }, maxBytes);
  } finally {
    closeSync(file);
  }
}
