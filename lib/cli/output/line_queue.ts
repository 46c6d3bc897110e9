import { KIB, MIB } from "../../system/text.ts";
import { type ByteSink, send } from "../../system/write.ts";

const MAX_BACKLOG = 8 * MIB;

/** Writes every line, in order, and never blocks the process while the reader is slow. */
export class LineQueue {
  /** Rejects when a write fails. Later lines are dropped. */
  readonly failed: Promise<never>;
  #sink: ByteSink;
  #fail: (error: unknown) => void = () => {};
  #hasFailed = false;
  #backlog = 0;
  #written = Promise.resolve();

  constructor(sink: ByteSink) {
    this.#sink = sink;
    this.failed = new Promise((_, reject) => this.#fail = reject);
    this.failed.catch(() => {});
  }

  add(line: string): void {
    this.#backlog += line.length;
    this.#written = this.#written.then(() => this.#write(line));
  }

  /** Something to wait for before making more lines, if the reader is far behind. */
  room(): Promise<void> | undefined {
    return this.#backlog > MAX_BACKLOG ? this.#written : undefined;
  }

  flushed(): Promise<void> {
    return this.#written;
  }

  async #write(line: string): Promise<void> {
    try {
      // Joining would copy a long line once more.
      for (const piece of line.length > 64 * KIB ? [line, "\n"] : [`${line}\n`]) {
        if (!this.#hasFailed) await send(this.#sink, new TextEncoder().encode(piece));
      }
    } catch (error) {
      this.#hasFailed = true;
      this.#fail(error);
    }
    this.#backlog -= line.length;
  }
}
