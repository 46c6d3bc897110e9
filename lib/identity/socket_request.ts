import { TIMED_OUT, within } from "../system/deadline.ts";
import { CursorIdError, reasonOf } from "../system/errors.ts";
import { formatHttpMessage, readHttpMessage } from "../system/http_message.ts";
import { send } from "../system/write.ts";
import { decodeText } from "../system/text.ts";
import { type AgentSocket, connectionError, type SocketConnection } from "./agent_socket.ts";

export interface SocketRequest {
  path: string;
  /** Makes it a POST. */
  json?: string;
  limitMs: number;
}

export interface SocketReply {
  status: number;
  retryAfter?: string;
  text: string;
}

/** Makes one HTTP request over the agent's socket. No proxy is ever involved. */
export async function socketRequest(
  socket: AgentSocket,
  request: SocketRequest,
): Promise<SocketReply> {
  const connection = await socket.runtime.connect(socket.path)
    .catch((error) => Promise.reject(connectionError(socket, error)));
  try {
    const reply = await within(request.limitMs, converse(connection, request));
    if (reply !== TIMED_OUT) return reply;
  } catch (error) {
    throw error instanceof CursorIdError ? badReply(error.message) : cutOff(reasonOf(error));
  } finally {
    connection.close();
  }
  throw new CursorIdError("busy", "the socket did not answer in time", {
    code: "timeout",
    hint: "try again, or raise --timeout",
    retry: {},
  });
}

async function converse(
  connection: SocketConnection,
  request: SocketRequest,
): Promise<SocketReply> {
  const { path, json } = request;
  const bytes = formatHttpMessage(`${json ? "POST" : "GET"} ${path} HTTP/1.1`, {
    headers: { Host: "cursor-agent", ...(json && { "Content-Type": "application/json" }) },
    body: json ?? "",
  });
  // A full server answers 503 and closes before it reads, so a reply may outlive a failed write.
  await send(connection, bytes).catch(() => {});
  const { startLine, headers, body } = await readHttpMessage(connection);
  return {
    status: Number(startLine.split(" ")[1]),
    retryAfter: headers.get("retry-after"),
    text: decodeText(body),
  };
}

export function cutOff(reason: string): CursorIdError {
  return new CursorIdError("busy", `the socket hung up: ${reason}`, {
    code: "cut_off",
    hint: "try again later",
    retry: {},
  });
}

export function badReply(complaint: string): CursorIdError {
  return new CursorIdError("unreachable", `the socket's reply ${complaint}`, {
    code: "bad_reply",
    hint: "check that --socket or CURSOR_AGENT_SOCKET names Cursor's socket",
  });
}
