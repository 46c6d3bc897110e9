import type { SyncDecision } from "../../bridge/decide/decide.ts";
import { eventsOf } from "../../bridge/events.ts";
import { readLedger } from "../../bridge/store/ledger_file.ts";
import { readMaster } from "../../bridge/store/master.ts";
import { isSameValue } from "../../cursor/entry.ts";
import { projectDir } from "../../cursor/home.ts";
import { listProjects } from "../../cursor/projects.ts";
import { reasonOf } from "../../system/errors.ts";
import { leftoversIn } from "../../system/leftovers.ts";
import { isPrivate, isWritable, lstatIfExists } from "../../system/read.ts";
import { plural, shellCommand } from "../../system/text.ts";
import type { Finding } from "../finding.ts";
import { BY_SYNC, moveAwayCommand, restricting } from "../fixes.ts";
import { finding } from "./findings.ts";
import type { Survey } from "./survey.ts";

export function* checkMaster({ home, projects, decision }: Survey): Iterable<Finding> {
  const path = home.master;
  const info = lstatIfExists(path);
  const links = projects.filter(({ destination }) => destination === "linked").length;
  if (!info && links > 0) {
    const message = `it is gone, which signs out ${plural(links, "linked project")}`;
    return yield finding("master-missing", { path, message, ...BY_SYNC });
  }
  if (info && !info.isFile) {
    const kind = info.isSymlink
      ? "a symbolic link"
      : info.isDirectory
      ? "a folder"
      : "a special file";
    const fix = `${moveAwayCommand(path)} && ${BY_SYNC.fix}`;
    const message = `it is ${kind}, so nothing can be shared`;
    return yield finding("master-not-regular", { path, message, fix });
  }
  if (info && info.uid !== Deno.uid()) {
    const fix = `${shellCommand("sudo", "chown", String(Deno.uid()), path)} && ${
      restricting(path).fix
    }`;
    const message = "another user owns it, and so has every shared sign-in";
    yield finding("master-mode", { path, message, fix, repair: BY_SYNC.repair });
  } else if (info && !isPrivate(info)) {
    const message = "other users have access to it, and so to every shared sign-in";
    yield finding("master-mode", { path, message, ...restricting(path) });
  } else if (info && !isWritable(info)) {
    const message = "it is read-only, so Cursor cannot save a refresh or a sign-in";
    yield finding("master-mode", { path, message, ...restricting(path) });
  }

  try {
    const { problem } = (decision ? decision.master.file : readMaster(home)) ?? {};
    if (problem) {
      const message = `it ${problem}, so Cursor cannot load it in any linked project`;
      return yield finding("master-invalid", { path, message, ...BY_SYNC });
    }
  } catch (error) {
    return yield finding("master-invalid", {
      path,
      message: reasonOf(error),
      ...restricting(path),
    });
  }

  // Someone who has never used the bridge has no master to be stale.
  const stale = decision && (info || decision.snapshot.ledgerFile.text)
    ? eventsOf(decision.events, "change").filter(({ server }) => isStale(decision, server))
    : [];
  if (stale.length > 0) {
    const reasons = stale.map(({ server, message }) => `${server} (${message})`).join("; ");
    yield finding("master-stale", { path, message: `a sync would change: ${reasons}`, ...BY_SYNC });
  }
}

/** A registration that Cursor made through a link, and that a sync would only drop, is no fault. */
function isStale({ master }: SyncDecision, server: string): boolean {
  const [wanted, published] = [master.contents.get(server), master.entries?.get(server)];
  return wanted ? !isSameValue(wanted.entry, published?.value) : !!published?.tokens;
}

export function* checkLedger({ home, decision }: Survey): Iterable<Finding> {
  const path = home.ledger;
  let problem: string | undefined;
  try {
    ({ problem } = decision?.snapshot.ledgerFile ?? readLedger(home));
  } catch (error) {
    const fix = "cursor-id --version  # then install a later release";
    return yield finding("ledger-invalid", { path, message: reasonOf(error), fix });
  }
  const info = lstatIfExists(path);
  if (problem) {
    const message = `it ${problem}. A sync sets it aside and keeps the master's sign-ins, but ` +
      "forgets sign-outs, server URLs, consents, linked folders and any --exclude-root";
    yield finding("ledger-invalid", { path, message, fix: BY_SYNC.fix });
  } else if (info && info.mode! & 0o077) {
    const message = "other users have access to the ledger, which holds every shared sign-in";
    yield finding("master-mode", { path, message, ...restricting(path) });
  }
}

export function* checkLeftovers({ home, projects }: Survey): Iterable<Finding> {
  const slugs = projects.length > 0 ? listProjects(home) : [];
  for (const dir of [home.dir, ...slugs.map((slug) => projectDir(home, slug))]) {
    for (const path of leftoversIn(dir)) {
      yield finding("temp-leftover", {
        path,
        message: "an interrupted run left this behind; it may hold old tokens",
        // It may be a save that was displaced, which the repair puts back first.
        fix: "cursor-id doctor --fix --only bridge",
        repair: { kind: "remove", path },
      });
    }
  }
}
