// Edits the credHelpers of docker's config.json, so that taking them out restores every byte.
import { applyEdits, type Node } from "jsonc-parser";
import { usageError } from "../../system/errors.ts";
import { isObject, type JsonObject, parseJsonObject } from "../../system/json.ts";
import { inserting, removing } from "../../system/json_edits.ts";
import { childrenOf, parseSyntax, property, valueOf } from "../../system/jsonc.ts";

export const DOCKER_HELPER = "cursor-id";

/** These two are spelled as nobody else would, so that we take out only what we put in. */
const EMPTY = "{\n\t }\n";
const NEW_KEY = '"credHelpers" : ';

export function parseDockerConfig(text: string): { credHelpers?: JsonObject; auths?: JsonObject } {
  const config = parseJsonObject(text.trim() || EMPTY);
  for (const key of ["credHelpers", "auths"]) {
    if (key in config && !isObject(config[key])) throw usageError(`has a ${key} that is no object`);
  }
  return config;
}

/** `text` with our helper for exactly these registries. Empty if nothing else is left. */
export function withRegistries(text: string, registries: string[]): string {
  const current = Object.entries(parseDockerConfig(text).credHelpers ?? {})
    .flatMap(([server, helper]) => helper === DOCKER_HELPER ? server : []);
  const missing = registries.filter((server) => !current.includes(server));
  const unwanted = current.filter((server) => !registries.includes(server));
  if (missing.length + unwanted.length === 0) return text;

  if (!text.trim()) text += EMPTY;
  if (!helpersIn(text)) text = withMember(text, parseSyntax(text), `${NEW_KEY}{}`);
  const added = missing.map((server) => `${JSON.stringify(server)}: "${DOCKER_HELPER}"`);
  if (added.length > 0) text = withMember(text, helpersIn(text), added.join(", "));
  for (const server of unwanted) text = withoutMember(text, property(helpersIn(text), server));
  const key = helpersIn(text)?.parent;
  if (childrenOf(valueOf(key)).length === 0 && text.startsWith(NEW_KEY, key?.offset)) {
    text = withoutMember(text, key);
  }
  const before = text.slice(0, -EMPTY.length);
  return text.endsWith(EMPTY) && !before.trim() ? before : text;
}

function helpersIn(text: string): Node | undefined {
  return valueOf(property(parseSyntax(text), "credHelpers"));
}

function withMember(text: string, object: Node | undefined, member: string): string {
  return applyEdits(text, object ? [inserting(text, { object, members: [member] })] : []);
}

function withoutMember(text: string, member: Node | undefined): string {
  return applyEdits(text, member ? removing(text, member) : []);
}
