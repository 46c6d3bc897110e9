// A command may leave a server running that still writes to our pipe. If we waited for it, the
// caller would hang; if we just left, its next write would kill it. So another process takes over.
import { byteTextOf } from "../../system/byte_text.ts";
import { runBriefly } from "../../system/child.ts";
import type { Env } from "../../system/env.ts";
import { attempt } from "../../system/errors.ts";
import { withLibc } from "../../system/libc.ts";
import { entriesIn } from "../../system/read.ts";
import { ownCommand } from "../../system/self.ts";
import { bytesOf } from "../../system/text.ts";
import { Masker } from "./masker.ts";

/** What the last masker was holding back, as `DONE:BASE64`. */
const HELD = "CURSOR_ID_MASK_HELD";

const [F_GETFD, F_SETFD, F_GETFL, F_SETFL] = [1, 2, 3, 4];
const FD_CLOEXEC = 1;
const ACCESS_MODE = 3;
const O_NONBLOCK = Deno.build.os === "darwin" ? 0x4 : 0x800;

/** The descriptors of the pipes that we read children through, oldest first. Deno does not tell. */
export function childPipes(): number[] {
  return entriesIn("/dev/fd").map(({ name }) => Number(name)).sort((one, other) => one - other)
    .filter((fd) =>
      attempt(() => Deno.statSync(`/dev/fd/${fd}`).isFifo) && fcntl(fd, F_GETFD) === FD_CLOEXEC &&
      (fcntl(fd, F_GETFL) & (ACCESS_MODE | O_NONBLOCK)) === O_NONBLOCK
    );
}

/** A variadic function on Apple's processors looks for its third argument where a ninth would be. */
function fcntl(fd: number, command: number, value = 0): number {
  const parameters = ["i32", "i32", "i32", "i32", "i32", "i32", "i32", "i32", "i32"] as const;
  return withLibc(
    { fcntl: { parameters, result: "i32" } },
    (libc) => libc.fcntl(fd, command, value, 0, 0, 0, 0, 0, value),
  );
}

export interface Succession {
  values: Map<string, string>;
  masker: Masker;
  stream: "stdout" | "stderr";
}

/** Starts a process that masks the rest of `pipe` onto one of our streams, and ends when it does. */
export function startSuccessor(pipe: number, { values, masker, stream }: Succession): boolean {
  const { bytes, done } = masker.held;
  const redirection = stream === "stderr" ? ">&2" : "";
  // The server may be under nohup, so this is too.
  const script = `trap '' HUP; exec 3</dev/fd/${pipe}; "$@" <&3 3<&- ${redirection} 2>/dev/null &`;
  fcntl(pipe, F_SETFD, 0);
  const isStarted = runBriefly(
    ["/bin/sh", "-c", script, "sh", ...ownCommand(), "helper", "mask", ...values.keys()],
    // The command may have deleted the current folder.
    {
      cwd: "/",
      env: { ...Object.fromEntries(values), [HELD]: `${done}:${btoa(byteTextOf(bytes))}` },
    },
  );
  fcntl(pipe, F_SETFD, FD_CLOEXEC);
  // On a Mac the successor shares our mode, and should wait for output rather than poll for it.
  if (isStarted) fcntl(pipe, F_SETFL, 0);
  return isStarted;
}

/** In that process: a masker that goes on where the last one stopped. */
export function resumedMasker(names: string[], env: Env): Masker {
  const masker = new Masker(new Map(names.map((name) => [name, env(name) ?? ""])));
  const [done = 0, bytes = ""] = env(HELD)?.split(":") ?? [];
  masker.held = { bytes: bytesOf(atob(bytes)), done: Number(done) };
  return masker;
}
