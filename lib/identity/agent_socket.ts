import { type Instant, now } from "../system/clock.ts";
import type { Deadline } from "../system/deadline.ts";
import { SECOND } from "../system/duration.ts";
import type { Env } from "../system/env.ts";
import { attempt, CursorIdError, reasonOf } from "../system/errors.ts";
import type { ByteSource } from "../system/read.ts";
import { retry } from "../system/retry.ts";
import type { ByteSink } from "../system/write.ts";

const DEFAULT_SOCKET_PATH = "/run/cursor/api.sock";

/** A booting VM can lack the socket for a moment; a laptop always will. */
const UNNAMED_SOCKET_WAIT_MS = 2 * SECOND;

export interface SocketConnection extends ByteSource, ByteSink {
  close(): void;
}

/** What talking to the socket needs from Deno or Node. Errors have Deno's names, like `NotFound`. */
export interface SocketRuntime {
  now(): Instant;
  stat(path: string): { dev: number; ino: number | null; mtime: Date | null };
  realPath(path: string): string;
  isSocket(path: string): boolean | null;
  connect(path: string): Promise<SocketConnection>;
}

const DENO: SocketRuntime = {
  now,
  stat: (path) => Deno.statSync(path),
  realPath: (path) => Deno.realPathSync(path),
  isSocket: (path) => Deno.statSync(path).isSocket,
  connect: (path) => Deno.connect({ transport: "unix", path }),
};

export interface AgentSocket {
  path: string;
  /** Whether a flag or variable named it, which is a promise that it will appear. */
  isNamed: boolean;
  runtime: SocketRuntime;
}

export function findSocket(env: Env, path?: string): AgentSocket {
  return findSocketOn(DENO, env, path);
}

export function findSocketOn(runtime: SocketRuntime, env: Env, path?: string): AgentSocket {
  path ??= env("CURSOR_AGENT_SOCKET");
  return { path: path ?? DEFAULT_SOCKET_PATH, isNamed: path !== undefined, runtime };
}

/** Identifies this very socket, as opposed to a later agent's at the same path. */
export function socketInstance(socket: AgentSocket): string | undefined {
  return attempt(() => identify(socket));
}

/** The socket's instance, as soon as there is one. */
export function waitForSocket(socket: AgentSocket, deadline: Deadline): Promise<string> {
  return retry(() => {
    try {
      return Promise.resolve(identify(socket));
    } catch (error) {
      throw connectionError(socket, error);
    }
  }, socket.isNamed ? deadline : deadline.atMost(UNNAMED_SOCKET_WAIT_MS));
}

function identify({ path, runtime }: AgentSocket): string {
  const { dev, ino, mtime } = runtime.stat(path);
  return `${dev}:${ino}:${mtime?.getTime()}:${runtime.realPath(path)}`;
}

/** Tells apart the reasons why a connection was not made. */
export function connectionError(socket: AgentSocket, error: unknown): CursorIdError {
  const { path, isNamed, runtime } = socket;
  const { name } = error as Error;
  if (name === "NotFound") {
    const advice = isNamed
      ? "check --socket and CURSOR_AGENT_SOCKET"
      : "only a Cursor cloud agent has one";
    return new CursorIdError("unreachable", `there is no socket at ${path}`, {
      code: "socket_absent",
      hint: `${advice}; a self-hosted worker must be started with --identity-socket; ` +
        "if setup was run here by mistake, run: cursor-id setup --undo; " +
        "elsewhere, run your script under: cursor-id emulate -- COMMAND",
      retry: {},
    });
  }
  if (attempt(() => runtime.isSocket(path)) === false) {
    return new CursorIdError("unreachable", `${path} is not a socket`, {
      code: "not_a_socket",
      hint: "point --socket or CURSOR_AGENT_SOCKET at the agent's socket",
    });
  }
  if (name === "PermissionDenied") {
    return new CursorIdError("unreachable", `this user has no permission to use ${path}`, {
      code: "socket_permission",
      hint: "run as the user that the agent runs as",
    });
  }
  if (name === "ConnectionRefused") {
    return new CursorIdError("unreachable", `nobody is listening on ${path}`, {
      code: "socket_refused",
      hint: "the agent or emulator that made it has stopped; check CURSOR_AGENT_SOCKET",
      retry: {},
    });
  }
  // A full backlog, as opposed to a path that can never work.
  const isBusy = name === "WouldBlock" || name === "ConnectionReset";
  return new CursorIdError("unreachable", `cannot connect to ${path}: ${reasonOf(error)}`, {
    code: "connection_failed",
    hint: "check --socket and CURSOR_AGENT_SOCKET",
    retry: isBusy ? {} : undefined,
  });
}
