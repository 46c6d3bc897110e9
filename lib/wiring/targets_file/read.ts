// Reads .cursor/identity.jsonc.
import { closestMatch } from "leven";
import * as v from "valibot";
import { type CursorIdError, usageError } from "../../system/errors.ts";
import { isObject } from "../../system/json.ts";
import { objectOf, parseSettings, settingsObject } from "../../system/jsonc.ts";
import { absolutePath, dirname } from "../../system/paths.ts";
import { reading, readNamedFile } from "../../system/read.ts";
import { MIB } from "../../system/text.ts";
import type { Keys, Parser, Settings, Target } from "../../targets/target.ts";
import { MAX_LISTED, MAX_TARGETS, requiredKeys, settingsByType, TARGET_NAME } from "./keys.ts";
import type { SavedTargets } from "./saved.ts";

/** The names and list items that have been read so far, in all the files, by what they are. */
type Seen = Map<string, Set<string>>;

/** Reads the files in order and joins them. A later file adds to the others and replaces nothing. */
export async function readTargetsFiles(paths: string[]): Promise<SavedTargets> {
  const joined: SavedTargets = { sources: [], targets: [] };
  const seen: Seen = new Map();
  for (const path of paths) {
    const source = absolutePath(path);
    if (joined.sources.includes(source)) continue;
    const text = reading(path, () => readNamedFile(path, MIB));
    const settings = await settingsByType(dirname(source));
    const { targets = {} } = reading(path, () => parseSettings(text, fileSchema(settings, seen)));
    joined.sources.push(source);
    for (const [name, keys] of Object.entries(targets)) {
      const target = { name, ...keys } as Target;
      const aud = target.aud ?? settings.get(target.type)?.defaultAudience?.(target);
      joined.targets.push({ ...target, aud });
    }
  }
  return joined;
}

function fileSchema(settings: Map<string, Settings>, seen: Seen) {
  const schemas = new Map(
    [...settings].map(([type, { keys }]) => [type, targetSchema(keys, seen)] as const),
  );
  const target = v.lazy((input) =>
    schemas.get(isObject(input) ? input.type as string : "") ?? unknownType(settings)
  );
  const name = v.pipe(
    v.string(),
    v.regex(
      TARGET_NAME,
      "is not a usable name: start with a letter, then up to 63 of a-z A-Z 0-9 _ . -",
    ),
  );
  const targets = namedEntries(name, target, { seen, key: "targets", limit: MAX_TARGETS });
  return v.pipe(
    settingsObject({ $schema: v.optional(v.unknown()), targets: v.optional(targets) }),
    v.check((file) => file.targets !== undefined, 'lacks the key "targets"'),
  );
}

/** A top-level object whose names are unique, and limited in number, across all the files. */
function namedEntries<S extends v.GenericSchema>(
  name: v.GenericSchema<string>,
  entry: S,
  { seen, key, limit }: { seen: Seen; key: string; limit: number },
) {
  const names = seenOf(seen, key);
  const newName = v.pipe(
    name,
    v.check((name) => !names.has(name), "is in an earlier file too; rename one of them"),
    v.check((name) => names.add(name).size <= limit, `is past the limit of ${limit} in "${key}"`),
  );
  return objectOf(v.record(newName, entry));
}

function seenOf(seen: Seen, key: string): Set<string> {
  const values = seen.get(key) ?? new Set();
  seen.set(key, values);
  return values;
}

/** Fails, with whichever is wrong: the type, the spelling of its key, or that there is none. */
function unknownType(settings: Map<string, Settings>): v.GenericSchema<unknown, object> {
  const types = [...settings.keys()];
  const type = v.never(({ input }) => {
    const nearest = closestMatch(JSON.stringify(input).slice(0, 64).toLowerCase(), types);
    return `is not a known type; the nearest is "${nearest}", of ${types.join(", ")}`;
  });
  const anyKey = [...settings.values()].flatMap((each) => Object.keys(each.keys));
  const entries = Object.fromEntries(anyKey.map((key) => [key, v.optional(v.unknown())]));
  return v.pipe(
    settingsObject({ ...entries, type: v.optional(type) }),
    v.check(() => false, `lacks the key "type", which is one of ${types.join(", ")}`),
  );
}

function targetSchema(
  keys: Keys,
  seen: Seen,
): v.GenericSchema<unknown, object> {
  const entries = Object.entries(keys).map(([name, { parse, isList }]) => {
    if (!isList) return [name, v.optional(parsedBy(parse))];
    return [
      name,
      v.optional(
        v.array(parsedBy(onlyOnce(parse, seenOf(seen, name))), "must be a list of strings"),
      ),
    ];
  });
  const required = requiredKeys(keys);
  const missingIn = (keys: object) => required.find((key) => !(key in keys));
  // Missing keys come second, since a mistyped key is also a missing one.
  return v.pipe(
    settingsObject(Object.fromEntries(entries)),
    v.check((keys) => !missingIn(keys), ({ input }) => `lacks the key "${missingIn(input)}"`),
  );
}

function parsedBy(parse: Parser): v.GenericSchema<string> {
  return v.pipe(
    v.string("must be a string"),
    v.rawTransform(({ dataset, addIssue, NEVER }) => {
      try {
        return parse(dataset.value);
      } catch (error) {
        const { message, hint } = error as CursorIdError;
        addIssue({ message: `is wrong: ${message}${hint ? `; ${hint}` : ""}` });
        return NEVER;
      }
    }),
  );
}

/** A place that two targets list would go to one of them without a word. */
function onlyOnce(parse: Parser, seen: Set<string>): Parser {
  return (typed) => {
    const value = parse(typed);
    if (seen.has(value)) throw usageError("it is listed twice");
    if (seen.add(value).size > MAX_LISTED) throw usageError(`over ${MAX_LISTED} are listed`);
    return value;
  };
}
