import { runCli } from "./lib/cli/run_cli.ts";
import { Terminal } from "./lib/cli/terminal.ts";
import { processEnv } from "./lib/system/env.ts";

const terminal = new Terminal(Deno, processEnv);

// An abandoned wait for a lock would otherwise keep the process alive.
Deno.exit(await runCli({ args: Deno.args, env: processEnv, terminal }));
