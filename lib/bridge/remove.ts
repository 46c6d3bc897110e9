// Takes the bridge out of a Cursor home, and leaves each sign-in in one of Cursor's own files.
import {
  type AuthFile,
  MAX_MASTER_BYTES,
  parseAuthFile,
  readAuthFile,
} from "../cursor/auth_file.ts";
import { formatJson } from "../cursor/exact_json.ts";
import { authFilePath, projectDir } from "../cursor/home.ts";
import { knownWorkspaces } from "../cursor/known_workspaces.ts";
import { listProjects } from "../cursor/projects.ts";
import { repositoryOf, slugOf } from "../cursor/workspace.ts";
import { userHome } from "../system/env.ts";
import { attempt, CursorIdError } from "../system/errors.ts";
import { unlessSavedMeanwhile } from "../system/file_version.ts";
import type { JsonObject } from "../system/json.ts";
import { isTemporaryName } from "../system/leftovers.ts";
import { makeFolder } from "../system/owner.ts";
import { dirname } from "../system/paths.ts";
import { entriesIn, ifExists, isFolder, lstatIfExists, reading } from "../system/read.ts";
import { writeAtomic } from "../system/write.ts";
import { editSource } from "./apply.ts";
import { type Bridge, locked } from "./bridge.ts";
import type { SyncDecision } from "./decide/decide.ts";
import { isMarkName } from "./decide/marks.ts";
import { UrlRules } from "./decide/url_rules.ts";
import { eventsOf } from "./events.ts";
import type { BridgeHome } from "./home.ts";
import { readDeclarations } from "./observe/declarations.ts";
import { isUnreadable } from "./snapshot.ts";
import { isBackupName } from "./store/backups.ts";
import type { LedgerSignIn, ServerRecord } from "./store/ledger.ts";
import { carryOut } from "./sync.ts";
import { clearRecord } from "./watcher/presence.ts";

const SPARE_SLUG = "kept-sign-ins";

/** Where a sign-in was left; nowhere if its own project has a later one. */
export interface KeptSignIn {
  server: string;
  workspace: string | null;
}

/** The master alone is no proof, since Kandev writes a file of that name too. */
export function hasBridgeFiles({ ledger, lock, followed, watcherLog }: BridgeHome): boolean {
  return [ledger, lock, followed, watcherLog].some((path) => lstatIfExists(path));
}

/** The watcher must have been stopped. No file is deleted until every sign-in is in a project's. */
export function removeBridge(bridge: Bridge): Promise<KeptSignIn[]> {
  return locked(bridge, async () => {
    const { home } = bridge;
    ifExists(() => Deno.removeSync(home.followed));
    const { decision, events } = await carryOut(bridge, { kind: "unlink", slugs: "all" });
    const unread = decision.members.find(isUnreadable);
    const problem = unread
      ? `${unread.path} ${unread.problem}`
      : eventsOf(events, "warning")[0]?.message;
    if (problem) throw new CursorIdError("failed", problem);
    const kept = handOver(bridge, decision);
    removeMarks(home);
    deleteOwnFiles(home, decision);
    return kept;
  });
}

/** Unlinking reads only the sources in use, and a running agent may have put a mark back in any. */
function removeMarks(home: BridgeHome): void {
  for (const slug of listProjects(home)) {
    const names = [...attempt(() => ownFile(home, slug))?.entries?.keys() ?? []];
    for (const name of names.filter(isMarkName)) editSource(authFilePath(home, slug), [name]);
  }
}

