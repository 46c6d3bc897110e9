// The keys of a policy and the values that they take, in a file and in the library's options.
import * as v from "valibot";
import { parseDuration } from "../system/duration.ts";
import { reasonOf } from "../system/errors.ts";
import type { JsonObject } from "../system/json.ts";
import { objectOf } from "../system/jsonc.ts";
import { normalizeRepository } from "./repository.ts";
import { parseTeamId } from "./rule.ts";

/** Text, or an id written as a number, passed through one of the flags' parsers. */
function scalar<T>(parse: (text: string) => T) {
  return v.pipe(
    v.union([v.string(), v.number(), v.boolean()], "must be text or a number"),
    v.check((value) => String(value).trim() !== "", "is empty"),
    v.check(
      (value) => typeof value !== "number" || Math.abs(value) <= Number.MAX_SAFE_INTEGER,
      "has too many digits for a number; put it in quotes",
    ),
    v.rawTransform(({ dataset, addIssue, NEVER }) => {
      try {
        return parse(String(dataset.value));
      } catch (error) {
        addIssue({ message: `is ${reasonOf(error)}` });
        return NEVER;
      }
    }),
  );
}

function oneOrMore(parse: (text: string) => string = String) {
  const many = v.pipe(v.array(scalar(parse)), v.nonEmpty("is an empty list"));
  const one = v.pipe(scalar(parse), v.transform((value) => [value]));
  return v.lazy((input) => Array.isArray(input) ? many : one);
}

export const toggle = v.optional(v.boolean("must be true or false"));

/** A claim with one of these names would be skipped by valibot, and its condition lost. */
const RESERVED = ["__proto__", "constructor", "prototype"];

const claims = objectOf(v.pipe(
  v.custom<JsonObject>(
    (given) => !RESERVED.some((name) => Object.hasOwn(Object(given), name)),
    "has a name that no claim can have",
  ),
  v.record(v.string(), oneOrMore()),
));

export const ruleKeys = {
  team: v.optional(oneOrMore(parseTeamId)),
  sub: v.optional(oneOrMore()),
  claims: v.optional(claims),
  repo: v.optional(oneOrMore(normalizeRepository)),
  "exact-repos": toggle,
  "any-owner": toggle,
};

/** The keys that only the top level takes, apart from `rules`. */
export const topLevelKeys = {
  aud: v.optional(oneOrMore()),
  issuer: v.optional(scalar(String)),
  nonce: v.optional(scalar(String)),
  leeway: v.optional(scalar(parseDuration)),
  once: toggle,
};

export function rulesOf<S extends v.GenericSchema>(rule: S) {
  return v.optional(v.pipe(v.array(rule, "must be a list"), v.nonEmpty("is an empty list")));
}
