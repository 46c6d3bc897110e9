import { fingerprint } from "../system/fingerprint.ts";
import { isObject, type JsonObject } from "../system/json.ts";
import { canonicalJson } from "./exact_json.ts";

/** One server's entry in an auth file. It is only ever moved whole. */
export interface Entry {
  value: JsonObject;
  /** A fingerprint of the tokens; absent for a bare registration. */
  tokens?: string;
  /** A fingerprint of the `client_id`. The entries of a fixed client have none. */
  client?: string;
}

/** An auth file's entries, by server name. */
export type Entries = Map<string, Entry>;

/** If one entry looks like this, Cursor wraps them all, which breaks the others. */
export function isOlderForm(value: JsonObject): boolean {
  return "access_token" in value || "refresh_token" in value;
}

export function toEntry(stored: JsonObject): Entry {
  const value = isOlderForm(stored) ? { tokens: stored } : stored;
  const [access, refresh] = [memberOf(value.tokens, "access_token"), refreshTokenOf(value)];
  const id = clientIdOf(value);
  return {
    value,
    tokens: access || refresh ? fingerprint(`${access}\n${refresh}`) : undefined,
    client: id ? fingerprint(`client\n${id}`) : undefined,
  };
}

export function refreshTokenOf(value: JsonObject | undefined): string | undefined {
  return memberOf(value?.tokens, "refresh_token");
}

export function clientIdOf(value: JsonObject | undefined): string | undefined {
  return memberOf(value?.clientInfo, "client_id");
}

function memberOf(object: unknown, name: string): string | undefined {
  const member = isObject(object) ? object[name] : undefined;
  return typeof member === "string" ? member : undefined;
}

/** One entry may go to a great many members. */
const views = new WeakMap<JsonObject, string>();

/** A fingerprint of the part that Cursor keeps when it saves; it drops all other members. */
export function cursorView(value: JsonObject): string {
  const { tokens, clientInfo, scopeStepUp } = value;
  const view = views.get(value) ??
    fingerprint(canonicalJson([tokens, clientInfo, ...scopeStepUp ? [scopeStepUp] : []]));
  views.set(value, view);
  return view;
}

export function isSameValue(a: JsonObject | undefined, b: JsonObject | undefined): boolean {
  return a === b || canonicalJson(a) === canonicalJson(b);
}
