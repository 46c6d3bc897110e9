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

export function markName(server: string): string {
  return `${PREFIX}${server}`;
}

export function markFor(signIn: LedgerSignIn | undefined): string {
  return signIn ? `${signIn.id}` : NO_SIGN_IN;
}

/** Cursor keeps only the members that it knows, so a mark has the form of a registration. */
export function markEntry(mark: string): JsonObject {
  return { clientInfo: { client_id: mark } };
}

export function markIn({ entries }: Place, server: string): string | undefined {
  return clientIdOf(entries?.get(markName(server))?.value);
}
