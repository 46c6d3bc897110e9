import { TIMED_OUT, within } from "./deadline.ts";
import { type EnvChanges, withProcessEnv } from "./env.ts";
import { attempt, CursorIdError, reasonOf } from "./errors.ts";
import { callerChanges } from "./launch_env.ts";
import { withLibc } from "./libc.ts";
import { resolveFrom } from "./paths.ts";
import { guardSignals, onSignal, stopRequested } from "./signals.ts";

const RELAYED = [
  "SIGHUP",
  "SIGINT",
  "SIGQUIT",
  "SIGALRM",
  "SIGTERM",
  "SIGUSR1",
  "SIGUSR2",
] as const;

/** How long the last output of a command that was told to stop may wait for its reader. */
const LAST_OUTPUT_MS = 1000;

export interface ChildOptions {
  env?: EnvChanges;
  cwd?: string;
  /** For `superviseChild`: which streams come to us, and what is done with them. */
  output?: {
    stdout: "inherit" | "piped";
    stderr: "inherit" | "piped" | "stdout";
    carry(streams: ChildStreams, ended: Promise<unknown>): Promise<void>;
  };
}

export type ChildStreams = Partial<Record<"stdout" | "stderr", ReadableStream<Uint8Array>>>;

/** Runs a command on our terminal and returns its exit status, or 128 + the signal that ended it. */
export async function runChild(command: string[], options: ChildOptions = {}): Promise<number> {
  return (await superviseChild(command, options)).code;
}

/** The command gets each signal once, whether that was sent to us alone or to the whole group. */
export async function superviseChild(
  command: string[],
  { output, ...options }: ChildOptions,
): Promise<Deno.CommandStatus> {
  const ignored = guardSignals();
  const { stdout = "inherit", stderr = "inherit" } = output ?? {};
  const isJoined = stderr === "stdout";
  const relay = relaySignals((signal) => child.kill(signal));
  const child = start(arranged(command, { ignored, isJoined }), {
    ...options,
    stdout,
    stderr: isJoined ? "inherit" : stderr,
  });
  // Not before the child: a signal to the group in between would be taken for one that it has had.
  relay.watchGroup(child.pid);
  const ended = child.status.finally(relay.stop);
  const carried = output?.carry({
    stdout: stdout === "piped" ? child.stdout : undefined,
    stderr: stderr === "piped" ? child.stderr : undefined,
  }, ended);
  const status = await ended;
  if (!carried) return status;
  const finished = Promise.race([carried, stopRequested()]);
  const wasStopped = status.signal !== null && relay.received.has(status.signal);
  await (wasStopped ? within(LAST_OUTPUT_MS, finished) : finished);
  return status;
}

/**
 * Deno can neither start a child with a signal ignored, as `nohup` and a script's `&` want, nor give
 * two streams one pipe. A shell can, and unlike dash, bash hands on variables with odd names.
 */
function arranged(
  command: string[],
  { ignored, isJoined }: { ignored: Set<Deno.Signal>; isJoined: boolean },
): string[] {
  if (ignored.size === 0 && !isJoined) return command;
  const traps = [...ignored].map((signal) => `trap '' ${signal.slice(3)}; `).join("");
  const script = `${traps}exec "$@"${isJoined ? " 2>&1" : ""}`;
  return [...bashOrSh(), "-c", script, "cursor-id", ...command];
}

/** With -p, bash reads no BASH_ENV. */
function bashOrSh(): string[] {
  return attempt(() => Deno.statSync("/bin/bash")) ? ["/bin/bash", "-p"] : ["/bin/sh"];
}

/** Passes on each signal that did not go to the whole process group. */
function relaySignals(
  pass: (signal: Deno.Signal) => void,
): { received: Set<Deno.Signal>; watchGroup(child: number): void; stop(): Promise<void> } {
  const received = new Set<Deno.Signal>();
  let witness: Deno.ChildProcess | undefined;
  let relaying = Promise.resolve();
  let isStopped = false;
  let childPid = 0;
  function watchGroup(child: number): void {
    childPid = child;
    witness = attempt(() => startWitness(child));
  }
  async function relay(signal: Deno.Signal): Promise<void> {
    if (isStopped) return;
    if (!witness || await survived(witness)) return attempt(() => pass(signal));
    if (attempt(() => hasOwnGroup(childPid))) attempt(() => pass(signal));
    await witness.stdout.cancel();
    watchGroup(childPid);
  }
  // These stay for good, so that a late signal cannot cut the caller's clean-up short.
  for (const signal of RELAYED) {
    onSignal(signal, () => {
      received.add(signal);
      relaying = relaying.then(() => relay(signal));
    });
  }
  return {
    received,
    watchGroup,
    async stop() {
      isStopped = true;
      await relaying;
      attempt(() => witness?.kill("SIGKILL"));
      await witness?.stdout.cancel();
    },
  };
}

/** Runs a command to its end with our output streams and no input. Returns whether it succeeded. */
export function runBriefly(command: string[], options: ChildOptions): boolean {
  const streams = { stdin: "null", stdout: "inherit", stderr: "inherit" } as const;
  return attempt(() =>
    launch(command, { ...options, ...streams }, (it) => it.outputSync()).success
  ) ??
    false;
}

