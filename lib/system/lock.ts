import { type Deadline, TIMED_OUT, within } from "./deadline.ts";
import { CursorIdError } from "./errors.ts";
import { cannotWrite } from "./write.ts";

/**
 * Takes the kernel's exclusive lock on `path` and returns its release. The kernel also releases it
 * when the process dies.
 */
export async function acquireLock(path: string, deadline: Deadline): Promise<() => void> {
  let file: Deno.FsFile;
  try {
    file = Deno.openSync(path, { read: true, write: true, create: true, mode: 0o600 });
  } catch (error) {
    throw cannotWrite(path, error);
  }
  const release = () => file.close();
  const locked = file.lock(true);
  deadline.report(`taking the lock ${path}`);
  const outcome = await within(deadline.remainingMs, locked).catch((error) => {
    release();
    throw cannotWrite(path, error);
  });
  if (outcome !== TIMED_OUT) return release;
  // A wait cannot be cancelled, so the lock is handed back if it ever comes.
  locked.then(release, release);
  throw new CursorIdError("busy", `another cursor-id process still holds ${path}`, {
    code: "locked",
    hint: "try again; if it persists, look for a stopped cursor-id process",
  });
}
