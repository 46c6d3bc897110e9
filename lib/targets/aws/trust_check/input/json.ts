import { attempt, usageError } from "../../../../system/errors.ts";
import { nestedTooDeeply } from "../../../../system/json.ts";

/** Terraform's plans nest more deeply than anything written by hand. */
const MAX_DEPTH = 128;
/** Each takes memory, and 32 MiB of a real plan or listing has about half as many. */
const MAX_CONTAINERS = 2_000_000;

/** Parses JSON once it is known to be of a bearable shape. */
export function parseJson(text: string): unknown {
  const keys = survey(text);
  const value = attempt(() => JSON.parse(text));
  if (value === undefined) throw usageError("is not valid JSON");
  // JSON.parse keeps only the last of a repeated key, and the one that it drops may be open.
  if (countKeys(value) !== keys) throw usageError("has a key twice in one object");
  return value;
}

/** Checks the limits without building anything, and gives the number of keys. */
function survey(text: string): number {
  let [depth, containers, keys] = [0, 0, 0];
  for (let at = 0; at < text.length; at++) {
    const character = text[at];
    if (character === '"') {
      for (at++; at < text.length && text[at] !== '"'; at++) if (text[at] === "\\") at++;
    } else if (character === ":") keys++;
    else if (character === "]" || character === "}") depth--;
    else if (character === "[" || character === "{") {
      if (++depth > MAX_DEPTH) throw nestedTooDeeply(MAX_DEPTH);
      if (++containers > MAX_CONTAINERS) {
        throw usageError(`has more than ${MAX_CONTAINERS} lists and objects`);
      }
    }
  }
  return keys;
}

function countKeys(value: unknown): number {
  if (typeof value !== "object" || value === null) return 0;
  let count = 0;
  if (Array.isArray(value)) {
    for (const item of value) count += countKeys(item);
  } else {
    for (const key in value) count += 1 + countKeys(value[key as keyof object]);
  }
  return count;
}
