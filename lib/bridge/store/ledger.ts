// The bridge's memory. Cursor drops anything that it does not know from the master.
import type { JsonObject } from "../../system/json.ts";
import type { Endpoint } from "../endpoint.ts";

/** The master's name among the places. No slug has a slash. */
export const MASTER = "/";

const MAX_HELD = 8;

export type SignInState =
  | { is: "live" }
  /** The source that it belonged to is gone. */
  | { is: "withdrawn" }
  /** Only a sign-in with this id or a higher one may take its place. */
  | { is: "signed-out"; firstSuccessorId: number };

export const LIVE: SignInState = { is: "live" };
export const WITHDRAWN: SignInState = { is: "withdrawn" };

/** One grant from a provider. Tokens belong to it only by following its last ones in one file. */
export interface LedgerSignIn {
  /** Rises in the order in which the sign-ins to one server were first seen. */
  id: number;
  state: SignInState;
  /** Fingerprints of its latest tokens, its `client_id`, and the tokens that refreshes replaced. */
  tokens: string;
  client?: string;
  spent?: string[];
  /** The time of the file in which the latest tokens were first seen. */
  at: number;
  /** Its latest entry. Not stored while only sources need it. */
  entry?: JsonObject;
  /** The last few entries that it replaced, in case what looked like a refresh was not one. */
  replaced?: JsonObject[];
  /** Without this it belongs to its source, and goes when that does. */
  origin?: "link" | "adopted";
  /** The slug, the repositories and the URL that it was made in, as far as they are known. */
  madeIn?: string;
  repositories?: string[];
  endpoint?: Endpoint;
  refreshedInMember?: boolean;
  /** Whether a refresh replaces its refresh token; absent until one has been seen. */
  rotates?: boolean;
  /** Why it stays in the project where it was made: that is excluded, or its account is unknown. */
  confinedBy?: "exclusion" | "doubt";
}

/** What one place has under one server name. */
export interface Holding {
  place: string;
  /** The sign-ins that it has held, the latest first. */
  ids: number[];
  /** The tokens that it holds now, which are of `ids[0]`. */
  tokens?: string;
  /** A source's entry without tokens. */
  isBare?: boolean;
  /** The `cursorView` of what the bridge last put there. */
  view?: string;
  /** When it last gave up an account at a fixed client. A running agent may still have that one. */
  switchedAt?: number;
}

/** Everything that is remembered about one server name. */
export interface ServerRecord {
  name: string;
  nextId: number;
  signIns: LedgerSignIn[];
  holdings: Holding[];
  /** The pinned sign-in. It stays pinned when it is signed out. */
  shared?: number;
  signedOut?: boolean;
  neverShared?: boolean;
  /** What is shared while there is no sign-in. */
  registration?: { source: string; entry: JsonObject };
  /** More sign-ins and holdings, of projects that nothing depends on; see idle.ts. */
  idle?: string;
}

/** A project that was linked and not since unlinked, whatever its auth file has become. */
export interface Member {
  slug: string;
  /** The folders that were linked. Several can have one slug. */
  workspaces: string[];
  folderId?: string;
  repositories?: string[];
  /** Whether it was left with a link, and so may have written to the master since. */
  hadLink?: boolean;
}

/** What need not be found out again about a project that is not a member. */
export interface ProjectRecord {
  slug: string;
  /** Its auth file's size, times and inode, if it is idle. Any other is read at each sync. */
  stamp?: string;
  /** Remembered since a worktree that has been deleted must stay excluded. */
  folders?: string[];
  folderId?: string;
  repositories?: string[];
}

/** The user's consent for one workspace to get a sign-in that was made for another URL. */
export interface Consent {
  workspace: string;
  server: string;
  signInUrl: string | null;
  workspaceUrl: string;
}

export interface Expansion extends Pick<Endpoint, "url" | "needs"> {
  declared: string;
}

/** How a workspace was last linked or launched, which decides what its URLs expand to. */
export interface Launch {
  workspace: string;
  profile?: string;
  /** What its URLs with variables came to then, since the watcher may have other values. */
  urls?: Expansion[];
  /** The values themselves, or null if unset, as earlier releases kept them. A sync converts them. */
  variables?: [name: string, value: string | null][];
}

export interface Ledger {
  servers: ServerRecord[];
  members: Member[];
  projects: ProjectRecord[];
  /** The last members whose folders went, so that `doctor` can tell if one was only moved. */
  departed?: { folders: string[]; folderId?: string }[];
  /** Workspaces that lost their links since the last sync, and may have saved to the master. */
  formerLinks?: string[];
  launches: Launch[];
  excludedRoots: string[];
  consents: Consent[];
  /** The config last used, and what it excluded, for the work that a broken one must not stop. */
  lastConfig: { path?: string; exclude_roots: string[]; never_share: string[] };
  /** The watcher was stopped, and nothing has restored the members since. */
  isStopped?: boolean;
}

export function emptyLedger(): Ledger {
  return {
    servers: [],
    members: [],
    projects: [],
    launches: [],
    excludedRoots: [],
    consents: [],
    lastConfig: { exclude_roots: [], never_share: [] },
  };
}

export function signOut(signIn: LedgerSignIn, firstSuccessorId: number): void {
  if (signIn.state.is !== "signed-out") signIn.state = { is: "signed-out", firstSuccessorId };
}

/** A holding's `ids` once it holds this sign-in. */
export function withLatest(ids: number[], { id }: LedgerSignIn): number[] {
  return [id, ...ids.filter((other) => other !== id)].slice(0, MAX_HELD);
}
