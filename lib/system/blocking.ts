// A pipe's mode is shared by everyone who holds it, and Node makes its own non-blocking. So any of
// our standard streams may refuse to wait, and we have to do the waiting.
import { sleep } from "./deadline.ts";

const PAUSE_MS = 2;

function wouldBlock(error: unknown): boolean {
  return (error as Error).name === "WouldBlock";
}

/** Repeats a read or a write until the stream is ready for it. */
export function whenReadySync<T>(work: () => T): T {
  while (true) {
    try {
      return work();
    } catch (error) {
      if (!wouldBlock(error)) throw error;
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, PAUSE_MS);
    }
  }
}

export async function whenReady<T>(work: () => Promise<T>): Promise<T> {
  while (true) {
    try {
      return await work();
    } catch (error) {
      if (!wouldBlock(error)) throw error;
      await sleep(PAUSE_MS);
    }
  }
}

/** Standard input, in either mode. */
export const standardInput = {
  read: (buffer: Uint8Array): Promise<number | null> => whenReady(() => Deno.stdin.read(buffer)),
  readSync: (buffer: Uint8Array): number | null => whenReadySync(() => Deno.stdin.readSync(buffer)),
};
