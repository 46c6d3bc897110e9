import type { Deadline } from "../../system/deadline.ts";
import { MINUTE } from "../../system/duration.ts";
import { type Env, userHome } from "../../system/env.ts";
import { attempt, CursorIdError, hintOf, usageError } from "../../system/errors.ts";
import { fingerprint } from "../../system/fingerprint.ts";
import { parseJsonObject } from "../../system/json.ts";
import { removeLeftoversOf } from "../../system/leftovers.ts";
import { acquireLock } from "../../system/lock.ts";
import { makeFolder } from "../../system/owner.ts";
import { dirname } from "../../system/paths.ts";
import { complaintOf, readFoundFile } from "../../system/read.ts";
import { KIB, MIB, shellCommand } from "../../system/text.ts";
import { cannotWrite, writeAll, writeAtomic } from "../../system/write.ts";

export const DEFAULT_ACCOUNT = "default";
const FORMAT = 1;
/** How much longer the next tokens may be, and still fit in the space that was reserved. */
const SPARE_BYTES = 8 * KIB;
/** How long a refresh token that was refused, but not as `invalid_grant`, is left alone. */
const REFUSAL_PAUSE_MS = 15 * MINUTE;

export interface Tokens {
  access: string;
  refresh?: string;
  /** Milliseconds since 1970, like `expiresAt`. */
  obtainedAt: number;
  expiresAt?: number;
}

export interface OAuthClient {
  id: string;
  secret?: string;
  authMethod: "none" | "client_secret_basic" | "client_secret_post";
  /** With Basic, the provider wants `client_id` in the body as well. */
  repeatsId?: true;
  /** Set for a client that was registered beforehand, which the next login uses again. */
  fixedRedirectUri?: string;
}

/** What the user said with `--resource`, `--issuer` and `--param`. The next login uses it again. */
export interface Choices {
  /** A URI, or "none". */
  resource?: string;
  issuer?: string;
  params?: Record<string, string>;
}

/** A change to our usual requests that a provider turned out to need. */
export type Workaround =
  | "numeric_redirect"
  | "no_offline_access"
  | "no_prompt"
  | "no_resource"
  | "no_resource_at_refresh"
  | "scope_at_refresh";

/** Everything that a refresh needs, so that the MCP server has no say in where tokens go later. */
export interface SignIn {
  url: string;
  account: string;
  provider: { issuer: string; token_endpoint: string; revocation_endpoint?: string };
  resource?: string;
  client: OAuthClient;
  scopes: string[];
  /** Tells one login from the next, which may be another user's. A refresh leaves it as it is. */
  signedInAt?: number;
  caFile?: string;
  choices?: Choices;
  workarounds?: Workaround[];
  /** When and why the provider refused the last refresh, which ends the sign-in. */
  refusal?: { at: number; reason: string };
  /** Absent once the provider has called the grant invalid. */
  tokens?: Tokens;
}

/** The refresh token, if there is one that may be sent now. */
export function refreshTokenOf({ tokens, refusal }: SignIn): string | undefined {
  const isPaused = refusal && Math.abs(Date.now() - refusal.at) < REFUSAL_PAUSE_MS;
  return isPaused ? undefined : tokens?.refresh;
}

export function storeDir(env: Env): string {
  const stated = env("XDG_STATE_HOME");
  return `${stated?.startsWith("/") ? stated : `${userHome(env)}/.local/state`}/cursor-id/mcp`;
}

/** The path of every sign-in in the store. */
export function storedPaths(env: Env): string[] {
  const dir = storeDir(env);
  try {
    return [...Deno.readDirSync(dir)].filter(({ name }) => /^\w+\.json$/.test(name))
      .map(({ name }) => `${dir}/${name}`).sort();
  } catch (error) {
    if (error instanceof Deno.errors.NotFound) return [];
    throw usageError(`${dir} ${complaintOf(error)}`);
  }
}

