// Reads .cursor/identity.jsonc.
import { closestMatch } from "leven";
import * as v from "valibot";
import { readCertificates } from "../system/certificates.ts";
import { type CursorIdError, usageError } from "../system/errors.ts";
import { isObject } from "../system/json.ts";
import { objectOf, parseSettings, settingsObject } from "../system/jsonc.ts";
import { absolutePath, canonicalPath, dirname, resolveFrom } from "../system/paths.ts";
import { isFile, reading, readNamedFile } from "../system/read.ts";
import { MIB } from "../system/text.ts";
import { matching, parseWord } from "./parsers.ts";
import { KINDS } from "./table.ts";
import type { Parser, Settings, Target } from "./target.ts";

const MAX_TARGETS = 200;
/** Of git's, and of docker's, in the whole file. */
const MAX_PLACES = 500;

/** A name becomes a profile, a context and a file. Names like "1" would lose their order. */
const NAME = /^[A-Za-z][\w.-]{0,63}$/;

const parseSubClaim = matching(/^[!-~]{1,64}$/, "not a claim's name", 'write it like "team_id"');

export async function readTargetsFile(path: string): Promise<Target[]> {
  const text = reading(path, () => readNamedFile(path, MIB));
  const settings = new Map<string, Settings>();
  for (const [type, kind] of Object.entries(KINDS)) {
    settings.set(type, (await kind.settings()).SETTINGS);
  }
  const schema = fileSchema(settings, dirname(absolutePath(path)));
  const { targets } = reading(path, () => parseSettings(text, schema));
  return Object.entries(targets!).map(([name, keys]) => {
    const target = { name, ...keys } as Target;
    target.aud ??= settings.get(target.type)!.defaultAudience!(target);
    return target;
  });
}

function fileSchema(settings: Map<string, Settings>, folder: string) {
  const schemas = new Map(
    [...settings].map(([type, keys]) => [type, targetSchema(keys, folder)] as const),
  );
  const target = v.lazy((input) =>
    schemas.get(isObject(input) ? input.type as string : "") ?? unknownType(settings)
  );
  const name = v.pipe(
    v.string(),
    v.regex(NAME, "is not a usable name: start with a letter, then up to 63 of a-z A-Z 0-9 _ . -"),
  );
  const targets = v.pipe(
    objectOf(v.record(name, target)),
    v.maxEntries(MAX_TARGETS, `has more than the limit of ${MAX_TARGETS} targets`),
  );
  return v.pipe(
    settingsObject({ $schema: v.optional(v.unknown()), targets: v.optional(targets) }),
    v.check((file) => file.targets !== undefined, 'lacks the key "targets"'),
  );
}

/** Fails, with whichever is wrong: the type, the spelling of its key, or that there is none. */
function unknownType(settings: Map<string, Settings>): v.GenericSchema<unknown, object> {
  const types = [...settings.keys()];
  const type = v.never(({ input }) => {
    const nearest = closestMatch(JSON.stringify(input).slice(0, 64).toLowerCase(), types);
    return `is not a known type; the nearest is "${nearest}", of ${types.join(", ")}`;
  });
  const anyKey = [...settings.values()].flatMap((each) => Object.keys(parsersOf(each, "")));
  const entries = Object.fromEntries(anyKey.map((key) => [key, v.optional(v.unknown())]));
  return v.pipe(
    settingsObject({ ...entries, type: v.optional(type) }),
    v.check(() => false, `lacks the key "type", which is one of ${types.join(", ")}`),
  );
}

function parsersOf(settings: Settings, folder: string): NonNullable<Settings["optional"]> {
  return {
    type: String,
    aud: parseWord,
    sub_claim: parseSubClaim,
    ca_file: (typed) => parseCaFile(resolveFrom(folder, typed)),
    ...settings.required,
    ...settings.optional,
  };
}

function targetSchema(settings: Settings, folder: string): v.GenericSchema<unknown, object> {
  const entries = Object.entries(parsersOf(settings, folder)).map(([key, parser]) => {
    const schema = Array.isArray(parser)
      ? v.array(parsedBy(onlyOnce(parser[0])), "must be a list of strings")
      : parsedBy(parser);
    return [key, v.optional(schema)];
  });
  const required = [...Object.keys(settings.required), ...settings.defaultAudience ? [] : ["aud"]];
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
function onlyOnce(parse: Parser): Parser {
  const seen = new Set<string>();
  return (typed) => {
    const value = parse(typed);
    if (seen.has(value)) throw usageError("it is listed twice in this file");
    if (seen.add(value).size > MAX_PLACES) throw usageError(`over ${MAX_PLACES} are listed`);
    return value;
  };
}

function parseCaFile(path: string): string {
  if (!isFile(path)) {
    throw usageError(`there is no file ${path}`, "a relative path starts at this file's folder");
  }
  readCertificates(path);
  return canonicalPath(path);
}
