// Which process is the watcher of a Cursor home. A process id alone could be a dead watcher's that
// has been used again, so the watcher also listens on a socket. It is alive if that takes a
// connection, and at work if it then answers.
import { TIMED_OUT, within } from "../../system/deadline.ts";
import { SECOND } from "../../system/duration.ts";
import { attempt } from "../../system/errors.ts";
import { jsonIn, parseJsonObject } from "../../system/json.ts";
import { basename, dirname } from "../../system/paths.ts";
import { readFoundFile } from "../../system/read.ts";
import { KIB } from "../../system/text.ts";
import { VERSION } from "../../system/version.ts";
import { send, writeAtomic } from "../../system/write.ts";
import type { BridgeHome } from "../home.ts";

const ANSWER_LIMIT_MS = 5 * SECOND;
/** The limit on macOS, which is the lower one. */
const MAX_SOCKET_PATH_BYTES = 103;

interface WatcherRecord {
  pid: number;
  version: string;
  socket: string;
}

export interface WatcherAnswer {
  lastSyncMs?: number;
  /** Why it is slower than usual to see a change. */
  problem?: string;
}

export interface Watcher extends WatcherRecord {
  /** Absent if it is stuck. */
  answer?: WatcherAnswer;
}

export async function findWatcher(home: BridgeHome): Promise<Watcher | undefined> {
  const record = recordedWatcher(home);
  if (!record || attempt(() => Deno.lstatSync(record.socket).uid) !== Deno.uid()) return undefined;
  let connection: Deno.Conn | undefined;
  try {
    connection = await atSocket(record.socket, (path) => Deno.connect({ transport: "unix", path }));
    const buffer = new Uint8Array(4 * KIB);
    const count = await within(ANSWER_LIMIT_MS, connection.read(buffer));
    if (count === TIMED_OUT) return record;
    return { ...record, answer: jsonIn(new TextDecoder().decode(buffer.subarray(0, count ?? 0))) };
  } catch {
    return undefined;
  } finally {
    connection?.close();
  }
}

export function isOlder({ version }: Watcher): boolean {
  const numbersOf = (text: string) => text.split(/\D+/, 3).map(Number);
  const ours = numbersOf(VERSION);
  return (numbersOf(version).map((part, i) => part - (ours[i] ?? 0)).find(Boolean) ?? 0) < 0;
}

/** Makes this process the watcher; any other sees the record change, and ends. */
export async function claim(
  home: BridgeHome,
  answer: () => WatcherAnswer,
): Promise<{ isCurrent(): boolean; release(): void }> {
  const previous = recordedWatcher(home);
  const socket = `${home.dir}/.watcher-${crypto.randomUUID().slice(0, 8)}.sock`;
  const listener = await atSocket(socket, (path) => Deno.listen({ transport: "unix", path }));
  (async () => {
    for await (const connection of listener) {
      await send(connection, new TextEncoder().encode(JSON.stringify(answer()))).catch(() => {});
      connection.close();
    }
  })().catch(() => {});
  const isCurrent = () => recordedWatcher(home)?.socket === socket;
  function release(): void {
    if (isCurrent()) attempt(() => Deno.removeSync(home.watcher));
    attempt(() => listener.close());
    removeSocket(socket);
  }
  try {
    Deno.chmodSync(socket, 0o600);
    writeAtomic(home.watcher, `${JSON.stringify({ pid: Deno.pid, version: VERSION, socket })}\n`);
  } catch (error) {
    release();
    throw error;
  }
  // A watcher that was killed has left its own behind.
  if (previous) removeSocket(previous.socket);
  return { isCurrent, release };
}

/** Removes the watcher's record and its socket. */
export function clearRecord(home: BridgeHome): void {
  const record = recordedWatcher(home);
  if (record) removeSocket(record.socket);
  attempt(() => Deno.removeSync(home.watcher));
}

/** The last process to have claimed the home, which may have died since. */
export function recordedWatcher(home: BridgeHome): WatcherRecord | undefined {
  const { pid, version, socket } =
    attempt(() => parseJsonObject(readFoundFile(home.watcher, { maxBytes: 4 * KIB }))) ?? {};
  return typeof pid === "number" && typeof version === "string" && typeof socket === "string"
    ? { pid, version, socket }
    : undefined;
}

/** A socket whose path is too long for the kernel is named from its own folder. */
async function atSocket<T>(socket: string, use: (path: string) => T | Promise<T>): Promise<T> {
  if (new TextEncoder().encode(socket).length <= MAX_SOCKET_PATH_BYTES) return await use(socket);
  const folder = Deno.cwd();
  Deno.chdir(dirname(socket));
  try {
    return await use(basename(socket));
  } finally {
    Deno.chdir(folder);
  }
}

function removeSocket(socket: string): void {
  attempt(() => Deno.lstatSync(socket).isSocket && Deno.removeSync(socket));
  // Release 0.2 gave the socket a folder of its own.
  if (socket.startsWith("/tmp/cursor-id-watcher-")) attempt(() => Deno.removeSync(dirname(socket)));
}