export function readSignIn(path: string): SignIn | undefined {
  try {
    const { version, ...stored } = parseJsonObject(readFoundFile(path, { maxBytes: MIB }));
    if (typeof version === "number" && version > FORMAT) {
      throw usageError("was written by a newer cursor-id", "upgrade cursor-id");
    }
    if (version !== FORMAT || !isWhole(stored)) throw usageError("is not a sign-in");
    return stored;
  } catch (error) {
    if (error instanceof Deno.errors.NotFound) return undefined;
    const hint = hintOf(error) ??
      `remove it with ${shellCommand("rm", path)}, and sign in again`;
    throw new CursorIdError("failed", `${path} ${complaintOf(error)}`, { hint });
  }
}

function isWhole(stored: object): stored is SignIn {
  const { url, account, provider, resource, client, scopes, tokens } = stored as Partial<SignIn>;
  const urls = [url, provider?.token_endpoint];
  const texts = [
    account,
    provider?.issuer,
    resource ?? "",
    client?.id,
    tokens ? tokens.access : "",
  ];
  return [...urls, ...texts].every((text) => typeof text === "string") && Array.isArray(scopes) &&
    urls.every((text) => URL.canParse(String(text)));
}

/** The file of one account's sign-in at one URL. */
export class SignInFile {
  readonly url: URL;
  readonly account: string;
  readonly path: string;
  #lock: string;

  constructor(env: Env, { url, account = DEFAULT_ACCOUNT }: { url: URL; account?: string }) {
    this.url = url;
    this.account = account;
    const stem = `${storeDir(env)}/${fingerprint(JSON.stringify([url.href, account]))}`;
    this.path = `${stem}.json`;
    this.#lock = `${stem}.lock`;
  }

  read(): SignIn | undefined {
    const signIn = readSignIn(this.path);
    // The file's name is no proof: two URLs can have one fingerprint.
    if (!signIn || (signIn.url === this.url.href && signIn.account === this.account)) return signIn;
    throw new CursorIdError("failed", `${this.path} holds the sign-in of another URL or account`);
  }

  /** Every change needs this. It returns the release. The lock file stays, as others may wait on it. */
  async lock(deadline: Deadline): Promise<() => void> {
    try {
      makeFolder(dirname(this.path));
    } catch (error) {
      throw cannotWrite(this.path, error);
    }
    const release = await acquireLock(this.#lock, deadline);
    attempt(() => removeLeftoversOf(this.path));
    return release;
  }

  async locked<T>(deadline: Deadline, work: () => T | Promise<T>): Promise<T> {
    const release = await this.lock(deadline);
    try {
      return await work();
    } finally {
      release();
    }
  }

  write(signIn: SignIn): void {
    // If a power cut undid this, the spent refresh token would be back.
    writeAtomic(this.path, textOf(signIn), { durable: true });
  }

  /** Writes the sign-in with blank space after it, for `writeReserved`. */
  reserve(signIn: SignIn): void {
    writeAtomic(this.path, textOf(signIn) + " ".repeat(SPARE_BYTES), { durable: true });
  }

  /** Like `write`, but if there is no room for a second file, it overwrites the reserved one. */
  writeReserved(signIn: SignIn): void {
    try {
      this.write(signIn);
    } catch (error) {
      if (!attempt(() => this.#overwrite(signIn))) throw error;
    }
  }

  #overwrite(signIn: SignIn): boolean {
    const bytes = new TextEncoder().encode(textOf(signIn));
    const file = Deno.openSync(this.path, { write: true });
    try {
      const padded = new Uint8Array(file.statSync().size).fill(" ".charCodeAt(0));
      if (bytes.length > padded.length) return false;
      padded.set(bytes);
      writeAll(file, padded);
      file.syncSync();
      return true;
    } finally {
      file.close();
    }
  }

  remove(): void {
    try {
      Deno.removeSync(this.path);
    } catch (error) {
      throw cannotWrite(this.path, error);
    }
  }
}

function textOf(signIn: SignIn): string {
  return `${JSON.stringify({ version: FORMAT, ...signIn }, null, 2)}\n`;
}
