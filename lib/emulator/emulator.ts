import { attempt, CursorIdError, reasonOf, usageError } from "../system/errors.ts";
import { formatHttpMessage, readHttpMessage } from "../system/http_message.ts";
import { send } from "../system/write.ts";
import type { JsonObject } from "../system/json.ts";
import { agentClaims } from "./agent.ts";
import { type IssuerOptions, startIssuer } from "./issuer.ts";
import { type ApiOptions, refusal, type Reply, type SocketApi, socketApi } from "./socket_api.ts";

export interface EmulatorOptions extends ApiOptions, IssuerOptions {
  /** Defaults to a path in a new private folder. */
  socketPath?: string;
  /** Added to the pretend agent's claims; undefined removes one. */
  claims?: JsonObject;
  maxConnections?: number;
  /** Told each request line with its outcome. */
  log?: (line: string) => void;
}

export interface Emulator {
  socketPath: string;
  issuer: string;
  close(): Promise<void>;
}

/** Starts a stand-in for Cursor's socket and issuer. */
export async function startEmulator(options: EmulatorOptions = {}): Promise<Emulator> {
  const ownDir = options.socketPath ? undefined : makeOwnDir();
  const removeOwnDir = () => attempt(() => ownDir && Deno.removeSync(ownDir, { recursive: true }));
  const issuer = await startIssuer(options).catch((error) => {
    removeOwnDir();
    throw usageError(`cannot start the issuer: ${reasonOf(error)}`, "check --port and --tls-*");
  });
  const socketPath = options.socketPath ?? `${ownDir}/api.sock`;
  const connections = new Set<Deno.Conn>();
  let listener: Deno.Listener | undefined;

  async function close(): Promise<void> {
    for (const connection of connections) attempt(() => connection.close());
    if (listener) {
      listener.close();
      attempt(() => Deno.removeSync(socketPath));
    }
    removeOwnDir();
    await issuer.close();
  }

  try {
    listener = Deno.listen({ transport: "unix", path: socketPath });
  } catch (error) {
    await close();
    const hint = "choose a short --socket path where nothing exists yet";
    throw usageError(`cannot listen on ${socketPath}: ${reasonOf(error)}`, hint);
  }

  const api = socketApi(issuer, { ...options, claims: agentClaims(options.claims) });
  async function accept(listener: Deno.Listener): Promise<void> {
    for await (const connection of listener) {
      const isFull = connections.size >= (options.maxConnections ?? 8);
      if (isFull) options.log?.("connection refused: 503");
      else connections.add(connection);
      // A client that goes away is no fault of ours.
      (isFull ? reply(connection, refusal(503)) : answer(connection, api, options.log))
        .catch(() => {}).finally(() => {
          connections.delete(connection);
          attempt(() => connection.close());
        });
    }
  }
  accept(listener);
  return { socketPath, issuer: issuer.url, close };
}

function makeOwnDir(): string {
  try {
    return Deno.makeTempDirSync({ prefix: "cursor-id-" });
  } catch (error) {
    throw usageError(`cannot make a temporary folder: ${reasonOf(error)}`, "check TMPDIR");
  }
}

async function answer(
  connection: Deno.Conn,
  api: SocketApi,
  log?: (line: string) => void,
): Promise<void> {
  const request = await readHttpMessage(connection).catch(async (error) => {
    if (error instanceof CursorIdError) {
      const isTooLarge = error.code === "too_large";
      await reply(connection, isTooLarge ? refusal(413) : refusal(400, "invalid_json"));
    }
    throw error;
  });
  const outcome = await api(request);
  log?.(`${request.startLine}: ${typeof outcome === "string" ? outcome : outcome.status}`);
  if (outcome === "hang") await connection.read(new Uint8Array(1));
  else if (outcome !== "reset") await reply(connection, outcome);
}

function reply(connection: Deno.Conn, { status, ...content }: Reply): Promise<void> {
  const startLine = `HTTP/1.1 ${status} ${status === 200 ? "OK" : "Error"}`;
  return send(connection, formatHttpMessage(startLine, content));
}
