// What the targets file may say. read.ts checks a file by this, and the JSON Schema is made from it.
import { readCertificates } from "../../system/certificates.ts";
import { usageError } from "../../system/errors.ts";
import { canonicalPath, resolveFrom } from "../../system/paths.ts";
import { isFile } from "../../system/read.ts";
import { matching, parseWord } from "../../targets/parsers.ts";
import { KINDS } from "../../targets/table.ts";
import type { Keys, Settings } from "../../targets/target.ts";
import { FOR_KEY } from "../commands/listed.ts";
import { PROGRAMS } from "../table.ts";

export const MAX_TARGETS = 200;
/** Of git's places, of docker's registries and of commands, in all the files. */
export const MAX_LISTED = 500;

/** A name becomes a profile, a context and a file. Names like "1" would lose their order. */
export const TARGET_NAME = /^[A-Za-z][\w.-]{0,63}$/;

/**
 * Each type's keys: those that all have, its own, and those of the programs that it can serve.
 * A relative path starts at `folder`.
 */
export async function settingsByType(folder: string): Promise<Map<string, Settings>> {
  const byType = new Map<string, Settings>();
  for (const [type, kind] of Object.entries(KINDS)) {
    const { SETTINGS: own } = await kind.settings();
    const keys = { ...commonKeys(own, folder), ...own.keys };
    for (const program of Object.values(PROGRAMS)) {
      if (program.keys && program.serves(type)) Object.assign(keys, (await program.keys()).KEYS);
    }
    byType.set(type, { ...own, keys });
  }
  return byType;
}

/** With `aud` last, since a type's own keys say more about what is missing. */
export function requiredKeys({ aud, ...others }: Keys): string[] {
  return Object.entries({ ...others, aud }).flatMap(([name, key]) => key?.isRequired ? name : []);
}

function commonKeys({ defaultAudience }: Settings, folder: string): Keys {
  return {
    type: { about: "The kind of target.", parse: String },
    aud: defaultAudience
      ? { about: "The token's audience. The default is the cloud's usual one.", parse: parseWord }
      : { about: "The audience that the server expects.", parse: parseWord, isRequired: true },
    sub_claim: {
      about: "Makes the token's subject NAME:VALUE. AWS and Azure need team_id to trust a team.",
      parse: matching(/^[!-~]{1,64}$/, "not a claim's name", 'write it like "team_id"'),
    },
    ca_file: {
      about: "A PEM file of certificate authorities for this target's server. " +
        "A relative path starts at this file's folder.",
      parse: (typed) => parseCaFile(resolveFrom(folder, typed)),
    },
    for: FOR_KEY,
  };
}

function parseCaFile(path: string): string {
  if (!isFile(path)) {
    throw usageError(`there is no file ${path}`, "a relative path starts at this file's folder");
  }
  readCertificates(path);
  return canonicalPath(path);
}
