// Reads .cursor/identity.jsonc.
import { closestMatch } from "leven";
import * as v from "valibot";
import { type CursorIdError, hintOf, reasonOf, usageError } from "../../system/errors.ts";
import { isObject } from "../../system/json.ts";
import { objectOf, parseSettings, settingsObject } from "../../system/jsonc.ts";
import { absolutePath, dirname } from "../../system/paths.ts";
import { reading, readNamedFile } from "../../system/read.ts";
import { MIB } from "../../system/text.ts";
import type { Key, Keys, Parser, Settings, Target } from "../../targets/target.ts";
import { type EnvVariable, MAX_VARIABLES } from "../../targets/variables/variable.ts";
import { type Grants, grantsOf, listedCommands } from "../commands/listed.ts";
import { checkCompatible } from "../exec/prepare.ts";
import { MAX_LISTED, MAX_TARGETS, requiredKeys, settingsByType, TARGET_NAME } from "./keys.ts";
import type { SavedTargets } from "./saved.ts";
import { checkedVariable, VARIABLE_KEYS, VARIABLE_NAME } from "./variables.ts";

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
    const schema = fileSchema(settings, seen);
    const { targets = {}, env = {} } = reading(path, () => parseSettings(text, schema));
    joined.sources.push(source);
    for (const [name, keys] of Object.entries(targets)) {
      const target = { name, ...keys } as Target;
      const own = settings.get(target.type);
      await about(`${path}: the target ${name}`, () => own?.check?.(target));
      joined.targets.push({ ...target, aud: target.aud ?? own?.defaultAudience?.(target) });
    }
    for (const [name, keys] of Object.entries(env)) {
      const check = () => checkedVariable({ name, ...keys } as EnvVariable, joined.targets);
      (joined.variables ??= []).push(await about(`${path}: the variable ${name}`, check));
    }
    await about(`${path}: "for"`, () => checkCommands(joined));
  }
  return joined;
}

function checkCommands(grants: Grants): void {
  const commands = listedCommands(grants);
  if (commands.length > MAX_LISTED) throw usageError(`over ${MAX_LISTED} commands are listed`);
  for (const command of commands) {
    checkCompatible(grantsOf(command, { targets: grants.targets }).targets, command);
  }
}

/** Runs a check that spans several keys, and says what it was about if it fails. */
async function about<T>(subject: string, check: () => T | Promise<T>): Promise<T> {
  try {
    return await check();
  } catch (error) {
    throw usageError(`${subject}: ${reasonOf(error)}`, hintOf(error));
  }
}

function fileSchema(settings: Map<string, Settings>, seen: Seen) {
  const schemas = new Map(
    [...settings].map(([type, { keys }]) => [type, entrySchema(keys, seen)] as const),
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
  const variableName = v.pipe(
    v.string(),
    v.regex(
      VARIABLE_NAME,
      "is not a usable name: use letters, digits and _, and not PATH, HOME or one of cursor-id's",
    ),
  );
  const env = namedEntries(variableName, entrySchema(VARIABLE_KEYS, seen), {
    seen,
    key: "env",
    limit: MAX_VARIABLES,
  });
  return v.pipe(
    settingsObject({
      $schema: v.optional(v.unknown()),
      targets: v.optional(targets),
      env: v.optional(env),
    }),
    v.check((file) => Boolean(file.targets ?? file.env), 'lacks the key "targets"'),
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

function entrySchema(keys: Keys, seen: Seen): v.GenericSchema<unknown, object> {
  const entries = Object.entries(keys)
    .map(([name, key]) => [name, v.optional(valueSchema(key, seenOf(seen, name)))]);
  const required = requiredKeys(keys);
  const missingIn = (keys: object) => required.find((key) => !(key in keys));
  // Missing keys come second, since a mistyped key is also a missing one.
  return v.pipe(
    settingsObject(Object.fromEntries(entries)),
    v.check((keys) => !missingIn(keys), ({ input }) => `lacks the key "${missingIn(input)}"`),
  );
}

function valueSchema({ parse, shape }: Key, seen: Set<string>): v.GenericSchema {
  if (shape === "fields") {
    const field = v.union([v.string(), v.number(), v.boolean()], "must be a string or a number");
    return objectOf(v.record(v.string(), field));
  }
  if (!shape) return parsedBy(parse);
  const item = shape === "exclusive list" ? onlyOnce(parse, seen) : parse;
  return v.array(parsedBy(item), "must be a list of strings");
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