/** Starts a command that outlives us and our terminal, and holds none of our streams. */
export function startDetached(
  command: string[],
  options: ChildOptions & { stdin?: "piped" } = {},
): Deno.ChildProcess {
  // Any further descriptor that our caller left open, such as a lock or a pipe, is closed. Only
  // bash can close those above 9, and it is bash that hands them out.
  const shell = bashOrSh();
  const descriptors = shell.includes("/bin/bash") ? "/dev/fd/*" : "";
  // A Mac has no setsid, and the offline runtime no `detached`; either gives it its own session.
  const script = `for fd in 3 4 5 6 7 8 9 ${descriptors}; do ` +
    '[ "${fd##*/}" -gt 2 ] && eval "exec ${fd##*/}>&-"; done; ' +
    'command -v setsid && exec setsid "$@"; exec "$@"';
  const streams = { stdin: "null", stdout: "null", stderr: "null", detached: true } as const;
  const child = start([...shell, "-c", script, "sh", ...command], { ...streams, ...options });
  child.unref();
  return child;
}

/** Has a command run if this process dies before it has called the result, even by SIGKILL. */
export function runIfKilled(command: string[], options: ChildOptions): () => Promise<void> {
  // The kernel closes the shell's input when we die, so that it reads no line.
  const waiting = ["/bin/sh", "-c", 'read -r _ || exec "$@"', "sh", ...command];
  const { stdin } = startDetached(waiting, { ...options, stdin: "piped" });
  return () => stdin.getWriter().write(new Uint8Array([0x0a])).catch(() => {});
}

/**
 * What a command prints on standard output, or undefined if it fails. It blocks, since the streams
 * of a spawned child leave 70 KB each time that V8 is slow to collect.
 */
export function outputOf(command: string[]): string | undefined {
  const streams = { stdin: "null", stdout: "piped", stderr: "null" } as const;
  const { success, stdout } = launch(command, streams, (it) => it.outputSync());
  return success ? new TextDecoder().decode(stdout) : undefined;
}

/** The offline runtime cannot send signal 0, or try a lock without waiting. SIGURG does nothing. */
export function isRunning(pid: number): boolean {
  return attempt(() => (Deno.kill(pid, "SIGURG"), true)) ?? false;
}

/** Like `outputOf`, without blocking. A command that takes too long is killed. */
export async function outputWithin(
  command: string[],
  limitMs: number,
): Promise<string | undefined> {
  const child = start(command, { stdin: "null", stdout: "piped", stderr: "null" });
  const output = await within(limitMs, child.output());
  if (output === TIMED_OUT) return void attempt(() => child.kill("SIGKILL"));
  return output.success ? new TextDecoder().decode(output.stdout) : undefined;
}

type StartOptions = ChildOptions & Omit<Deno.CommandOptions, "env" | "cwd">;

function start(command: string[], options: StartOptions): Deno.ChildProcess {
  return launch(command, options, (it) => it.spawn());
}

function launch<T>(
  [program = "", ...args]: string[],
  { env: changes, cwd, ...streams }: StartOptions,
  run: (command: Deno.Command) => T,
): T {
  // The rest is inherited as it is: a copy would lose any variable that is not UTF-8.
  const env: Record<string, string> = {};
  const removed: EnvChanges = {};
  for (const [name, value] of Object.entries({ ...callerChanges(), ...changes })) {
    if (value === undefined) removed[name] = undefined;
    else env[name] = value;
  }
  try {
    return withProcessEnv(
      removed,
      () => run(new Deno.Command(program, { ...streams, args, cwd, env })),
    );
  } catch (error) {
    const isMissing = error instanceof Deno.errors.NotFound;
    const exists = attempt(() =>
      program.includes("/") && Deno.statSync(resolveFrom(cwd ?? ".", program))
    );
    const notFound = exists
      ? "its #! line names no program; has it Windows line endings?"
      : "command not found";
    const reason = isMissing ? notFound : reasonOf(error);
    throw new CursorIdError("failed", `cannot run ${program}: ${reason}`, {
      code: isMissing ? "command_not_found" : "command_not_runnable",
      hint: "name an executable after --; for shell syntax use: -- sh -c '…'",
    });
  }
}

/**
 * Deno does not say who sent a signal. A shell idling in our process group does: if the signal
 * ended it too, then it went to the group (Ctrl-C, `kill -- -PID`) and the child already has it.
 * It also passes on the one signal that we cannot: if its input closes, we were killed. Without a
 * shell, every other signal is relayed.
 */
function startWitness(child: number): Deno.ChildProcess {
  const names = RELAYED.map((signal) => signal.slice(3)).join(" ");
  return new Deno.Command("/bin/sh", {
    args: ["-c", `trap exit ${names}; while read -r _; do echo; done; kill -KILL ${child}`],
    clearEnv: true,
    stdin: "piped",
    stdout: "piped",
    stderr: "null",
  }).spawn();
}

/**
 * A command such as `timeout` makes a process group of its own, where Ctrl-C does not reach it.
 * One that has left our session too, as `setsid` does, means to be out of reach.
 */
function hasOwnGroup(pid: number): boolean {
  const lookUp = { parameters: ["i32"], result: "i32" } as const;
  return withLibc(
    { getpgid: lookUp, getsid: lookUp },
    ({ getpgid, getsid }) => getpgid(pid) !== getpgid(0) && getsid(pid) === getsid(0),
  );
}

async function survived(witness: Deno.ChildProcess): Promise<boolean> {
  const writer = witness.stdin.getWriter();
  const reader = witness.stdout.getReader();
  try {
    await writer.write(new Uint8Array([0x0a]));
    return !(await reader.read()).done;
  } catch {
    return false;
  } finally {
    writer.releaseLock();
    reader.releaseLock();
  }
}
