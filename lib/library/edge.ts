/**
 * Verify Cursor cloud agent tokens in a runtime that has only the web's APIs, such as workerd.
 * @module
 */
import { usageError } from "../system/errors.ts";
import type { PortableVerifyOptions, Verify } from "./types.ts";
import { createVerifierOn, type Runtime } from "./verifier.ts";

export * from "./common.ts";
export type { PortableVerifyOptions as VerifyOptions };

const EDGE: Runtime = {
  env: () => undefined,
  fetch: (url, init) => fetch(url, init),
  openFile() {
    throw usageError("cannot be read in a runtime without files", "give `jwks` the set or its URL");
  },
  caHint: "pass a `fetch` that trusts its CA",
  endsWorkWithRequest: true,
};

/**
 * Makes a function that judges tokens as `cursor-id verify` does. Throws `CursorIdError` if the
 * policy has no audience or no owner.
 */
export function createVerifier(options: PortableVerifyOptions): Verify {
  return createVerifierOn(EDGE, options);
}
