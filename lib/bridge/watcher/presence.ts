// Which process is the watcher of a Cursor home. A process id alone could be a dead watcher's that
// has been used again, and the offline runtime cannot test a lock without waiting for it. So the
// watcher also listens on a socket that says nothing: it is alive if that takes a connection.
import { attempt } from "../../system/errors.ts";
import { parseJsonObject } from "../../system/json.ts";
import { dirname } from "../../system/paths.ts";
import { readFoundFile } from "../../system/read.ts";
import { KIB } from "../../system/text.ts";
import { VERSION } from "../../system/version.ts";
import { writeAtomic } from "../../system/write.ts";
import type { BridgeHome } from "../home.ts";

export interface Watcher {
  pid: number;
  version: string;
  socket: string;
}

/** The last process to have claimed the home, which may have died since. */
export function recordedWatcher(home: BridgeHome): Watcher | undefined {
  const { pid, version, socket } =
    attempt(() => parseJsonObject(readFoundFile(home.watcher, { maxBytes: 4 * KIB }))) ?? {};
  return typeof pid === "number" && typeof version === "string" && typeof socket === "string"
    ? { pid, version, socket }
    : undefined;
}

export async function findWatcher(home: BridgeHome): Promise<Watcher | undefined> {
  const watcher = recordedWatcher(home);
  if (!watcher || attempt(() => Deno.lstatSync(watcher.socket).uid) !== Deno.uid()) {
    return undefined;
  }
  try {
    (await Deno.connect({ transport: "unix", path: watcher.socket })).close();
    return watcher;
  } catch {
    return undefined;
  }
}

export function isOlder({ version }: Watcher): boolean {
  const [theirs, ours] = [version, VERSION].map((it) => it.split(/\D+/, 3).map(Number));
  return (theirs!.map((part, i) => part - ours![i]!).find((gap) => gap !== 0) ?? 0) < 0;
}

/** Makes this process the watcher; any other sees the record change, and ends. */
export function claim(home: BridgeHome): { isCurrent(): boolean; release(): void } {
  const previous = recordedWatcher(home);
  // The home's own path may be too long for a socket.
  const socket = `${Deno.makeTempDirSync({ dir: "/tmp", prefix: "cursor-id-watcher-" })}/alive`;
  const listener = Deno.listen({ transport: "unix", path: socket });
  (async () => {
    for await (const connection of listener) connection.close();
  })().catch(() => {});
  const isCurrent = () => recordedWatcher(home)?.socket === socket;
  function release(): void {
    if (isCurrent()) attempt(() => Deno.removeSync(home.watcher));
    attempt(() => listener.close());
    removeSocket(socket);
  }
  try {
    writeAtomic(home.watcher, `${JSON.stringify({ pid: Deno.pid, version: VERSION, socket })}\n`);
  } catch (error) {
    release();
    throw error;
  }
  // A watcher that was killed has left its own behind.
  if (previous?.socket.startsWith("/tmp/cursor-id-watcher-")) removeSocket(previous.socket);
  return { isCurrent, release };
}

function removeSocket(socket: string): void {
  for (const path of [socket, dirname(socket)]) attempt(() => Deno.removeSync(path));
}
