import { sleep } from "./deadline.ts";
import { attempt } from "./errors.ts";

const DEBUGGER_WATCH_MS = 1000;

/**
 * Resolves at the first request to stop, with the status that a shell reports for that signal.
 * Call it before announcing that anything is ready. Deno undoes what nohup arranges, so a program
 * that is meant to outlive its terminal has to say so.
 */
export function stopRequested({ outlivesTerminal = false } = {}): Promise<number> {
  keepDebuggerClosed();
  return new Promise((resolve) => {
    Deno.addSignalListener("SIGHUP", () => outlivesTerminal || resolve(129));
    Deno.addSignalListener("SIGINT", () => resolve(130));
    Deno.addSignalListener("SIGTERM", () => resolve(143));
  });
}

/** At SIGUSR1, `deno run` opens a debugger to every local user, and no flag turns that off. */
export function keepDebuggerClosed(): void {
  Deno.addSignalListener("SIGUSR1", closeDebugger);
}

async function closeDebugger(): Promise<void> {
  // A runtime without the module has no such debugger either.
  const inspector = await import("node:inspector").catch(() => undefined);
  if (!inspector) return;
  // It opens just after this listener has run.
  for (const end = performance.now() + DEBUGGER_WATCH_MS; performance.now() < end;) {
    attempt(() => inspector.url() && inspector.close());
    await sleep(1);
  }
}
