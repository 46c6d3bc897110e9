import { type Deadline, sleep, TIMED_OUT, within } from "./deadline.ts";
import { CursorIdError } from "./errors.ts";
import { giveToHomeOwner } from "./owner.ts";
import { cannotWrite } from "./write.ts";

const POLL_MS = 10;

/**
 * Takes the kernel's exclusive lock on `path` and returns its release. The kernel also releases it
 * when the process dies.
 */
export async function acquireLock(path: string, deadline: Deadline): Promise<() => void> {
  let file: Deno.FsFile | undefined;
  try {
    file = Deno.openSync(path, { read: true, write: true, create: true, mode: 0o600 });
    giveToHomeOwner(path);
    deadline.report(`taking the lock ${path}`);
    if (await lockBefore(deadline, file)) return file.close.bind(file);
  } catch (error) {
    file?.close();
    throw cannotWrite(path, error);
  }
  throw new CursorIdError("busy", `another cursor-id process still holds ${path}`, {
    code: "locked",
    hint: "try again; if it persists, look for a stopped cursor-id process",
  });
}

/**
 * Closes the file if the deadline comes first. It polls because a wait in the kernel cannot be
 * cancelled, and would keep a program that uses the library from exiting.
 */
async function lockBefore(deadline: Deadline, file: Deno.FsFile): Promise<boolean> {
  // Deno 1.41 can only wait. It runs only our commands, and those exit by themselves.
  if (!file.tryLockSync) {
    const locked = file.lock(true);
    if (await within(deadline.remainingMs, locked) !== TIMED_OUT) return true;
    locked.then(() => file.close(), () => file.close());
    return false;
  }
  while (!file.tryLockSync(true)) {
    if (deadline.remainingMs === 0) {
      file.close();
      return false;
    }
    await sleep(POLL_MS);
  }
  return true;
}
