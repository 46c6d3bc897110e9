/**
 * Get and verify Cursor cloud agent tokens in a Deno program. Node's entry is `library/node.ts`.
 * @module
 */
import { getCACertificates } from "node:tls";
import * as v from "valibot";
import { findSocket } from "./identity/agent_socket.ts";
import { getToken } from "./identity/get_token.ts";
import type { Token } from "./identity/token_request.ts";
import { issueThrough } from "./library/issue.ts";
import { maybeText, parseOptions } from "./library/options.ts";
import type { IssueOptions, PortableVerifyOptions, Verify } from "./library/types.ts";
import { createVerifierOn } from "./library/verifier.ts";
import { openKeyFile } from "./service/keys.ts";
import { ReplayFolder } from "./service/replay_folder.ts";
import { findCacheDir, usableCacheDir } from "./system/cache_dir.ts";
import { readCertificates } from "./system/certificates.ts";
import type { Env } from "./system/env.ts";
import { attempt } from "./system/errors.ts";
import { createClient } from "./system/http_client.ts";
import { readNamedFile } from "./system/read.ts";
import { bareHost } from "./system/url.ts";
import type { PolicyLayer } from "./verify/policy.ts";
import { readStatedPolicy } from "./verify/policy_file.ts";

export * from "./library/common.ts";
export type { IssueOptions, Token };

const hostEnv: Env = (name) => Deno.env.get(name) || undefined;

/** Gets a token as `cursor-id issue` does, through the same cache. Throws `CursorIdError`. */
export function issueToken(options: IssueOptions): Promise<Token> {
  return issueThrough((request) => {
    const socket = findSocket(hostEnv, request.socket);
    const cacheDir = request.noCache ? undefined : usableCacheDir(hostEnv);
    return getToken({ socket, cacheDir }, request);
  }, options);
}

export interface VerifyOptions extends PortableVerifyOptions {
  /** A file of PEM certificates to trust besides the system's. */
  caFile?: string;
}

/**
 * Makes a function that judges tokens as `cursor-id verify` does. Throws `CursorIdError` if the
 * policy has no audience or no owner. Without a `replayStore`, `once` uses the cache folder.
 */
export function createVerifier(options: VerifyOptions): Verify {
  parseOptions(v.object({ caFile: maybeText }, "must be an object"), options);
  const { caFile, ...shared } = options;
  const own = caFile ? [readCertificates(caFile)] : [];
  return createVerifierOn({
    env: hostEnv,
    fetch: createClient((url) => Deno.createHttpClient(clientOptions(url, own))).fetch,
    openFile: openKeyFile,
    replayStore: () => new ReplayFolder(findCacheDir(hostEnv)),
    caHint: "add its CA to the system's store, or name it with `caFile`",
  }, shared);
}

/** The commands choose their CAs and proxy through variables, but a host program's are not ours to set. */
function clientOptions(url: URL, certificates: string[]): Deno.CreateHttpClientOptions {
  // Plain HTTP must stay on this machine, so the server is named as its own proxy.
  if (url.protocol === "http:") {
    return { proxy: { transport: "tcp", hostname: bareHost(url), port: Number(url.port || 80) } };
  }
  // Without --allow-sys, Deno's own list has to do.
  return { caCerts: [...attempt(() => getCACertificates("system")) ?? [], ...certificates] };
}

/** Reads a policy file into options for `createVerifier`. */
export function readPolicyFile(path: string): PolicyLayer {
  return readStatedPolicy(path, readNamedFile);
}