/** Finds a file for each live sign-in that only the ledger holds, such as a deleted worktree's. */
function handOver(bridge: Bridge, decision: SyncDecision): KeptSignIn[] {
  const { home, env } = bridge;
  const { ledger, globalServers } = decision.snapshot;
  const members = decision.members.flatMap(({ folders }) => folders).filter(isFolder);
  const workspaces = [...new Set([...members, ...knownWorkspaces(home, userHome(env))])];
  const declarations = readDeclarations(bridge, workspaces, { globalServers, ...ledger });
  const urls = new UrlRules({ globalServers, declarations }, ledger.consents);
  const files = new Map(
    listProjects(home).map((slug) => [slug, attempt(() => ownFile(home, slug))]),
  );
  const tokensIn = (slug: string, server: string) => files.get(slug)?.entries?.get(server)?.tokens;

  /** The projects that may have it, best first. A main checkout outlasts its worktrees. */
  function candidates(record: ServerRecord, signIn: LedgerSignIn): string[] {
    const isRelated = (path: string) => !!signIn.repositories?.includes(repositoryOf(path));
    const hasHeld = (path: string) =>
      record.holdings.some(({ place, ids }) => place === slugOf(path) && ids.includes(signIn.id));
    const rank = (path: string) => 2 * Number(isRelated(path)) + Number(isFolder(`${path}/.git`));
    return workspaces.filter((path) =>
      signIn.confinedBy || record.neverShared
        ? slugOf(path) === signIn.madeIn
        : members.includes(path) || isRelated(path) || hasHeld(path)
    ).filter((path) => urls.fits(path, { server: record.name, made: signIn.endpoint }))
      .sort((a, b) => rank(b) - rank(a));
  }

  /**
   * Where a sign-in goes that no project has room for: to the file that Cursor keeps for its old
   * folder, or else to a new one. Nowhere if a later sign-in in its own project has replaced it.
   */
  function lastResort(record: ServerRecord, signIn: LedgerSignIn): string | undefined {
    const { name, shared, signIns } = record;
    const { madeIn, confinedBy, id } = signIn;
    const isPresent = workspaces.some((path) => slugOf(path) === madeIn && isFolder(path));
    const held = madeIn && tokensIn(madeIn, name);
    if (madeIn && !held && (!isPresent || confinedBy === "exclusion")) return madeIn;
    const isReplaced = held && !signIns.some((it) => it.tokens === held && it.madeIn !== madeIn);
    if (isReplaced && id !== shared && confinedBy !== "doubt") return undefined;
    for (let number = 1;; number++) {
      if (!tokensIn(`${SPARE_SLUG}-${number}`, name)) return `${SPARE_SLUG}-${number}`;
    }
  }

  const kept: KeptSignIn[] = [];
  for (const record of decision.records) {
    const { name: server, shared } = record;
    const latestFirst = record.signIns.toReversed()
      .sort((a, b) => Number(b.id === shared) - Number(a.id === shared));
    for (const signIn of latestFirst) {
      if (signIn.state.is !== "live" || !signIn.entry) continue;
      const holder = [...files.keys()].find((slug) => tokensIn(slug, server) === signIn.tokens);
      // A file has room for one sign-in to a server.
      const slug = holder ??
        candidates(record, signIn).map(slugOf).find((slug) => !tokensIn(slug, server)) ??
        lastResort(record, signIn);
      if (slug && !holder) files.set(slug, addEntry(home, slug, [server, signIn.entry]));
      if (holder && signIn.id !== shared) continue;
      const folder = workspaces.find((path) => slugOf(path) === slug && isFolder(path));
      kept.push({ server, workspace: slug ? folder ?? projectDir(home, slug) : null });
    }
  }
  return kept;
}

function ownFile(home: BridgeHome, slug: string): AuthFile | undefined {
  const path = authFilePath(home, slug);
  const info = lstatIfExists(path);
  return info && reading(path, () => readAuthFile(path, { info, maxBytes: MAX_MASTER_BYTES }));
}

function addEntry(
  home: BridgeHome,
  slug: string,
  entry: [string, JsonObject],
): AuthFile | undefined {
  const [path, file] = [authFilePath(home, slug), ownFile(home, slug)];
  const others = file ? reading(path, () => parseAuthFile(file.bytes ?? new Uint8Array())) : [];
  makeFolder(dirname(path), 0o755);
  const text = formatJson(Object.fromEntries([...others, entry]));
  if (writeAtomic(path, text, { durable: true, moveIntoPlace: unlessSavedMeanwhile(file) })) {
    return ownFile(home, slug);
  }
  throw new CursorIdError("busy", `Cursor saved ${path} meanwhile`, { hint: "try again" });
}

/** Ledgers that could not be read. One may hold the only copy of a sign-in, so it is never deleted. */
export function damagedLedgers(home: BridgeHome): string[] {
  return entriesIn(home.dir).map(({ name }) => `${home.dir}/${name}`)
    .filter((path) => path.startsWith(home.ledger) && isBackupName(path));
}

function deleteOwnFiles(home: BridgeHome, { members }: SyncDecision): void {
  const damaged = damagedLedgers(home);
  for (const dir of [home.dir, ...listProjects(home).map((slug) => projectDir(home, slug))]) {
    for (const { name, isDirectory } of entriesIn(dir)) {
      const isOurs = isBackupName(name) || isTemporaryName(name);
      const path = `${dir}/${name}`;
      if (isOurs && !isDirectory && !damaged.includes(path)) Deno.removeSync(path);
    }
  }
  // This removes only a folder that was made for a link, and so is empty now.
  for (const { slug } of members) attempt(() => Deno.removeSync(projectDir(home, slug)));
  clearRecord(home);
  for (const path of [home.master, home.ledger, home.watcherLog, home.lock]) {
    ifExists(() => Deno.removeSync(path));
  }
}
