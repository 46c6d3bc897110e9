// Carries a command's output to ours, with the values of its variables replaced.
import { whenReady } from "../../../system/blocking.ts";
import type { ChildOptions } from "../../../system/child.ts";
import { sleep, TIMED_OUT, within } from "../../../system/deadline.ts";
import { SECOND } from "../../../system/duration.ts";
import { attempt } from "../../../system/errors.ts";
import { KIB, MIB } from "../../../system/text.ts";
import { type ByteSink, send } from "../../../system/write.ts";
import { Masker } from "../../../wiring/masking/masker.ts";
import type { Terminal } from "../../output/terminal.ts";

type StreamName = "stdout" | "stderr";

const PATHS = { stdout: "/dev/fd/1", stderr: "/dev/fd/2" };
const READ_BYTES = 64 * KIB;
const RELEASE_AFTER_MS = SECOND;
/** Once the command has ended, its output is at hand. Waiting this long means another writer. */
const LINGER_MS = 100;
/** So does more output than a pipe can hold. */
const LARGEST_PIPE_BYTES = MIB;

/** How to run a command so that `values` are masked. A terminal or a file is left as it is. */
export function maskedOutput(
  values: Map<string, string>,
  terminal: Terminal,
): ChildOptions["output"] {
  const [out, error] = [PATHS.stdout, PATHS.stderr].map((path) =>
    attempt(() => Deno.statSync(path))
  );
  const isMasked = (info?: Deno.FileInfo) => !info?.isFile && !info?.isCharDevice;
  const isOneStream = Boolean(out?.ino) && out?.ino === error?.ino && out?.dev === error?.dev;
  return {
    stdout: isMasked(out) ? "piped" : "inherit",
    // Through two pipes, the lines of `2>&1` would lose their order.
    stderr: !isMasked(error) ? "inherit" : isOneStream ? "stdout" : "piped",
    async carry(streams, ended) {
      const relays = (["stdout", "stderr"] as const).flatMap((name) => {
        const source = streams[name];
        return source ? new Relay(name, { source, sink: sinkOf(name, terminal), values }) : [];
      });
      await Promise.all(relays.map((relay) => relay.carry(ended)));
      const open = relays.filter(({ isOpen }) => isOpen);
      if (open.length > 0) await leaveToSuccessors(open, values);
    },
  };
}

async function leaveToSuccessors(relays: Relay[], values: Map<string, string>): Promise<void> {
  const { childPipes, startSuccessor } = await import("../../../wiring/masking/successor.ts");
  // A read that is under way would take bytes from the successor, so those that have come go first.
  while (relays.some(({ hasUnread }) => hasUnread)) {
    for (const relay of relays) if (relay.hasUnread) await relay.step();
  }
  const open = relays.filter(({ isOpen }) => isOpen);
  const pipes = childPipes();
  await Promise.all(open.map((relay, index) => {
    const pipe = pipes.length === open.length ? pipes[index] : undefined;
    const isTakenOver = pipe && startSuccessor(pipe, { values, ...relay });
    return isTakenOver ? relay.close() : relay.carry(new Promise(() => {}));
  }));
}

/** Only a command that can be given input may be stuck until its last few bytes have been seen. */
function mayAwaitAnswer(): boolean {
  const input = attempt(() => Deno.statSync("/dev/fd/0"));
  return !!(input?.isFifo || input?.isSocket) || Deno.stdin.isTerminal();
}

/** Rust's standard output has to be fed in small pieces, while a pipe opened anew takes any size. */
function sinkOf(name: StreamName, terminal: Terminal): ByteSink {
  const file = attempt(() => Deno.openSync(PATHS[name], { write: true }));
  return file ? { write: (bytes) => whenReady(() => file.write(bytes)) } : terminal.rawStream(name);
}

interface Ends {
  source: ReadableStream<Uint8Array>;
  sink: ByteSink;
  values: Map<string, string>;
}

/** One of the command's streams. */
class Relay {
  readonly stream: StreamName;
  readonly masker: Masker;
  isOpen = true;
  /** Whether a read has finished and `step` has yet to take it. */
  hasUnread = false;
  #reader: ReadableStreamBYOBReader;
  /** One buffer serves every read. New ones would pile up by the hundred until V8 collects them. */
  #buffer = new ArrayBuffer(READ_BYTES);
  #sink: ByteSink;
  #reading?: Promise<Uint8Array | undefined>;
  /** Ends the wait for a read. */
  #wake = () => {};

  constructor(stream: StreamName, { source, sink, values }: Ends) {
    this.stream = stream;
    this.masker = new Masker(values);
    this.#reader = source.getReader({ mode: "byob" });
    this.#sink = sink;
  }

  /** Carries the stream to its end, or until it plainly has a writer that outlives the command. */
  async carry(ended: Promise<unknown>): Promise<void> {
    let left: { ms: number; bytes: number } | undefined;
    ended.then(() => {
      left = { ms: LINGER_MS, bytes: LARGEST_PIPE_BYTES };
      this.#wake();
    });
    while (this.isOpen && (!left || (left.ms > 0 && left.bytes > 0))) {
      const [budget, since] = [left, performance.now()];
      const canRelease = this.masker.canRelease && mayAwaitAnswer();
      const hasTimedOut = await this.#wait(
        budget?.ms ?? (canRelease ? RELEASE_AFTER_MS : undefined),
      );
      if (budget) budget.ms -= performance.now() - since;
      if (this.hasUnread) {
        const size = await this.step();
        if (budget) budget.bytes -= size;
      } else if (hasTimedOut && canRelease) await this.#write(this.masker.release());
    }
    // On a busy machine the time can run out together with the stream.
    if (this.isOpen) await sleep(1);
  }

  /** Passes on what was read, and returns its size. */
  async step(): Promise<number> {
    const chunk = await this.#reading;
    this.#reading = undefined;
    this.hasUnread = false;
    if (!chunk) this.isOpen = false;
    await this.#write(this.masker.push(chunk));
    return chunk?.length ?? 0;
  }

  async close(): Promise<void> {
    this.isOpen = false;
    await this.#reader.cancel().catch(() => {});
  }

  /** Waits for a read, for the command's end or for `ms`. Returns whether the time ran out. */
  async #wait(ms?: number): Promise<boolean> {
    if (this.hasUnread) return false;
    const woken = new Promise<void>((resolve) => this.#wake = resolve);
    this.#reading ??= this.#reader.read(new Uint8Array(this.#buffer)).then(({ value, done }) => {
      if (value) this.#buffer = value.buffer;
      this.hasUnread = true;
      this.#wake();
      return done ? undefined : value;
    });
    return await (ms === undefined ? woken : within(ms, woken)) === TIMED_OUT;
  }

  /** If our reader has gone, the command finds its own pipe broken, as it would without us. */
  async #write(bytes: Uint8Array): Promise<void> {
    await send(this.#sink, bytes).catch(() => this.close());
  }
}
