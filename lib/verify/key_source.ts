import type { JWK } from "jose";
import { type Deadline, TIMED_OUT, within } from "../system/deadline.ts";
import { CursorIdError, usageError } from "../system/errors.ts";
import { type HttpReply, unusableReply } from "../system/http_request.ts";
import { isObject, type JsonObject, parseJsonObject } from "../system/json.ts";
import { complaintOf, reading } from "../system/read.ts";
import { retry } from "../system/retry.ts";
import { MIB } from "../system/text.ts";
import { secureUrl } from "../system/url.ts";

const FETCH_ATTEMPTS = 3;
export const MAX_KEY_SET_BYTES: number = MIB;

/** Where an issuer's public keys come from. */
export interface KeySource {
  /** Tells these keys from another source's in a cache; absent if they are not worth caching. */
  name?: string;
  load(deadline: Deadline): Promise<JWK[]>;
}

/** How the runtime reaches keys. */
export interface KeyAccess {
  get(url: URL, limitMs: number): Promise<HttpReply>;
  /** Reads a file, and returns a way to get its latest text. */
  open(path: string): () => string;
}

/** The key set `jwks`, or the one in that file or at that URL, or else the one that discovery names. */
export function keySource(
  issuer: string,
  access: KeyAccess,
  jwks?: string | JsonObject,
): KeySource {
  if (typeof jwks === "object") return localSource("the key set", () => jwks);
  if (jwks && !/^[a-z]+:\/\//i.test(jwks)) return fileSource(jwks, access);
  const keysUrl = jwks ? secureUrl(jwks, "--jwks") : undefined;
  const start = keysUrl ??
    secureUrl(`${issuer.replace(/\/$/, "")}/.well-known/openid-configuration`, "the issuer");
  return {
    name: `${issuer} ${start.href}`,
    async load(deadline) {
      const get = <T>(url: URL, read: (document: JsonObject) => T) =>
        fetchDocument(url, read, { deadline, access });
      return await get(
        keysUrl ?? await get(start, (found) => keysUrlIn(found, issuer)),
        signingKeysIn,
      );
    },
  };
}

function fileSource(path: string, access: KeyAccess): KeySource {
  const name = `the key set ${path}`;
  const latestText = reading(name, () => access.open(path));
  return localSource(name, () => parseJsonObject(latestText()));
}

function localSource(name: string, latest: () => JsonObject): KeySource {
  const read = () => reading(name, () => signingKeysIn(latest()));
  if (read().length === 0) throw usageError(`${name} has no RSA signing key`);
  return { load: () => Promise.resolve().then(read) };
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
  { deadline, access }: { deadline: Deadline; access: KeyAccess },
): Promise<T> {
  async function ask(): Promise<string> {
    deadline.report(`fetching ${url.origin}${url.pathname}`);
    const { status, text, retry } = await access.get(url, deadline.remainingMs);
    if (status === 200) return text;
    const hint = retry
      ? "try again later"
      : "check --issuer and --jwks; redirects are not followed";
    const message = `${url.origin}${url.pathname} answered ${status}`;
    throw new CursorIdError("unreachable", message, { hint, retry });
  }
  // Halfway, a slow issuer and a stuck connection look alike: ask again, and still hear the first.
  async function askPatiently(): Promise<string> {
    const first = ask();
    const early = await within(deadline.remainingMs / 2, first);
    return early === TIMED_OUT ? Promise.any([first, ask()]).catch(() => first) : early;
  }
  const text = await retry(askPatiently, deadline, { attempts: FETCH_ATTEMPTS });
  try {
    return read(parseJsonObject(text));
  } catch (error) {
    throw unusableReply(url, complaintOf(error));
  }
}
