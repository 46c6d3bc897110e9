import { outputOf } from "./child.ts";
import { attempt } from "./errors.ts";

export interface RunningProcess {
  pid: number;
  parent: number;
  program: string;
  args: string[];
}

/** The process `pid`, its parent, and so on, as far as they can be seen. */
export function* lineage(pid: number): Generator<RunningProcess, undefined> {
  const describe = Deno.build.os === "linux" ? describeByProc : describeByPs;
  const running = pid > 0 ? attempt(() => describe(pid)) : undefined;
  if (!running) return;
  yield running;
  yield* lineage(running.parent);
}

function describeByProc(pid: number): RunningProcess {
  const read = (name: string) => Deno.readTextFileSync(`/proc/${pid}/${name}`);
  const [program = "", ...args] = read("cmdline").split("\0");
  return { pid, parent: Number(/^PPid:\s*(\d+)/m.exec(read("status"))?.[1]), program, args };
}

/** ps joins the arguments with spaces, so one that holds a space is taken for several. */
export function describeByPs(pid: number): RunningProcess {
  const column = (name: string) =>
    outputOf(["/bin/ps", "-ww", "-o", `${name}=`, "-p", String(pid)])?.trim() ?? "";
  const [program, line] = [column("comm"), column("args")];
  const afterProgram = line.slice(Math.max(0, line.indexOf(program)) + program.length);
  return { pid, parent: Number(column("ppid")), program, args: afterProgram.split(/\s+/).slice(1) };
}
