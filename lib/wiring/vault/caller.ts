// Vault tells a token helper nothing about the request, so the helper looks at who started it.
import { outputOf } from "../../system/child.ts";
import { attempt } from "../../system/errors.ts";
import { basename } from "../../system/paths.ts";

/** Vault's command line and OpenBao's, perhaps with a version in the file's name. */
const CLI_NAME = /^(vault|bao)([-_.]?v?\d[\d.]*)?$/;
/** These take their server from a config file. */
const DAEMONS = ["agent", "proxy", "server"];

export interface RunningProcess {
  parent: number;
  program: string;
  args: string[];
}

/** The arguments of the `vault` command that called us. Undefined for any other caller. */
export function vaultArguments(): string[] | undefined {
  const describe = Deno.build.os === "linux" ? describeByProc : describeByPs;
  let caller = attempt(() => describe(Number(Deno.ppid)));
  // Older versions of Vault start the helper through a shell.
  if (caller?.args[0] === "-c") {
    const { parent } = caller;
    caller = attempt(() => describe(parent));
  }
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

function describeByProc(pid: number): RunningProcess {
  const read = (name: string) => Deno.readTextFileSync(`/proc/${pid}/${name}`);
  const [program = "", ...args] = read("cmdline").split("\0");
  return { parent: Number(/^PPid:\s*(\d+)/m.exec(read("status"))?.[1]), program, args };
}

/** ps joins the arguments with spaces, so one that holds a space is taken for several. */
export function describeByPs(pid: number): RunningProcess {
  const column = (name: string) =>
    outputOf(["/bin/ps", "-ww", "-o", `${name}=`, "-p", String(pid)])?.trim() ?? "";
  const [program, line] = [column("comm"), column("args")];
  const afterProgram = line.slice(Math.max(0, line.indexOf(program)) + program.length);
  return { parent: Number(column("ppid")), program, args: afterProgram.split(/\s+/).slice(1) };
}
