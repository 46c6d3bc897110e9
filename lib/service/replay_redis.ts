import type { RedisOptions, Valkey } from "iovalkey";
import { readCertificates } from "../system/certificates.ts";
import { TIMED_OUT, within } from "../system/deadline.ts";
import { SECOND } from "../system/duration.ts";
import { processEnv } from "../system/env.ts";
import { attempt, CursorIdError, reasonOf } from "../system/errors.ts";
import { loadSystemCas } from "../system/http_client.ts";
import type { ReplayStore } from "../verify/replay_store.ts";
import { PASSWORD_VARIABLE, type RedisAddress } from "./redis_address.ts";

const KEY_PREFIX = "cursor-id:used:";
const ANSWER_LIMIT_MS = 2 * SECOND;
/** Firewalls forget a connection that is idle for some minutes. */
const KEEP_ALIVE_MS = 30 * SECOND;

interface Connection {
  client: Valkey;
  ready: Promise<void>;
}

/**
 * Used tokens, in Redis or Valkey. After any failure the connection is dropped and the next token
 * opens another, which covers a restart, a failover and a peer that has gone silent alike.
 */
export async function openReplayRedis(
  { usesTls, db, ...address }: RedisAddress,
  { password, certificates }: { password?: string; certificates?: string },
): Promise<ReplayStore> {
  const Client = await loadClient();
  const options: RedisOptions = {
    ...address,
    password,
    tls: usesTls ? await tlsOptions(address.host, certificates) : undefined,
    lazyConnect: true,
    keepAlive: KEEP_ALIVE_MS,
    retryStrategy: () => null,
    // It sends INFO, which a user who may only SET is refused.
    enableReadyCheck: false,
  };
  let current: Connection | undefined;

  function connect(): Connection {
    const client = new Client(options);
    client.on("end", () => drop(client));
    const ready = new Promise<void>((resolve, reject) => {
      // The event has the cause; the promise says only that the connection closed.
      client.on("error", reject);
      // The client's own `db` option carries on in database 0 if the choice is refused.
      client.connect().then(() => db ? client.select(db) : undefined).then(() => resolve(), reject);
    });
    return { client, ready };
  }

  function drop(client: Valkey): void {
    if (current?.client !== client) return;
    current = undefined;
    client.disconnect();
  }

  return {
    async record(id, ttlMs) {
      const { client, ready } = current ??= connect();
      try {
        const set = ready.then(() => client.set(KEY_PREFIX + id, "", "PX", ttlMs, "NX"));
        const reply = await within(ANSWER_LIMIT_MS, set);
        if (reply === TIMED_OUT) throw new Error("it did not answer in time");
        return reply === "OK";
      } catch (error) {
        // A socket may report its closing before its error, which the client then drops.
        const cause = client.stream?.errored ?? error;
        drop(client);
        throw storeFailure(`${address.host}:${address.port}`, cause, { password, usesTls });
      }
    },
  };
}

function storeFailure(
  server: string,
  error: unknown,
  { password, usesTls }: { password?: string; usesTls: boolean },
): CursorIdError {
  // A server that does not know a command quotes its arguments.
  const text = error instanceof Error ? error.message : reasonOf(error);
  const reason = password ? text.replaceAll(password, "[password]") : text;
  // That is all that the offline binary's runtime says of a failed handshake.
  const guess = usesTls && reason.endsWith(" UNKNOWN") ? "; is its certificate trusted?" : "";
  return new CursorIdError("unreachable", `the store at ${server} failed: ${reason}${guess}`, {
    hint: `check --once-store, ${PASSWORD_VARIABLE} and, for a private CA, --ca-file`,
  });
}

async function tlsOptions(host: string, certificates?: string): Promise<RedisOptions["tls"]> {
  loadSystemCas();
  const tls = (await import("node:tls")).default;
  // Naming any CA replaces the usual ones, which would not include the system's.
  const usual = (["default", "system"] as const).flatMap((it) => tls.getCACertificates?.(it) ?? []);
  const named = ["DENO_CERT", "NODE_EXTRA_CA_CERTS"]
    .flatMap((name) => processEnv(name) ?? [])
    .flatMap((path) => attempt(() => readCertificates(path)) ?? []);
  const isAddress = /^[\d.]+$|:/.test(host);
  return {
    ca: [...usual, ...named].concat(certificates ?? []),
    servername: isAddress ? undefined : host,
  };
}

/** The client is written for Node, and a bundle has to supply the globals that it expects. */
async function loadClient(): Promise<typeof Valkey> {
  const require = (await import("node:module")).createRequire("file:///");
  Object.assign(globalThis, {
    require,
    process: require("node:process"),
    Buffer: require("node:buffer").Buffer,
    setImmediate: require("node:timers").setImmediate,
  });
  // Its `debug` package would print the password if DEBUG said so, and keep a database on disk.
  Deno.env.delete("DEBUG");
  Reflect.deleteProperty(globalThis, "localStorage");
  return (await import("iovalkey")).default.Valkey;
}
