/**
 * Resolves at the first request to stop, with the status that a shell reports for that signal.
 * Call it before announcing that anything is ready.
 */
export function stopRequested(): Promise<number> {
  return new Promise((resolve) => {
    Deno.addSignalListener("SIGINT", () => resolve(130));
    Deno.addSignalListener("SIGTERM", () => resolve(143));
  });
}
