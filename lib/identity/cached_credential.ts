import { CacheSlot, type Expiring, remainingMs } from "../system/cache.ts";
import type { Deadline } from "../system/deadline.ts";
import { SECOND } from "../system/duration.ts";
import { CursorIdError } from "../system/errors.ts";
import { type AgentSocket, socketInstance, waitForSocket } from "./agent_socket.ts";

/** The agent that credentials come from, and where they are kept. */
export interface Agent {
  socket: AgentSocket;
  /** Undefined turns the cache off. */
  cacheDir?: string;
}

export interface CredentialRecipe<T> {
  /** Everything that shapes the credential, apart from the agent. Without it, none is cached. */
  key?: unknown[];
  obtain(deadline: Deadline): Promise<Expiring<T>>;
  /** How much of its life a cached credential must have left. */
  minRemainingMs(lifetimeMs: number): number;
  /** Never settle for less than that, even if renewal is failing. */
  isStrict?: boolean;
  /** Skip the cached credential, but store the new one. */
  fresh?: boolean;
  deadline: Deadline;
}

/** The place of one credential in a cache. */
export type CredentialSlot<T> = Pick<CacheSlot<T>, "read" | "write" | "exclusively">;

/** A credential that this agent's processes share: one obtains it while the others wait. */
export function cachedCredential<T>(
  { socket, cacheDir }: Agent,
  recipe: CredentialRecipe<T>,
): Promise<Expiring<T>> {
  const slotOf = (key: unknown[]) => cacheDir ? new CacheSlot<T>(cacheDir, key) : undefined;
  return credentialThrough({ socket, slotOf }, recipe);
}

/** The same through any cache. Where `slotOf` gives no slot, nothing is cached. */
export async function credentialThrough<T>(
  source: { socket: AgentSocket; slotOf(key: unknown[]): CredentialSlot<T> | undefined },
  recipe: CredentialRecipe<T>,
): Promise<Expiring<T>> {
  const { socket, slotOf } = source;
  const { deadline, key } = recipe;
  const instance = socketInstance(socket) ?? await waitForSocket(socket, deadline);
  const slot = key && slotOf([instance, ...key]);
  if (!slot) return recipe.obtain(deadline);

  const lifeOf = (entry: Expiring<T>) => remainingMs(entry, socket.runtime.now());
  const renew = async (deadline: Deadline) => {
    const renewed = await recipe.obtain(deadline);
    slot.write(renewed);
    return renewed;
  };
  if (recipe.fresh) return renew(deadline);

  const cached = slot.read();
  if (cached && lifeOf(cached) >= recipe.minRemainingMs(cached.lifetimeMs)) {
    deadline.report("using the cached credential");
    return cached;
  }

  const fallback = recipe.isStrict ? undefined : cached;
  const patience = fallback ? deadline.shortTry() : deadline;
  try {
    return await slot.exclusively(patience, async () => {
      const latest = slot.read();
      const wasRenewed = latest && latest.obtainedAt.wallMs !== cached?.obtainedAt.wallMs;
      return wasRenewed ? latest : await renew(patience);
    });
  } catch (error) {
    if (!fallback || !(error instanceof CursorIdError) || !error.retry) throw error;
    if (socketInstance(socket) === instance && lifeOf(fallback) > SECOND) {
      deadline.report(`${error.message}; using the cached credential`);
      return fallback;
    }
    return credentialThrough(source, { ...recipe, isStrict: true });
  }
}
