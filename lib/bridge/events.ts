// What happened. Every report, and the watcher's log, is written from these.

export interface Change {
  server: string;
  kind:
    | "added"
    | "refreshed"
    | "switched"
    | "signed-out"
    | "removed"
    | "undone"
    | "restored"
    | "updated"
    | "withheld"
    | "doubtful";
  message: string;
}

/** What became of a request to link one workspace, and why. */
export interface LinkOutcome {
  result: "linked" | "unchanged" | "kept" | "nothing-to-share" | "no-cursor-home" | "refused";
  message: string;
  hint?: string;
  /** Set if the project's own file was kept although it has no tokens. */
  isUnsigned?: boolean;
  /** After an adoption: the sign-in that it uses for each server that it was signed in to. */
  uses?: { server: string; madeIn: string | null; isOwn: boolean }[];
}

interface Details {
  /** Something happened to a sign-in. */
  change: Change;
  /** There is a master, and it was or was not rewritten. */
  master: { isWritten: boolean };
  /** A source was given the refresh of its spent token. */
  "written-back": { server: string; path: string };
  /** A member's file was brought up to date. */
  updated: { path: string };
  /** A sign-in was taken from a member, or kept from a workspace that is being linked. */
  withheld: { workspace: string; server: string; reason: string };
  link: LinkOutcome & { workspace: string; path: string };
  /** A member left as it was asked to, and stays signed in to these servers. */
  left: { path: string; kept: string[] };
  /** A member was dropped unasked. */
  dropped: { workspace: string; reason: string };
  backup: { path: string };
  warning: { message: string };
}

export type BridgeEvent = { [T in keyof Details]: { type: T } & Details[T] }[keyof Details];

/** The events of one type, without the type. */
export function eventsOf<T extends keyof Details>(events: BridgeEvent[], type: T): Details[T][] {
  return events.filter((event) => event.type === type)
    .map(({ type: _, ...details }) => details as Details[T]);
}

/** The events sorted by type, as `--json` prints them. */
export interface SyncReport {
  master: "written" | "unchanged" | "none";
  changes: Change[];
  updated: string[];
  withheld: Details["withheld"][];
  unlinked: Details["dropped"][];
  writtenBack: Details["written-back"][];
  backups: string[];
  warnings: string[];
}

export function reportOf(events: BridgeEvent[]): SyncReport {
  const masters = eventsOf(events, "master");
  const unwritten = masters.length > 0 ? "unchanged" : "none";
  return {
    master: masters.some(({ isWritten }) => isWritten) ? "written" : unwritten,
    changes: eventsOf(events, "change"),
    updated: eventsOf(events, "updated").map(({ path }) => path),
    withheld: eventsOf(events, "withheld"),
    unlinked: eventsOf(events, "dropped"),
    writtenBack: eventsOf(events, "written-back"),
    backups: eventsOf(events, "backup").map(({ path }) => path),
    warnings: eventsOf(events, "warning").map(({ message }) => message),
  };
}

/** What a sync did, a line for each thing. */
export function syncLines(report: SyncReport): string[] {
  const { changes, writtenBack, updated, unlinked, backups } = report;
  return [
    ...changes.map(({ server, message }) => `${server}: ${message}`),
    ...writtenBack.map(({ server, path }) => `${server}: wrote the refresh back to ${path}`),
    ...updated.map((path) => `brought ${path} up to date`),
    ...unlinked.map(({ workspace, reason }) => `unlinked ${workspace}: ${reason}`),
    ...backups.map((path) => `kept a backup at ${path}`),
  ];
}
