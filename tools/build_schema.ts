// Writes schema/identity.schema.json from the definitions that check a targets file.
import type { Key, Settings } from "../lib/targets/target.ts";
import { MAX_VARIABLES } from "../lib/targets/variables/variable.ts";
import {
  MAX_TARGETS,
  requiredKeys,
  settingsByType,
  TARGET_NAME,
} from "../lib/wiring/targets_file/keys.ts";
import { VARIABLE_KEYS, VARIABLE_NAME } from "../lib/wiring/targets_file/variables.ts";

export async function targetsSchema(): Promise<object> {
  const settings = [...await settingsByType("/")];
  return {
    $schema: "http://json-schema.org/draft-07/schema#",
    title: "cursor-id targets",
    description:
      "What a Cursor cloud agent signs in to. cursor-id setup reads it from .cursor/identity.jsonc.",
    allowTrailingCommas: true,
    type: "object",
    anyOf: [{ required: ["targets"] }, { required: ["env"] }],
    additionalProperties: false,
    properties: {
      $schema: { type: "string" },
      targets: {
        type: "object",
        description: "Targets by name. The first of a type is that tool's default.",
        maxProperties: MAX_TARGETS,
        propertyNames: { pattern: TARGET_NAME.source },
        additionalProperties: {
          type: "object",
          required: ["type"],
          properties: { type: { enum: settings.map(([type]) => type) } },
          allOf: settings.map(([type, own]) => ({
            if: { required: ["type"], properties: { type: { const: type } } },
            then: entrySchema(own),
          })),
        },
      },
      env: {
        type: "object",
        description: "Variables by name, for cursor-id exec and the commands that they list.",
        maxProperties: MAX_VARIABLES,
        propertyNames: { pattern: VARIABLE_NAME.source },
        additionalProperties: {
          type: "object",
          ...entrySchema({ about: "A secret, or a target's token.", keys: VARIABLE_KEYS }),
        },
      },
    },
  };
}

function entrySchema({ about, keys }: Settings): object {
  return {
    description: about,
    required: requiredKeys(keys),
    additionalProperties: false,
    properties: Object.fromEntries(
      Object.entries(keys).map(([name, key]) => [name, keySchema(key)]),
    ),
  };
}

function keySchema({ about, shape, pattern }: Key): object {
  if (shape === "fields") {
    const field = { anyOf: ["string", "number", "boolean"].map((type) => ({ type })) };
    return { description: about, type: "object", additionalProperties: field };
  }
  const text = { type: "string", minLength: 1, ...pattern && { pattern: pattern.source } };
  return {
    description: about,
    ...shape ? { type: "array", uniqueItems: true, items: text } : text,
  };
}

if (import.meta.main) {
  const text = `${JSON.stringify(await targetsSchema(), null, 2)}\n`;
  await Deno.writeTextFile("schema/identity.schema.json", text);
}
