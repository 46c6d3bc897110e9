import { isObject, type JsonObject, parseJsonObject } from "../system/json.ts";

declare global {
  interface JSON {
    rawJSON(text: string): unknown;
    isRawJSON(value: unknown): value is { rawJSON: string };
  }
}

const INEXACT_NUMBER = /[:,[]\s*-?(?:\d{16}|\d+[.eE])/;

/** Parses an object so that `JSON.stringify` gives back each number digit for digit. */
export function parseExactly(text: string, maxNesting: number): JsonObject {
  const parsed = parseJsonObject(text, maxNesting);
  // A reviver makes parsing several times slower, and few files need one.
  if (!INEXACT_NUMBER.test(text)) return parsed;
  return JSON.parse(
    text,
    (_key, value, context?: { source: string }) =>
      typeof value === "number" && String(value) !== context!.source
        ? JSON.rawJSON(context!.source)
        : value,
  );
}

export function formatJson(value: unknown): string {
  return `${JSON.stringify(value, null, 2)}\n`;
}

/** The same text for the same value, however Cursor has ordered its keys or rounded its numbers. */
export function canonicalJson(value: unknown): string {
  return JSON.stringify(value, (_key, member) => {
    if (JSON.isRawJSON(member)) return Number(member.rawJSON);
    if (!isObject(member)) return member;
    return Object.fromEntries(Object.entries(member).sort(([a], [b]) => a < b ? -1 : 1));
  });
}
