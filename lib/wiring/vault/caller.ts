// Vault tells a token helper nothing about the request, so the helper looks at who started it.
import { basename } from "../../system/paths.ts";
import { lineage } from "../../system/processes.ts";

/** Vault's command line and OpenBao's, perhaps with a version in the file's name. */
const CLI_NAME = /^(vault|bao)([-_.]?v?\d[\d.]*)?$/;
/** These take their server from a config file. */
const DAEMONS = ["agent", "proxy", "server"];

/** The arguments of the `vault` command that called us. Undefined for any other caller. */
export function vaultArguments(): string[] | undefined {
  const callers = lineage(Number(Deno.ppid));
  let caller = callers.next().value;
  // Older versions of Vault start the helper through a shell.
  if (caller?.args[0] === "-c") caller = callers.next().value;
  if (!caller || !CLI_NAME.test(basename(caller.program))) return undefined;
  return DAEMONS.includes(caller.args[0] ?? "") ? undefined : caller.args;
}

/** The values of the flags whose names match, in order. */
export function flagValues(args: string[], name: RegExp): string[] {
  return args.flatMap((word, index) => {
    const [, flag = "", value] = /^--?([\w-]+)(?:=(.*))?$/s.exec(word) ?? [];
    return name.test(flag) ? value ?? args[index + 1] ?? [] : [];
  });
}
