import { backoffMs } from "../../system/backoff.ts";
import { outputWithin, runIfKilled } from "../../system/child.ts";
import { sleep, within } from "../../system/deadline.ts";
import { SECOND } from "../../system/duration.ts";
import type { Env } from "../../system/env.ts";
import { attempt, CursorIdError } from "../../system/errors.ts";
import { isFile, isFolder } from "../../system/read.ts";
import { ownCommand } from "../../system/self.ts";
import { configPath } from "../config.ts";
import type { BridgeHome } from "../home.ts";
import { Changes } from "./changes.ts";
import { appendToLog } from "./log.ts";
import { claim, findWatcher, isOlder } from "./presence.ts";
import { HOW_TO_RESTORE, ownFiles, playRound, type Round } from "./round.ts";
import { SpareLedger } from "./spare_ledger.ts";

/** One save is several events. */
const SETTLE_MS = 10;
/** A removal may be part of deleting the whole home, and restoring the file would hinder that. */
const SETTLE_AFTER_REMOVAL_MS = 100;
const LAST_RETRY_MS = 60 * SECOND;
const ROUND_LIMIT_MS = 120 * SECOND;
/** An upgrade also takes the program away for a moment. */
const UNINSTALLED_AFTER_MS = 15 * SECOND;

export interface WatchOptions {
  env: Env;
  /** Resolves when the process is told to stop. */
  stop: Promise<unknown>;
  /** Is given each line of the log. */
  show(message: string): void;
}

/** Syncs at each change, for as long as there is reason to. */
export async function watch(home: BridgeHome, options: WatchOptions): Promise<void> {
  if (!home.exists) return options.show(`there is no Cursor home at ${home.dir}`);
  const running = await findWatcher(home);
  if (running?.answer && !isOlder(running)) {
    return options.show(`process ${running.pid} is already watching ${home.dir}`);
  }
  await new Watch(home, options).run();
}

class Watch {
  #command = ownCommand();
  #changes: Changes;
  #spare: SpareLedger;
  #files: string[];
  #listings: string[] = [];
  #lastSyncMs?: number;
  #failures = 0;
  /** When the program that this process was started from was found to be gone. */
  #goneAt?: number;
  #isDue = true;
  #isStopping = false;
  #settleMs = SETTLE_MS;
  #wake = () => {};

  constructor(private readonly home: BridgeHome, private readonly options: WatchOptions) {
    this.#spare = new SpareLedger(home);
    this.#files = ownFiles(home, configPath(options.env));
    this.#changes = new Changes(home.dir, (isRemoval) => {
      if (isRemoval && !this.#isDue) this.#settleMs = SETTLE_AFTER_REMOVAL_MS;
      this.#isDue = true;
      this.#wake();
    });
    options.stop.then(() => {
      this.#isStopping = true;
      this.#wake();
    });
  }

  async run(): Promise<void> {
    this.#spare.update();
    // First, so that the command that started us hears of any problem in our first answer.
    await this.#follow();
    const dismiss = runIfKilled([...this.#command, "bridge", "watch", "--tidy"], {
      cwd: "/",
      env: { CURSOR_DATA_DIR: this.home.dir },
    });
    const presence = await claim(
      this.home,
      () => ({ lastSyncMs: this.#lastSyncMs, problem: this.#changes.problem }),
    );
    try {
      this.#log(`watching ${this.home.dir}`);
      while (isFolder(this.home.dir)) {
        // Nothing is written here, since the record also goes when the home is being deleted.
        if (!presence.isCurrent()) return this.options.show("another watcher has taken over");
        const end = await this.#step();
        if (end) return this.#log(end);
        await this.#follow();
        await this.#waitForChange();
      }
      this.options.show(`${this.home.dir} is gone`);
    } finally {
      presence.release();
      this.#changes.close();
      await dismiss();
    }
  }

  /** Does what is due. Returns the reason to end, if there is one. */
  async #step(): Promise<string | undefined> {
    const [program = ""] = this.#command;
    this.#goneAt = isFile(program) ? undefined : this.#goneAt ?? performance.now();
    const isUninstalled = performance.now() - (this.#goneAt ?? Infinity) > UNINSTALLED_AFTER_MS;
    if (isUninstalled) return await this.#stop("stopped, as cursor-id has been uninstalled");
    if (this.#isStopping) {
      return await this.#stop(`stopped; ${HOW_TO_RESTORE}`);
    }

    [this.#isDue, this.#settleMs] = [false, SETTLE_MS];
    this.#changes.reset();
    this.#spare.update();
    const { lines, files, listings, failure, end, isLedgerLost } = await this.#sync();
    if (!isLedgerLost) this.#spare.update();
    this.#log(...lines, ...failure ? [failure] : []);
    this.#failures = failure ? this.#failures + 1 : 0;
    if (files) [this.#files, this.#lastSyncMs] = [files, Date.now()];
    this.#listings = listings ?? this.#listings;

    const loss = isLedgerLost && await this.#spare.restore().catch(() => undefined);
    if (loss === "deleted") return await this.#stop("stopped, as the ledger was deleted");
    if (loss !== "damaged") return end;
    this.#log("the ledger was damaged, and has been restored");
    this.#isDue = true;
  }

  /** V8 never gives back the memory that a sync has needed, so a child does the work if it can. */
  async #sync(): Promise<Round> {
    const command = [...this.#command, "bridge", "watch", "--once"];
    const output = await outputWithin(command, ROUND_LIMIT_MS).catch(() => undefined);
    return attempt(() => JSON.parse(output ?? "")) ??
      await playRound(this.home, this.options.env, "sync");
  }

  async #stop(reason: string): Promise<string> {
    let round = await playRound(this.home, this.options.env, "stop");
    if (round.isLedgerLost && await this.#spare.restore()) {
      round = await playRound(this.home, this.options.env, "stop");
    }
    this.#log(...round.lines);
    if (!round.failure) return reason;
    appendToLog(this.home.watcherLog, [round.failure]);
    throw new CursorIdError("failed", round.failure);
  }

  async #follow(): Promise<void> {
    const before = this.#changes.problem;
    await this.#changes.follow([...this.#files, ...this.#command.slice(0, 1)], this.#listings);
    const { problem } = this.#changes;
    if (problem && problem !== before) this.#log(problem);
  }

  async #waitForChange(): Promise<void> {
    if (!this.#isDue && !this.#isStopping) {
      const woken = new Promise<void>((resolve) => this.#wake = resolve);
      if (this.#goneAt !== undefined) await within(UNINSTALLED_AFTER_MS + SECOND, woken);
      else if (this.#failures === 0) await woken;
      // A full disk or a held lock comes right without any change to a followed file.
      else await within(backoffMs(this.#failures, { longestMs: LAST_RETRY_MS }), woken);
    }
    await sleep(this.#settleMs);
  }

  #log(...messages: string[]): void {
    for (const message of messages) this.options.show(message);
    appendToLog(this.home.watcherLog, messages);
  }
}
