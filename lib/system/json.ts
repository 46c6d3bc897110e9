import { usageError } from "./errors.ts";

export type JsonObject = Record<string, unknown>;

export const MAX_NESTING = 64;

export function isObject(value: unknown): value is JsonObject {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

export function nestedTooDeeply(): Error {
  return usageError(`is nested more than ${MAX_NESTING} levels deep`);
}

/** Parses a JSON object. V8's own message quotes the input, which may be secret, so it is hidden. */
export function parseJsonObject(text: string): JsonObject {
  let value: unknown;
  try {
    value = JSON.parse(text);
  } catch {
    throw usageError(text.trim() ? "is not valid JSON" : "is empty");
  }
  if (!isObject(value)) throw usageError("is not a JSON object");
  checkNesting(value, MAX_NESTING);
  return value;
}

function checkNesting(container: object, allowed: number): void {
  if (allowed === 0) throw nestedTooDeeply();
  for (const child of Object.values(container)) {
    if (typeof child === "object" && child !== null) checkNesting(child, allowed - 1);
  }
}
