import type { JsonObject } from "../../system/json.ts";
import type { Endpoint } from "../endpoint.ts";
import type { Entries } from "../../cursor/entry.ts";
import type { LedgerSignIn } from "../store/ledger.ts";

/** The master's name among the places. No slug has a slash. */
export const MASTER = "/";

/** An auth file: a source's, a member's or the master. */
export interface Place {
  /** Its project's slug, or `MASTER`. */
  key: string;
  role: "source" | "member" | "master";
  /** Absent if it was not read: it is unchanged, a link, missing or unusable. */
  entries?: Entries;
  isUnusable?: boolean;
  modifiedAt: number;
  /** The project that a sign-in found here was made in, if that can be told. */
  maker?: string;
  repositories: string[];
  /** Under one of the user's excluded roots, or one of Kandev's task folders. */
  exclusion?: "user" | "task";
  /** What the bridge puts there. A member that leaves keeps its own sign-ins, unless it is gone. */
  gets?: "shared" | "own" | "nothing";
}

/** All that a merge depends on, apart from the records. */
export interface World {
  places: Map<string, Place>;
  /** The entries of a source that was not read because it is unchanged. */
  read(place: Place): Entries | undefined;
  endpointAt(place: Place, server: string): Endpoint | undefined;
  /** Whether the place is known to point the server at another URL, without consent. */
  isElsewhere(place: Place, server: string, made?: Endpoint): boolean;
  /** Whether a member may have a sign-in that was made for this URL. */
  fits(member: Place, server: string, made?: Endpoint): boolean;
  isNeverShared(server: string): boolean;
  isExcluded(repository: string): boolean;
  /** False if there was no ledger to say what is spent. */
  hasMemory: boolean;
  /** Whether nothing is watching, so that a refresh token that may rotate gets one holder. */
  isParked: boolean;
  adopting?: { key: string; endsSignOut: boolean };
  forget?: string;
  nowMs: number;
}

export interface Change {
  server: string;
  kind: "added" | "refreshed" | "switched" | "signed-out" | "removed" | "undone" | "restored";
  message: string;
}

/** What a place is to hold under one name: a sign-in's entry, or a bare registration. */
export interface Gift {
  entry: JsonObject;
  signIn?: LedgerSignIn;
}
