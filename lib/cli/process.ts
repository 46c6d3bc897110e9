import { sleep } from "../system/deadline.ts";
import { processEnv } from "../system/env.ts";
import { attempt } from "../system/errors.ts";
import { settleEnvironment } from "../system/launch_env.ts";
import type { Group } from "./args/command.ts";
import { UNEXPECTED } from "./output/exit_status.ts";
import { Terminal } from "./output/terminal.ts";
import { runCli } from "./run.ts";

/** More than a cached `issue` takes. Too few would only cost it a turn of the event loop. */
const INSTANT_MICROTASKS = 40;
/** Most commands are over by then, and so pay nothing for the guard. */
const GUARD_AFTER_MS = 150;

/** Runs this process's command line, and exits. */
export async function runProcess(root: Group): Promise<never> {
  const terminal = new Terminal(Deno, processEnv);
  function crash(error: unknown): never {
    attempt(() => terminal.complain("error", error));
    Deno.exit(UNEXPECTED);
  }
  try {
    settleEnvironment();
  } catch (error) {
    crash(error);
  }

  let status: number | undefined;
  const finished = runCli({ root, args: Deno.args, env: processEnv, terminal })
    .then((result) => status = result, crash);
  for (let i = 0; i < INSTANT_MICROTASKS && status === undefined; i++) await undefined;
  if (status !== undefined) Deno.exit(status);

  // Deno's own answer to these is a stack trace and exit 1, which means "rejected".
  addEventListener("error", ({ error }) => crash(error));
  addEventListener("unhandledrejection", ({ reason }) => crash(reason));
  // Counted from the runtime's start, as Deno's own half second is.
  sleep(GUARD_AFTER_MS - performance.now()).then(async () =>
    (await import("../system/signals.ts")).guardSignals()
  );

  status = await finished;
  // Deno saves the code cache of what was loaded only on a turn of the event loop.
  await Deno.stat("/");
  // Without this, an abandoned wait for a lock would keep the process alive.
  Deno.exit(status);
}
