import { sleep } from "./deadline.ts";
import { attempt } from "./errors.ts";
import { statusAtLaunch } from "./launch_env.ts";

const DEBUGGER_ADDRESS = { hostname: "127.0.0.1", port: 9229 };
const DEBUGGER_WATCH_MS = 1000;
const IGNORABLE: Deno.Signal[] = ["SIGHUP", "SIGINT", "SIGQUIT"];

/** These end a process without a core dump. */
const FATAL: Deno.Signal[] = ["SIGHUP", "SIGINT", "SIGTERM", "SIGKILL"];
/** A signal may not end us: process 1 of a container and the offline runtime both survive it. */
const OWN_SIGNAL_MS = 1000;

let ignored: Set<Deno.Signal> | undefined;
const listeners: [Deno.Signal, () => void][] = [];

export function onSignal(signal: Deno.Signal, listener: () => void): void {
  listeners.push([signal, listener]);
  Deno.addSignalListener(signal, listener);
}

/**
 * Ends this process by the signal that ended its command. An exit status of 130 is not the same:
 * bash takes it to mean that the command dealt with Ctrl-C, and goes on with its script or loop.
 */
export async function dieOf(signal: Deno.Signal): Promise<void> {
  if (!FATAL.includes(signal)) return;
  for (const [name, listener] of listeners) {
    if (name === signal) Deno.removeSignalListener(name, listener);
  }
  Deno.kill(Deno.pid, signal);
  await sleep(OWN_SIGNAL_MS);
}

/**
 * Undoes two things that Deno does half a second after it starts: it overrides what `nohup` and a
 * script's `&` arrange, and it begins to open a debugger at SIGUSR1. Returns the signals that our
 * caller wants ignored. Call it before listening for any signal, which would erase that fact.
 */
export function guardSignals(): Set<Deno.Signal> {
  if (ignored) return ignored;
  ignored = new Set(ignoredByKernel() ?? ignoredByShell());
  for (const signal of ignored) onSignal(signal, () => {});
  onSignal("SIGUSR1", blockDebugger);
  return ignored;
}

/** Linux lists them as a mask, in which SIGHUP is the lowest bit, and SIGINT and SIGQUIT the next. */
function ignoredByKernel(): Deno.Signal[] | undefined {
  const status = attempt(() => statusAtLaunch() ?? Deno.readTextFileSync("/proc/self/status")) ??
    "";
  const lowBits = /^SigIgn:\s*\w*(\w)$/m.exec(status)?.[1];
  return lowBits ? IGNORABLE.filter((_, bit) => parseInt(lowBits, 16) & (1 << bit)) : undefined;
}

/** A shell cannot trap a signal that was ignored when it started. */
function ignoredByShell(): Deno.Signal[] {
  const script = 'for name in HUP INT QUIT; do trap "echo SIG$name" $name; kill -$name $$; done';
  const probe = new Deno.Command("/bin/sh", { args: ["-c", script], clearEnv: true });
  // A container may have no shell, and then it has no nohup either.
  const trapped = attempt(() => new TextDecoder().decode(probe.outputSync().stdout));
  return IGNORABLE.filter((name) => trapped?.includes(name) === false);
}

/**
 * Resolves at the first request to stop, with the status that a shell reports for that signal.
 * Call it before announcing that anything is ready.
 */
export function stopRequested({ outlivesTerminal = false } = {}): Promise<number> {
  const ignoresHangUp = guardSignals().has("SIGHUP") || outlivesTerminal;
  return new Promise((resolve) => {
    onSignal("SIGHUP", () => ignoresHangUp || resolve(129));
    onSignal("SIGINT", () => resolve(130));
    onSignal("SIGTERM", () => resolve(143));
  });
}

/**
 * No flag turns the debugger off, and it would be open to every local user. Deno opens it just
 * after this listener has run, and gives up if the port is taken.
 */
async function blockDebugger(): Promise<void> {
  const placeholder = attempt(() => Deno.listen(DEBUGGER_ADDRESS));
  // Whoever had the port instead may let go of it in between.
  const inspector = await import("node:inspector").catch(() => undefined);
  for (const end = performance.now() + DEBUGGER_WATCH_MS; performance.now() < end;) {
    attempt(() => inspector?.url() && inspector.close());
    await sleep(1);
  }
  placeholder?.close();
}
