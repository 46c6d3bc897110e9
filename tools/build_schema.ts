// Writes schema/identity.schema.json from the definitions that check a targets file.
import type { Key, Settings } from "../lib/targets/target.ts";
import {
  MAX_TARGETS,
  requiredKeys,
  settingsByType,
  TARGET_NAME,
} from "../lib/wiring/targets_file/keys.ts";

export async function targetsSchema(): Promise<object> {
  const settings = [...await settingsByType("/")];
  return {
    $schema: "http://json-schema.org/draft-07/schema#",
    title: "cursor-id targets",
    description:
      "What a Cursor cloud agent signs in to. cursor-id setup reads it from .cursor/identity.jsonc.",
    allowTrailingCommas: true,
    type: "object",
    required: ["targets"],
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
            then: kindSchema(own),
          })),
        },
      },
    },
  };
}

function kindSchema({ about, keys }: Settings): object {
  return {
    description: about,
    required: requiredKeys(keys),
    additionalProperties: false,
    properties: Object.fromEntries(
      Object.entries(keys).map(([name, key]) => [name, keySchema(key)]),
    ),
  };
}

function keySchema({ about, isList, pattern }: Key): object {
  const text = { type: "string", minLength: 1, ...pattern && { pattern: pattern.source } };
  return {
    description: about,
    ...isList ? { type: "array", uniqueItems: true, items: text } : text,
  };
}

if (import.meta.main) {
  const text = `${JSON.stringify(await targetsSchema(), null, 2)}\n`;
  await Deno.writeTextFile("schema/identity.schema.json", text);
}
