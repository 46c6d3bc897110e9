import { attempt } from "../../system/errors.ts";
import { cannotWrite } from "../../system/write.ts";

export function isBackupName(name: string): boolean {
  return /mcp-auth.*\.backup-\d{8}T\d{6}Z-[0-9a-f]{4}$/.test(name);
}

function backupPath(path: string): string {
  const stamp = new Date().toISOString().replace(/[-:]|\.\d+/g, "");
  return `${path}.backup-${stamp}-${crypto.randomUUID().slice(0, 4)}`;
}

/**
 * Keeps, at 0600, a file that is about to be replaced. It gets a second name instead of being
 * copied, so a write by a Cursor that already has it open is kept too.
 */
export function backUp(path: string): string {
  const backup = backupPath(path);
  try {
    Deno.chmodSync(path, 0o600);
    Deno.linkSync(path, backup);
  } catch (error) {
    throw cannotWrite(backup, error);
  }
  return backup;
}

/** Keeps whatever is at `path`, which need not be a file, under another name. */
export function moveAside(path: string): string {
  const backup = backupPath(path);
  try {
    attempt(() => Deno.lstatSync(path).isFile && Deno.chmodSync(path, 0o600));
    Deno.renameSync(path, backup);
  } catch (error) {
    throw cannotWrite(backup, error);
  }
  return backup;
}
