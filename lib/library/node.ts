/**
 * Get and verify Cursor cloud agent tokens in a Node program.
 * @module
 */
import { closeSync, openSync, readSync, statSync } from "node:fs";
import process from "node:process";
import { findSocketOn } from "../identity/agent_socket.ts";
import { credentialThrough } from "../identity/cached_credential.ts";
import { tokenRecipe } from "../identity/get_token.ts";
import type { Token } from "../identity/token_request.ts";
import { usageError } from "../system/errors.ts";
import { readText } from "../system/read.ts";
import { MAX_KEY_SET_BYTES } from "../verify/key_source.ts";
import type { PolicyLayer } from "../verify/policy.ts";
import { readStatedPolicy } from "../verify/policy_file.ts";
import { issueThrough } from "./issue.ts";
import { MemoryCache } from "./memory_cache.ts";
import { NODE_SOCKETS } from "./node_socket.ts";
import type { IssueOptions, PortableVerifyOptions, Verify } from "./types.ts";
import { createVerifierOn, type Runtime } from "./verifier.ts";

export * from "./common.ts";
export type { IssueOptions, PortableVerifyOptions as VerifyOptions, Token };

const NODE: Runtime = {
  env: (name) => process.env[name] || undefined,
  fetch: (url, init) => fetch(url, init),
  openFile: openKeyFile,
  caHint: "name its CA in NODE_EXTRA_CA_CERTS, or pass a `fetch` that trusts it",
};

const tokens = new MemoryCache<Token>();

/** Gets a token as `cursor-id issue` does, cached in this process. Throws `CursorIdError`. */
export function issueToken(options: IssueOptions): Promise<Token> {
  return issueThrough((request) => {
    const socket = findSocketOn(NODE_SOCKETS, NODE.env, request.socket);
    const slotOf = (key: unknown[]) => request.noCache ? undefined : tokens.slotOf(key);
    return credentialThrough({ socket, slotOf }, tokenRecipe(socket, request));
  }, options);
}

/**
 * Makes a function that judges tokens as `cursor-id verify` does. Throws `CursorIdError` if the
 * policy has no audience or no owner.
 */
export function createVerifier(options: PortableVerifyOptions): Verify {
  return createVerifierOn(NODE, options);
}

/** Reads a policy file into options for `createVerifier`. */
export function readPolicyFile(path: string): PolicyLayer {
  return readStatedPolicy(path, readFile);
}

/** A pipe can be read only once, and opening one later would block the whole service. */
function openKeyFile(path: string): () => string {
  const piped = statSync(path).isFile() ? undefined : readFile(path, MAX_KEY_SET_BYTES);
  return () => {
    if (piped !== undefined) return piped;
    if (!statSync(path).isFile()) throw usageError("is not a regular file");
    return readFile(path, MAX_KEY_SET_BYTES);
  };
}

function readFile(path: string, maxBytes: number): string {
  const file = openSync(path, "r");
  try {
    return readText({ readSync: (buffer) => readSync(file, buffer) || null }, maxBytes);
  } finally {
    closeSync(file);
  }
}
