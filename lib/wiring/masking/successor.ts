// A command may leave a server running that still writes to our pipe. If we waited for it, the
// caller would hang; if we just left, its next write would kill it. So another process takes over.
import { byteTextOf } from "../../system/byte_text.ts";
import { runBriefly } from "../../system/child.ts";
import type { Env } from "../../system/env.ts";
import { attempt } from "../../system/errors.ts";
import { entriesIn } from "../../system/read.ts";
import { ownCommand } from "../../system/self.ts";
import { bytesOf } from "../../system/text.ts";
import { Masker } from "./masker.ts";

/** What the last masker was holding back, as `DONE:BASE64`. */
const HELD = "CURSOR_ID_MASK_HELD";

/** Linux's O_CLOEXEC and O_NONBLOCK, with O_RDONLY being 0. */
const CHILD_PIPE_FLAGS = /^flags:\s*02004000$/m;

/**
 * Paths at which another process can open the pipes that we read children through, oldest first.
 * Deno does not say which descriptors they are. Only Linux has such paths.
 */
export function childPipePaths(): string[] {
  const folder = `/proc/${Deno.pid}`;
  const descriptors = entriesIn(`${folder}/fd`);
  return descriptors.map(({ name }) => Number(name)).sort((one, other) => one - other)
    .filter((fd) =>
      attempt(() =>
        Deno.readLinkSync(`${folder}/fd/${fd}`).startsWith("pipe:") &&
        CHILD_PIPE_FLAGS.test(Deno.readTextFileSync(`${folder}/fdinfo/${fd}`))
      )
    ).map((fd) => `${folder}/fd/${fd}`);
}

export interface Succession {
  values: Map<string, string>;
  masker: Masker;
  stream: "stdout" | "stderr";
}

/** Starts a process that masks the rest of `pipe` onto one of our streams, and ends when it does. */
export function startSuccessor(pipe: string, { values, masker, stream }: Succession): boolean {
  const { bytes, done } = masker.held;
  const redirection = stream === "stderr" ? ">&2" : "";
  // The pipe is open by the time the shell returns. The server may be under nohup, so this is too.
  const script = `trap '' HUP; exec 3<"$0"; "$@" <&3 3<&- ${redirection} 2>/dev/null &`;
  return runBriefly(
    ["/bin/sh", "-c", script, pipe, ...ownCommand(), "helper", "mask", ...values.keys()],
    // The command may have deleted the current folder.
    {
      cwd: "/",
      env: { ...Object.fromEntries(values), [HELD]: `${done}:${btoa(byteTextOf(bytes))}` },
    },
  );
}

/** In that process: a masker that goes on where the last one stopped. */
export function resumedMasker(names: string[], env: Env): Masker {
  const masker = new Masker(new Map(names.map((name) => [name, env(name) ?? ""])));
  const [done = 0, bytes = ""] = env(HELD)?.split(":") ?? [];
  masker.held = { bytes: bytesOf(atob(bytes)), done: Number(done) };
  return masker;
}
