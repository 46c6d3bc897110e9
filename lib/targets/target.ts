import type { Agent } from "../identity/cached_credential.ts";
import type { Deadline } from "../system/deadline.ts";
import type { Env } from "../system/env.ts";

/** Something that the agent signs in to. Keys are spelled as in the targets file. */
export interface Target {
  name: string;
  /** Its row in table.ts. */
  type: string;
  /** The audience of the agent's token. */
  aud: string;
  sub_claim?: string;
  /** An absolute path. */
  ca_file?: string;
  /** The plain commands that get it, as under `exec`. */
  for?: string[];
  /** Set if flags described it, so that advice names flags and not keys. */
  isFromFlags?: boolean;
}

/** What getting a target's credential takes, besides the target. */
export interface TargetRequest {
  agent: Agent;
  env: Env;
  deadline: Deadline;
  /** Use nothing that is cached. */
  fresh?: boolean;
  /** The credential is thrown away, so it does not matter how long it lasts. */
  isTrial?: boolean;
  /** What the token is good for, in place of the target's own `scope`. */
  scope?: string;
  /** Ask Google for an ID token with this audience. */
  idTokenFor?: string;
}

/** Checks one value and returns it in its usual form. */
export type Parser = (typed: string) => string;

/** One key of the targets file. The file is checked by this, and its JSON Schema is made from it. */
export interface Key {
  about: string;
  parse: Parser;
  isRequired?: true;
  /** For a value that is not one text. No item of an exclusive list may appear twice in the file. */
  shape?: "list" | "exclusive list" | "fields";
  /** A rough form of `parse`, with which an editor can point out a likely mistake. */
  pattern?: RegExp;
}

export type Keys = Record<string, Key>;

/** What the targets file may say about one kind of target. */
export interface Settings {
  about: string;
  keys: Keys;
  /** Without this, `aud` is required. */
  defaultAudience?(target: Target): string;
  /** Throws if keys that are each well formed do not go together. */
  check?(target: Target): void;
}
