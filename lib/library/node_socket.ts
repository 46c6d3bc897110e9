import { once } from "node:events";
import { realpathSync, statSync } from "node:fs";
import { createConnection } from "node:net";
import type { SocketConnection, SocketRuntime } from "../identity/agent_socket.ts";
import { processNow } from "./timing.ts";

const NAME_OF_CODE: Record<string, string> = {
  EACCES: "PermissionDenied",
  EAGAIN: "WouldBlock",
  ECONNREFUSED: "ConnectionRefused",
  ECONNRESET: "ConnectionReset",
  ENOENT: "NotFound",
  EPERM: "PermissionDenied",
};

/** The agent's socket, through Node's API. */
export const NODE_SOCKETS: SocketRuntime = {
  now: processNow,
  stat(path) {
    try {
      return statSync(path);
    } catch (error) {
      throw named(error);
    }
  },
  realPath: (path) => realpathSync(path),
  isSocket: (path) => statSync(path).isSocket(),
  connect: (path) => connect(path).catch((error) => Promise.reject(named(error))),
};

function named(error: unknown): Error {
  const failure = error as Error & { code: string };
  return Object.assign(failure, { name: NAME_OF_CODE[failure.code] ?? failure.name });
}

async function connect(path: string): Promise<SocketConnection> {
  const socket = createConnection({ path });
  await once(socket, "connect");
  // Reading reports a failure; without a listener, Node would also end the program for it.
  socket.on("error", () => {});
  const chunks: AsyncIterator<Uint8Array> = socket[Symbol.asyncIterator]();
  let unread: Uint8Array = new Uint8Array();
  return {
    async read(buffer) {
      if (unread.length === 0) {
        const next = await chunks.next();
        if (next.done) return null;
        unread = next.value;
      }
      const count = Math.min(buffer.length, unread.length);
      buffer.set(unread.subarray(0, count));
      unread = unread.subarray(count);
      return count;
    },
    write(bytes) {
      socket.write(bytes);
      return Promise.resolve(bytes.length);
    },
    close: () => void socket.destroy(),
  };
}
