import { cachedCredential } from "../../identity/cached_credential.ts";
import type { Expiring } from "../../system/cache.ts";
import { readCertificates } from "../../system/certificates.ts";
import { now } from "../../system/clock.ts";
import type { Deadline } from "../../system/deadline.ts";
import { CursorIdError, usageError } from "../../system/errors.ts";
import { retry } from "../../system/retry.ts";
import { cacheKeyOf, kindOf } from "../table.ts";
import type { Target, TargetRequest } from "../target.ts";
import { targetToken } from "../token.ts";
import { valueIn } from "./value_in_secret.ts";
import { type EnvVariable, sourceOf, type StoreKey, VALUE_KEPT_MS } from "./variable.ts";

/** Each fetch holds a connection and a lock, and a Mac allows a process 256 open files. */
const MAX_AT_ONCE = 32;

interface Source {
  key: StoreKey;
  name: string;
}

/** Fetches each secret once and signs in to each target once, however many variables need them. */
export class Resolver {
  #targets: Target[];
  #request: TargetRequest;
  /** The same, with a cache that is in memory or else with none. */
  #valueRequest: TargetRequest;
  #started = new Map<string, Promise<unknown>>();
  #lanes: Promise<unknown>[] = [];

  /** Without `cacheDir`, every value comes from its server, though a sign-in may be cached. */
  constructor(targets: Target[], request: TargetRequest, cacheDir?: string) {
    this.#targets = targets;
    this.#request = request;
    this.#valueRequest = { ...request, agent: { ...request.agent, cacheDir } };
  }

  /** A value, with the time for which it may be reused. A failure's message names the variable. */
  async valueOf(variable: EnvVariable): Promise<Expiring<string>> {
    try {
      const target = this.#targets.find(({ name }) => name === variable.target);
      if (!target) throw usageError(`there is no target named ${variable.target}`);
      const source = sourceOf(variable);
      const entry = await this.#once(
        [target.name, source],
        () => this.#inTurn(() => source ? this.#secret(target, source) : this.#token(target)),
      );
      return { ...entry, value: valueIn(entry.value, variable.field) };
    } catch (error) {
      if (!(error instanceof CursorIdError)) throw error;
      throw new CursorIdError(error.kind, `${variable.name}: ${error.message}`, error);
    }
  }

  /** A variable cannot be renewed, so its token starts with at least half of its life. */
  async #token(target: Target): Promise<Expiring<string>> {
    const entry = await targetToken(target, { ...this.#valueRequest, minTtlMs: "half" });
    return { ...entry, value: entry.value.token, lifetimeMs: entry.lifetimeMs / 2 };
  }

  #secret(target: Target, source: Source): Promise<Expiring<string>> {
    const { agent, env, deadline } = this.#valueRequest;
    return cachedCredential(agent, {
      key: ["secret", cacheKeyOf(target, env), source],
      minRemainingMs: () => 0,
      deadline,
      obtain: async (deadline) => ({
        obtainedAt: now(),
        value: await this.#fetch(target, source, deadline),
        lifetimeMs: VALUE_KEPT_MS,
      }),
    });
  }

  async #fetch(target: Target, { key, name }: Source, deadline: Deadline): Promise<string> {
    const store = await kindOf(target).stores?.[key]?.();
    if (!store) throw usageError(`a target of type ${target.type} has no "${key}"`);
    const scope = store.scopeOf?.(name);
    const certificates = target.ca_file && readCertificates(target.ca_file);
    const { agent, env } = this.#request;
    const signIn = async (fresh: boolean) => {
      const obtain = async () => {
        const patience = fresh ? deadline.shortTry() : deadline;
        const request = { ...this.#request, scope, fresh, deadline: patience };
        if (store.signIn) {
          return { credential: await store.signIn(target, request), isShared: true };
        }
        const { value, lifetimeMs } = await targetToken(target, request);
        return { credential: value.token, isShared: lifetimeMs > 0 };
      };
      const first = await this.#once(["sign-in", target.name, scope, fresh], obtain);
      // Vault can limit a token to a few uses. Then each secret needs a token of its own.
      return (first.isShared ? first : await obtain()).credential;
    };
    const readWith = (credential: unknown) =>
      retry((limitMs) => {
        deadline.report(`reading ${name} from ${target.name}`);
        return store.read(name, { target, env, credential, connection: { limitMs, certificates } });
      }, deadline);

    const credential = await signIn(false);
    try {
      return await readWith(credential);
    } catch (error) {
      // A cached credential may have been revoked, or be older than the grant that it needs.
      const isRefusal = error instanceof CursorIdError && error.kind === "forbidden";
      if (!isRefusal || !agent.cacheDir) throw error;
      return await readWith(await signIn(true).catch(() => Promise.reject(error)));
    }
  }

  #once<T>(parts: unknown[], work: () => Promise<T>): Promise<T> {
    const key = JSON.stringify(parts);
    if (!this.#started.has(key)) this.#started.set(key, work());
    return this.#started.get(key) as Promise<T>;
  }

  /** Starts `work` at once, or if too many have begun, after the earliest of them. */
  #inTurn<T>(work: () => Promise<T>): Promise<T> {
    const earliest = this.#lanes.length < MAX_AT_ONCE ? undefined : this.#lanes.shift();
    const result = earliest ? earliest.then(work, work) : work();
    this.#lanes.push(result);
    return result;
  }
}
