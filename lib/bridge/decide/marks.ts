// At a fixed client, an entry does not say whose tokens it holds. But an agent saves every entry
// that it loaded. So a file that has had two accounts gets one more entry, a mark, which names the
// sign-in beside it. The mark in a save then tells which sign-in that agent had.
import { clientIdOf } from "../../cursor/entry.ts";
import type { JsonObject } from "../../system/json.ts";
import type { LedgerSignIn } from "../store/ledger.ts";
import type { Place } from "./place.ts";

const PREFIX = "cursor-id mark: ";

/** The mark of a file that has no sign-in to the server. */
export const NO_SIGN_IN = "none";

export function isMarkName(name: string): boolean {
  return name.startsWith(PREFIX);
}

export function serverOfMark(name: string): string {
  return name.slice(PREFIX.length);
}

export function markName(server: string): string {
  return `${PREFIX}${server}`;
}

/**
 * The fingerprint of the sign-in's earliest known tokens. Its id would not do: a running agent can
 * outlast the ledger, and the next ledger gives that id to another account.
 */
export function markFor(signIn: LedgerSignIn | undefined): string {
  return signIn ? signIn.spent?.[0] ?? signIn.tokens : NO_SIGN_IN;
}

/** Cursor keeps only the members that it knows, so a mark has the form of a registration. */
export function markEntry(mark: string): JsonObject {
  return { clientInfo: { client_id: mark } };
}

export function markIn({ entries }: Place, server: string): string | undefined {
  return clientIdOf(entries?.get(markName(server))?.value);
}
