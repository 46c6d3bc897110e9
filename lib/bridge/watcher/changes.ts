// Notices when one of a list of files changes. It looks at each of them every second, and within
// the Cursor home the kernel also tells it at once. No other folder is watched that way: Deno hangs
// for good when a named pipe is made in a watched folder, and macOS watches all that is below one.
import { SECOND } from "../../system/duration.ts";
import { attempt, reasonOf } from "../../system/errors.ts";
import { dirname, isUnder } from "../../system/paths.ts";
import { entriesIn } from "../../system/read.ts";

const POLL_MS = SECOND;
const POLL_ALONE_MS = 250;
/** An agent may be started in a worktree as soon as that has been made. */
const POLL_LISTINGS_MS = 200;

export class Changes {
  /** Why the kernel is not reporting changes, if it is not. */
  problem?: string;
  #cursorHome: string;
  #onChange: (isRemoval: boolean) => void;
  #stamps = new Map<string, string>();
  #listings = new Set<string>();
  #timers: ReturnType<typeof setInterval>[] = [];
  #watch?: { watcher: Deno.FsWatcher; folders: string[]; listening: Promise<void> };
  /** Whether a watched folder may have been made anew, which ends its watch. */
  #isWatchStale = false;

  constructor(cursorHome: string, onChange: (isRemoval: boolean) => void) {
    this.#cursorHome = cursorHome;
    this.#onChange = onChange;
  }

  /** Takes the files as they are now for seen. Call it just before each sync. */
  reset(): void {
    for (const path of this.#stamps.keys()) this.#stamps.set(path, this.#stampOf(path));
  }

  /**
   * Follows these files from now on, and the entries of the folders in `listings`. One that is new
   * to the list counts as changed.
   */
  async follow(files: string[], listings: string[] = []): Promise<void> {
    const paths = [...files, ...listings];
    const hasNewFile = paths.some((path) => !this.#stamps.has(path));
    this.#listings = new Set(listings);
    this.#stamps = new Map(paths.map((path) => [path, this.#stamps.get(path) ?? ""]));
    const folders = [...new Set(files.map(dirname))].sort()
      .filter((folder) => isUnder(folder, this.#cursorHome) && canBeOpened(folder));
    if (this.#isWatchStale || `${folders}` !== `${this.#watch?.folders}`) {
      await this.#rewatch(folders);
    }
    this.close();
    this.#timers = [setInterval(() => this.#poll(files), this.problem ? POLL_ALONE_MS : POLL_MS)];
    if (listings.length > 0) {
      this.#timers.push(setInterval(() => this.#poll(listings), POLL_LISTINGS_MS));
    }
    if (hasNewFile) this.#onChange(false);
  }

  /** The kernel's watch is left to end with the process, since closing one can hang. */
  close(): void {
    for (const timer of this.#timers) clearInterval(timer);
  }

  #poll(paths: string[]): void {
    for (const path of paths) {
      const now = this.#stampOf(path);
      if (now !== this.#stamps.get(path)) return this.#onChange(now === "missing");
    }
  }

  async #rewatch(folders: string[]): Promise<void> {
    const pipe = [...new Set([...this.#watch?.folders ?? [], ...folders])].flatMap(pipesIn)[0];
    if (pipe) return this.#pollAlone(`${pipe} is a named pipe`);
    // Deno counts the watchers of a path, so a folder that was made anew needs the old one gone.
    attempt(() => this.#watch?.watcher.close());
    await this.#watch?.listening;
    [this.#watch, this.#isWatchStale, this.problem] = [undefined, false, undefined];
    try {
      const watcher = Deno.watchFs(folders, { recursive: false });
      this.#watch = { watcher, folders, listening: this.#listen(watcher, new Set(folders)) };
    } catch (error) {
      // A folder can go between being looked at and being watched.
      if (!folders.every(canBeOpened)) return this.#onChange(true);
      const limits = "on Linux, raise fs.inotify.max_user_watches and max_user_instances";
      this.#pollAlone(`${reasonOf(error).replace(/\.? about \[.*/s, "")}; ${limits}`);
    }
  }

  #pollAlone(cause: string): void {
    this.problem = "the watcher is not told of changes, and so looks for them four times a " +
      `second: ${cause}`;
  }

  async #listen(watcher: Deno.FsWatcher, folders: Set<string>): Promise<void> {
    try {
      for await (const { kind, paths, flag } of watcher) {
        if (kind === "access") continue;
        if (paths.some((path) => folders.has(path))) this.#isWatchStale = true;
        else if (!flag && !paths.some((path) => this.#stamps.has(path))) continue;
        this.#onChange(kind === "remove");
      }
    } catch {
      this.#isWatchStale = true;
      this.#onChange(false);
    }
  }

  /** An mcp.json or the config may be a link into a dotfiles repository, so links are followed. */
  #stampOf(path: string): string {
    const info = attempt(() => Deno.statSync(path));
    if (!info) return "missing";
    // Of a project's own folder it matters only that it is there.
    if (info.isDirectory && !isUnder(path, this.#cursorHome) && !this.#listings.has(path)) {
      return "folder";
    }
    return `${info.ino} ${info.size} ${info.mode} ${info.mtime?.getTime()} ${info.ctime?.getTime()}`;
  }
}

/** The kernel watches only a folder that this user may read. */
function canBeOpened(folder: string): boolean {
  return attempt(() =>
    Deno.statSync(folder).isDirectory && (Deno.openSync(folder).close(), true)
  ) ??
    false;
}

function pipesIn(folder: string): string[] {
  return entriesIn(folder)
    .filter(({ isFile, isDirectory }) => !isFile && !isDirectory)
    .map(({ name }) => `${folder}/${name}`)
    .filter((path) => attempt(() => Deno.statSync(path).isFifo));
}
