// From what a store holds to what a variable can hold. No message here quotes any of it.
import { attempt, usageError } from "../../system/errors.ts";
import { parseJsonObject } from "../../system/json.ts";
import { formatSize } from "../../system/text.ts";
import { fieldOf } from "../json_field.ts";
import { MAX_VALUE_BYTES } from "./variable.ts";

export function valueIn(secret: string, field?: string): string {
  const stored = secret.replace(/^\ufeff/, "");
  const text = field === undefined ? stored : fieldText(stored, field);
  // `echo` and editors end a line that is not part of the key. A file such as an SSH key needs its own.
  const value = text.indexOf("\n") === text.length - 1 ? text.replace(/\r?\n$/, "") : text;
  if (value.includes("\0")) {
    throw usageError("its value has a NUL character", "store it in base64, or as UTF-8 text");
  }
  if (new TextEncoder().encode(value).length > MAX_VALUE_BYTES) {
    throw usageError(`its value is larger than the limit of ${formatSize(MAX_VALUE_BYTES)}`);
  }
  return value;
}

function fieldText(secret: string, field: string): string {
  const object = attempt(() => parseJsonObject(secret));
  if (!object) {
    throw usageError("the secret is not a JSON object", 'take "field" out to get all of it');
  }
  const value = fieldOf(object, field);
  if (value === undefined || value === null) {
    throw usageError(`the secret has no field "${field}"`, "check its spelling and letter case");
  }
  if (typeof value === "string") return value;
  return JSON.stringify(value, (_, each) => {
    if (typeof each !== "number" || Math.abs(each) <= Number.MAX_SAFE_INTEGER) return each;
    throw usageError(
      `the field "${field}" has a number too long to read exactly`,
      "put it in quotes",
    );
  });
}
