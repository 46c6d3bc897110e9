import type { Progress } from "../../system/deadline.ts";
import type { Env } from "../../system/env.ts";
import { attempt, CursorIdError, hintOf, reasonOf } from "../../system/errors.ts";
import { escapeControls, redactTokens } from "../../system/text.ts";
import { writeAll } from "../../system/write.ts";
import { BackgroundLog } from "./background_log.ts";
import { LineQueue } from "./line_queue.ts";
import { patientStream, type Stream } from "./patient_stream.ts";

const COLORS = { bold: 1, dim: 2, red: 31, green: 32, yellow: 33, cyan: 36 };
export type Color = keyof typeof COLORS;

const QUIET_WAIT_MS = 1000;
const ERASE_LINE = "\r\x1b[K";

/** Standard output for results and standard error for diagnostics. */
export class Terminal {
  #stdout: Stream;
  #stderr: Stream;
  #env: Env;
  #waitTimer?: ReturnType<typeof setTimeout>;
  #waitingFor = "";
  #isWaitShown = false;

  constructor({ stdout, stderr }: { stdout: Stream; stderr: Stream }, env: Env) {
    this.#stdout = patientStream(stdout, { isLineBuffered: true });
    this.#stderr = patientStream(stderr);
    this.#env = env;
  }

  get isInteractive(): boolean {
    return this.#stdout.isTerminal();
  }

  /** Whether a person is there to answer `confirm`. */
  get canAsk(): boolean {
    return Deno.stdin.isTerminal() && this.#stderr.isTerminal() && this.isInteractive;
  }

  /** The width to wrap reports to. Output that a program may read is never wrapped. */
  get columns(): number {
    return this.isInteractive ? screenWidth() : Infinity;
  }

  /** Writes exact text, which the caller has made safe. */
  write(text: string): void {
    this.endWait();
    try {
      writeAll(this.#stdout, text);
    } catch (error) {
      throw outputFailure(error);
    }
  }

  /** Writes lines for a person, with their control characters escaped. */
  lines(lines: string[]): void {
    this.write(lines.map((line) => `${escapeControls(line)}\n`).join(""));
  }

  json(value: unknown): void {
    this.lines(JSON.stringify(value, null, 2).split("\n"));
  }

  /** Text for standard output: escaped, and coloured where that is wanted. */
  paint(color: Color, text: string): string {
    return this.#paint(this.#stdout, color, escapeControls(text));
  }

  /** Writes one `cursor-id: LABEL: …` line to standard error. */
  diagnose(label: "error" | "warning" | "hint" | "note", message: string): void {
    const color = ({ error: "red", warning: "yellow", hint: "cyan", note: "dim" } as const)[label];
    this.#toStderr(
      `cursor-id: ${this.#paint(this.#stderr, color, `${label}:`)} ${safe(message)}\n`,
    );
  }

  /** A server's log, which never makes it wait for whoever reads standard error. */
  backgroundLog(): BackgroundLog {
    return new BackgroundLog(this.#stderr, (message) => `cursor-id: note: ${safe(message)}\n`);
  }

  /** The same for standard output. */
  backgroundOutput(): BackgroundLog {
    return new BackgroundLog(this.#stdout, (line) => `${safe(line)}\n`);
  }

  /** Standard output for a protocol, whose lines must all arrive exactly as they are. */
  lineQueue(): LineQueue {
    return new LineQueue({
      write: (bytes) =>
        this.#stdout.write(bytes).catch((error) => Promise.reject(outputFailure(error))),
    });
  }

  /** For another program's output, which passes through as it is. */
  rawStream(name: "stdout" | "stderr"): Stream {
    return name === "stdout" ? this.#stdout : this.#stderr;
  }

  /** Reports a failure with its hint. */
  complain(label: "error" | "warning", error: unknown): void {
    this.diagnose(label, reasonOf(error));
    const hint = hintOf(error);
    if (hint) this.diagnose("hint", hint);
  }

  /** Writes lines to standard error as they are, so that commands in them can be copied. */
  aside(lines: string[]): void {
    this.#toStderr(lines.map((line) => `${safe(line)}\n`).join(""));
  }

  /** Logs every step if `verbose`; otherwise shows a terminal what a long wait is for. */
  progress(verbose: boolean): Progress | undefined {
    if (verbose) return (message) => this.diagnose("note", message);
    if (!this.#stderr.isTerminal()) return undefined;
    return (message) => {
      this.#waitingFor = message;
      if (this.#isWaitShown) this.#showWait();
      else this.#waitTimer ??= setTimeout(() => this.#showWait(), QUIET_WAIT_MS);
    };
  }

  endWait(): void {
    if (this.#waitTimer !== undefined) clearTimeout(this.#waitTimer);
    if (this.#isWaitShown) attempt(() => writeAll(this.#stderr, ERASE_LINE));
    this.#waitTimer = undefined;
    this.#isWaitShown = false;
  }

  #showWait(): void {
    const line = `cursor-id: ${safe(this.#waitingFor)}`.slice(0, screenWidth() - 1);
    attempt(() => writeAll(this.#stderr, ERASE_LINE + line));
    this.#isWaitShown = true;
  }

  #toStderr(text: string): void {
    this.endWait();
    // There is nowhere left to report a failure to report.
    attempt(() => writeAll(this.#stderr, text));
  }

  #paint(stream: Stream, color: Color, text: string): string {
    const isWanted = stream.isTerminal() && !this.#env("NO_COLOR") && this.#env("TERM") !== "dumb";
    return isWanted ? `\x1b[${COLORS[color]}m${text}\x1b[0m` : text;
  }
}

function outputFailure(error: unknown): CursorIdError {
  const code = error instanceof Deno.errors.BrokenPipe ? "broken_pipe" : "output_failed";
  return new CursorIdError("failed", `cannot write to standard output: ${reasonOf(error)}`, {
    code,
  });
}

function screenWidth(): number {
  return attempt(() => Deno.consoleSize().columns) || 80;
}

function safe(text: string): string {
  return escapeControls(redactTokens(text));
}
