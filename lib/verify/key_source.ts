import type { JWK } from "jose";
import type { Deadline } from "../system/deadline.ts";
import { attempt, CursorIdError, usageError } from "../system/errors.ts";
import { httpsRequest, readCertificates, secureUrl, unusableReply } from "../system/https.ts";
import { isObject, type JsonObject, parseJsonObject } from "../system/json.ts";
import { complaintOf, reading, readNamedFile } from "../system/read.ts";
import { retry } from "../system/retry.ts";
import { MIB } from "../system/text.ts";

const FETCH_ATTEMPTS = 3;

/** Where an issuer's public keys come from. */
export interface KeySource {
  /** Everything that makes these keys trustworthy; absent if they are not worth caching. */
  cacheKey?: unknown[];
  load(deadline: Deadline): Promise<JWK[]>;
}

export interface KeySourceOptions {
  /** A key set's file or URL, instead of discovery. */
  jwks?: string;
  /** PEM certificates to trust besides the system's. */
  caFile?: string;
}

export function keySource(issuer: string, { jwks, caFile }: KeySourceOptions = {}): KeySource {
  if (jwks && !/^[a-z]+:\/\//i.test(jwks)) return fileSource(jwks);
  const certificates = caFile && readCertificates(caFile);
  const keysUrl = jwks ? secureUrl(jwks, "--jwks") : undefined;
  const start = keysUrl ??
    secureUrl(`${issuer.replace(/\/$/, "")}/.well-known/openid-configuration`, "the issuer");
  return {
    cacheKey: ["keys", issuer, start.href, certificates],
    async load(deadline) {
      const get = <T>(url: URL, read: (document: JsonObject) => T) =>
        fetchDocument(url, read, { deadline, certificates });
      return await get(
        keysUrl ?? await get(start, (found) => keysUrlIn(found, issuer)),
        signingKeysIn,
      );
    },
  };
}

function fileSource(path: string): KeySource {
  const read = () =>
    reading(`the key set ${path}`, () => signingKeysIn(parseJsonObject(readNamedFile(path, MIB))));
  const first = read();
  if (first.length === 0) throw usageError(`the key set ${path} has no RSA signing key`);
  // A pipe can be read only once; a file is read again so that a server sees it change.
  const isFile = path !== "/dev/stdin" && attempt(() => Deno.statSync(path).isFile);
  return { load: () => Promise.resolve().then(() => isFile ? read() : first) };
}

function keysUrlIn(discovery: JsonObject, issuer: string): URL {
  if (discovery.issuer !== issuer) {
    const stated = String(JSON.stringify(discovery.issuer)).slice(0, 200);
    throw usageError(`names the issuer ${stated}, which is not exactly "${issuer}"`);
  }
  return secureUrl(String(discovery.jwks_uri), "has a jwks_uri that");
}

/** The keys that may sign a Cursor token. Others can share a `kid` with them, and are dropped. */
function signingKeysIn({ keys }: JsonObject): JWK[] {
  if (!Array.isArray(keys)) throw usageError('has no "keys" list');
  return keys.filter(isObject)
    .filter(({ kty, use = "sig", alg = "RS256", key_ops: operations = ["verify"] }) =>
      kty === "RSA" && use === "sig" && alg === "RS256" && [operations].flat().includes("verify")
    )
    .map(({ kid, n, e }) => ({ kty: "RSA", kid, n, e }) as JWK);
}

async function fetchDocument<T>(
  url: URL,
  read: (document: JsonObject) => T,
  { deadline, certificates }: { deadline: Deadline; certificates?: string },
): Promise<T> {
  async function fetchOnce(limitMs: number): Promise<string> {
    deadline.report(`fetching ${url.origin}${url.pathname}`);
    const { status, text, retry } = await httpsRequest(url, { limitMs, certificates });
    if (status === 200) return text;
    const hint = retry
      ? "try again later"
      : "check --issuer and --jwks; redirects are not followed";
    const message = `${url.origin}${url.pathname} answered ${status}`;
    throw new CursorIdError("unreachable", message, { hint, retry });
  }
  const text = await retry(fetchOnce, deadline, { attempts: FETCH_ATTEMPTS });
  try {
    return read(parseJsonObject(text));
  } catch (error) {
    throw unusableReply(url, complaintOf(error));
  }
}
